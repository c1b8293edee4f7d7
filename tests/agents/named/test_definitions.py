import pytest

from agents.conversations.accuracy import LEDGER_PURPOSE
from agents.conversations.purposes.registry import PURPOSES
from agents.finders.kind import FinderRun
from agents.gateway.views import PURPOSE
from agents.named.definitions import set_threshold
from agents.named.history import changes
from agents.named.models import NamedDecision
from agents.named.reserved import RESERVED
from agents.review.copies import PLAYGROUND, REPLAY
from decisions.models import Call
from decisions.questions import Choice, Score, YesNo
from tests.support.cast import ApiClient
from tests.support.named import make_decision

A = "/api/agents/assistant/decisions"
D = f"{A}/tickets"
QUEUE = {"type": "choice", "instructions": "Which team?", "criteria": {"technical": None, "billing": "Money"}}
DEFINITION = {"questions": {"queue": QUEUE, "a": {"type": "noul", "instructions": "Angry?"}}}


@pytest.fixture
def api(operator):
    return ApiClient(operator)


def test_each_change_is_a_logged_version_and_a_repeat_is_none(api, assistant):
    first = api.put(D, DEFINITION).json()
    assert first == DEFINITION | {"name": "tickets", "version": 1, "thresholds": {}, "read_start": False}
    assert list(first["questions"]) == ["queue", "a"]
    assert list(first["questions"]["queue"]["criteria"]) == ["technical", "billing"]
    assert api.put(D, first).json() == first

    second = api.put(D, first | {"thresholds": {"queue": 0.9}}).json()
    assert (second["version"], api.get(D).json(), api.get(A).json()) == (2, second, [second])
    history = api.get(f"{D}/versions").json()
    assert [(each["version"], each["thresholds"], each["created_by"]) for each in history] == [
        (2, {"queue": 0.9}, "otto"),
        (1, {}, "otto"),
    ]
    assert [event.action for event in assistant.events.all()] == ["changed a decision", "defined a decision"]
    assert api.get("/api/agents/price-change-finder/decisions").json() == []


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"questions": {}}, ["questions"]),
        ({"questions": {"queue": QUEUE | {"criteria": []}}}, ["questions", "queue", "criteria"]),
        ({"questions": {"queue": QUEUE | {"criteria": {"sales ": None}}}}, ["questions", "queue", "criteria"]),
        (
            {"questions": {"q": QUEUE | {"criteria": dict.fromkeys(map(str, range(256)))}}},
            ["questions", "q", "criteria"],
        ),
        ({"questions": {"": QUEUE}}, ["questions", ""]),
        ({"thresholds": {"team": 0.9}}, ["thresholds", "team"]),
        ({"thresholds": {"queue": 90}}, ["thresholds", "queue"]),
        ({"thresholds": {"queue": True}}, ["thresholds", "queue"]),
        ({"threshold": 0.9}, ["threshold"]),
    ],
)
def test_a_bad_definition_is_refused_with_its_field(api, change, field):
    reply = api.put(D, DEFINITION | change)
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-len(field) :]) == (422, field)
    assert not NamedDecision.objects.exists()


def test_a_name_that_meshsite_uses_is_refused(api):
    own = {PURPOSE, PLAYGROUND, REPLAY, LEDGER_PURPOSE, FinderRun.purpose, *PURPOSES}
    assert own <= RESERVED
    for name in ("consent", "API", "two words", "x" * 65):
        reply = api.put(f"{A}/{name}", DEFINITION)
        assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["path", "name"])


def test_deleting_keeps_the_calls_and_frees_the_name(api, assistant, decision_model):
    api.put(D, DEFINITION)
    call_id = api.post(f"{D}/ask", {"state": "Hello"}).json()["call_id"]
    assert api.delete(D).status_code == 204
    assert [api.get(D).status_code, api.post(f"{D}/ask", {"state": "Hello"}).status_code] == [404, 404]
    assert Call.objects.get().purpose == "tickets"

    anew = make_decision(assistant)
    assert (anew.current.number, anew.calls().count()) == (1, 0)
    old = api.get(f"/api/agents/assistant/decision-calls/{call_id}").json()
    assert (old["version"], old["verdicts"][0]["choice"]) == (None, "technical")


def test_the_history_says_what_changed(assistant):
    before = {"q": Choice("Which?", {"a": None, "b": None, "c": None}), "old": YesNo("Old?"), "s": Score("?", ["x"])}
    after = {"q": Choice("Who?", {"b": "Bee", "a": None, "d": None}), "s": Score("?", ["x", "y"])}
    first = make_decision(assistant, questions=before).current
    decision = make_decision(assistant, questions=after, read_start=True)
    second, third = decision.current, set_threshold(decision, "q", 0.85, by=None)
    assert changes(first, second) == [
        "removed the question “old”",
        "q: reworded",
        "q: added the option “d”",
        "q: removed the option “c”",
        "q: reordered the options",
        "q: changed the meaning of “b”",
        "s: changed its levels",
        "text that is too long is read from its start",
    ]
    assert changes(second, third) == ["q: threshold from none to 0.85"]
    assert first.wording != second.wording == third.wording
