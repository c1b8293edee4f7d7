import json
import socket

import httpx
import pytest

from decisions.builtin.app import application
from decisions.builtin.service import Service
from decisions.builtin_limits import MAX_QUESTIONS, MAX_REQUEST_BYTES
from tests.support.builtin import SMALL_MODEL

QUESTION = {"type": "noul", "instructions": "Is it a greeting?"}
REQUEST = {"model": "jev-latest", "state": "Hello.", "questions": {"q": QUESTION}}


@pytest.fixture(scope="module")
def client(small_model_url):
    with httpx.Client(base_url=small_model_url, timeout=120, trust_env=False) as client:
        yield client


def in_process(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://model")


def test_it_answers_under_the_readers_own_name(client):
    reply = client.post("/v1/systemone", json=REQUEST).json()
    assert 0 < reply["answers"]["q"]["noul"] < 1
    assert reply["model"] == client.get("/v1/models").json()["models"][0]["name"] == SMALL_MODEL
    assert client.get("/health").json() == {"status": "ready", "model": SMALL_MODEL}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"state": None}, "state"),
        ({"state": float("nan")}, "Invalid JSON"),
        ({"state": "\ud800"}, "Invalid JSON"),
        ({"state": json.loads("[" * 500 + "]" * 500)}, "Invalid JSON"),
        ({"questions": dict.fromkeys(range(MAX_QUESTIONS + 1), QUESTION)}, "at most 64"),
        ({"questions": {"q": {"type": "choice", "criteria": dict.fromkeys(range(256))}}}, "at most 255"),
        ({"questions": {"q": {"type": "noul"}}}, "instructions or criteria"),
        ({"questions": {"q": {**QUESTION, "topic": "fees", "topic_part": "gone"}}}, "topic_part"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, change, named):
    response = client.post("/v1/systemone", content=json.dumps(REQUEST | change))
    assert response.status_code == 422
    assert named in response.text


def test_a_deeply_nested_state_is_read(client):
    state = json.loads('{"a":' * 190 + '"Hello."' + "}" * 190)
    assert client.post("/v1/systemone", json=REQUEST | {"state": state}).status_code == 200


def test_other_mistakes_get_their_own_status(client):
    assert client.post("/v1/systemone", content=b" " * 20 * MAX_REQUEST_BYTES).status_code == 413
    assert client.post("/v1/systemone", json=REQUEST, headers={"Content-Encoding": "zstd"}).status_code == 415
    assert client.get("/v1/systemone").status_code == 405
    assert client.get("/").status_code == 404
    assert client.post("/systemone").json()["detail"] == {
        "error_type": "not_found_error",
        "message": (
            "The routes are /v1/systemone, /v1/features, /v1/embed, /v1/forget, /v1/identity, /v1/models, /health."
        ),
    }


def test_a_caller_who_hangs_up_leaves_its_questions_unread(client):
    def request(*numbers):
        questions = {number: {"type": "noul", "instructions": f"Is it day {number}?"} for number in numbers}
        return {"state": "Nobody waits for this. " * 70, "questions": questions}

    body = json.dumps(request(*range(MAX_QUESTIONS))).encode()
    with socket.create_connection((client.base_url.host, client.base_url.port)) as caller:
        caller.sendall(b"POST /v1/systemone HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        client.post("/v1/systemone", json=request(100))
    # Callers take turns, so while these are read, so would all of the abandoned questions be.
    for batch in range(2):
        questions = {number: {"type": "noul", "instructions": f"{batch} {number}?"} for number in range(MAX_QUESTIONS)}
        client.post("/v1/systemone", json={"state": "", "questions": questions})
    assert client.post("/v1/systemone", json=request(MAX_QUESTIONS - 1)).json()["usage"]["passes"] == 1


async def test_it_says_so_while_it_loads():
    async with in_process(application(Service(SMALL_MODEL))) as client:
        responses = [await client.post("/v1/systemone", json=REQUEST), await client.get("/health")]
    assert {(each.status_code, each.json()["detail"]["error_type"]) for each in responses} == {(503, "loading")}


@pytest.mark.parametrize(("header", "status"), [("", 401), ("Bearer wrong", 401), ("Bearer right", 200)])
async def test_a_server_with_a_key_asks_for_it(header, status):
    async with in_process(application(Service(SMALL_MODEL), key="right")) as client:
        listing = await client.get("/v1/models", headers={"Authorization": header})
        asking = await client.post("/v1/systemone", json=REQUEST, headers={"Authorization": header})
    assert (listing.status_code, asking.status_code) == (status, 503 if status == 200 else 401)
