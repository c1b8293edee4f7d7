"""A scripted provider: a real HTTP server on loopback, so that our own transport and parsing always run."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from decisions.models import DecisionSettings

MODEL = "scripted-1"
REFUSE = object()


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`body` is JSON to encode, bytes, or an iterator of bytes that is sent piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def wire_answer(question, verdict):
    """`verdict` is P(yes), the option to favour, each option's probability, REFUSE, or None for no and the first."""
    if verdict is REFUSE:
        return {"type": "refusal"}
    if question["type"] == "noul":
        return {"type": "noul", "noul": verdict or 0.0}
    criteria = question["criteria"]
    options = list(criteria) if question["type"] == "choice" else [str(level) for level in range(len(criteria))]
    if not isinstance(verdict, dict):
        rest = 0.04 / (len(options) - 1) if len(options) > 1 else 0
        verdict = dict.fromkeys(options, rest or 1) | ({verdict or options[0]: 0.96} if rest else {})
    answer = {"type": question["type"], "probabilities": verdict}
    if question["type"] == "choice":
        return answer | {"choice": max(verdict, key=verdict.get)}
    return answer | {"score": sum(int(level) * p for level, p in verdict.items())}


class Provider:
    """
    Answers either format through `judge(name, question, state)`, which returns a verdict for `wire_answer`.
    `will_send` queues whole responses for the next POSTs, and `routes` maps other paths to a function of the request.
    """

    def __init__(self, tls=None):
        self.requests = []
        self.judge = lambda name, question, state: None
        self.on_request = lambda request: None
        self.routes = {"/v1/models": lambda request: Response({"models": [{"name": MODEL}]})}
        self._queued = deque()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def will_send(self, body, status=200, headers=None):
        self._queued.append(Response(body, status, headers or {}))

    def respond(self, request):
        self.requests.append(request)
        if response := self.on_request(request):
            return response
        if request.method == "POST" and self._queued:
            return self._queued.popleft()
        if route := self.routes.get(request.path):
            return route(request)
        if request.path.endswith("/v1/decisions"):
            return self.answer_as_openai(request)
        if not request.path.endswith("/v1/systemone"):
            return Response({"detail": "Not found"}, 404)
        return self.answer(request)

    def answer_as_openai(self, request):
        from tests.support import openai_server  # The SDK takes a second to import, and few tests need it.

        return Response(*openai_server.respond(request.json, self.answer_one))

    def answer_one(self, name, question, state):
        return wire_answer(question, self.judge(name, question, state))

    def answer(self, request):
        asked = request.json
        answers = {name: self.answer_one(name, q, asked["state"]) for name, q in asked["questions"].items()}
        usage = {"input_tokens": len(request.body) // 4, "output_tokens": 0}
        return Response({"model": MODEL, "answers": answers, "usage": usage})

    def become_the_source(self, **settings):
        chosen = {"source": "self_hosted", "self_hosted_url": self.url, "self_hosted_model": MODEL}
        # A long deadline, so that a busy machine fails no test that is not about deadlines.
        DecisionSettings(**chosen | {"self_hosted_deadline": 60} | settings).save(
            force_update=DecisionSettings.objects.exists()
        )

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:
            raise ConnectionAbortedError("The sender died before its request was whole.")
        response = self.server.provider.respond(Request(self.command, self.path, dict(self.headers), body))
        content = json.dumps(response.body).encode() if isinstance(response.body, dict | list) else response.body
        self.send_response(response.status)
        whole = isinstance(content, bytes)
        framing = {"Content-Length": len(content)} if whole else {"Connection": "close"}
        for name, value in ({"Content-Type": "application/json"} | framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [content] if whole else content:
            self.wfile.write(piece)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider():
    """A provider that nothing is pointed at yet."""
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def decision_model(db, provider):
    """The provider, as the installation's self-hosted source."""
    provider.become_the_source()
    return provider
