"""Scripted decision and text models on one loopback provider, and a conversation to try them in."""

import asyncio
import hashlib
import json
from collections import deque

from django.db import connection

from agents.conversations import commitments, membership, memories, thread
from agents.conversations.models import MessageKind
from agents.conversations.purposes import PURPOSES
from agents.conversations.speakers import Speaker
from agents.conversations.tasks import handle_pending
from agents.models import Agent
from decisions.models import Call
from tests.support.cast import signed_in
from tests.support.provider import MODEL, Response, wire_answer

EVERYTHING_ON = {"commitments": True, "capture": "on", "model_selection": "on", "dreaming": True}


def tool(name, **arguments):
    call = {"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"content": None, "tool_calls": [call]}


class Models:
    """A purpose chooses an option that causes nothing until it is told otherwise, whatever its questions' wording."""

    def __init__(self, provider):
        self.provider = provider
        self.written = []
        self.before_writing = lambda: None
        self._plans = {}
        self._lines = deque()
        provider.on_request = self._respond

    @property
    def account(self):
        models = {"primary_model": "big", "fast_model": "quick", "heartbeat_model": "slow"}
        return {"provider_url": f"{self.provider.url}/v1", **models}

    def acts(self, purpose, probability=0.99, *, option=None, only=None):
        self._plans[purpose] = (probability, option, only)

    def rests(self, purpose):
        self._plans.pop(purpose)

    def fails(self, purpose):
        self._plans[purpose] = None

    def will_write(self, *lines):
        """Each is a text, a `tool(...)` or a whole Response. After them it says "Noted."."""
        self._lines.extend(lines)

    @property
    def offered(self):
        return {offer["function"]["name"] for offer in self.written[-1].get("tools", [])}

    @property
    def tool_results(self):
        return [json.loads(line["content"]) for line in self.written[-1]["messages"] if line["role"] == "tool"]

    def _respond(self, request):
        if request.method != "POST":
            return None
        asked = request.json
        if "messages" in asked and "response_format" not in asked:
            return self._write(asked)
        purpose = _purpose_of(request)
        if purpose not in PURPOSES:
            return None
        if self._plans.get(purpose, ()) is None:
            return Response({"error": "overloaded"}, 500)
        return self._classify(purpose, asked) if "messages" in asked else self._decide(purpose, asked)

    def _choose(self, purpose, name, options):
        acting = [option for option in options if PURPOSES[purpose].words_for(option)]
        idle = [option for option in options if option not in acting]
        probability, option, only = self._plans.get(purpose, (None, None, None))
        if probability and (only is None or name in only):
            return option or acting[0], probability
        return (idle[0], 0.99) if idle else (options[0], 1.01 / len(options))

    def _decide(self, purpose, asked):
        answers = {}
        for name, question in asked["questions"].items():
            options = ["yes", "no"] if question["type"] == "noul" else list(question["criteria"])
            choice, probability = self._choose(purpose, name, options)
            spread = dict.fromkeys(options, (1 - probability) / (len(options) - 1)) | {choice: probability}
            answers[name] = wire_answer(question, spread["yes"] if question["type"] == "noul" else spread)
        return Response({"model": MODEL, "answers": answers})

    def _classify(self, purpose, asked):
        labels = {}
        for name, question in json.loads(asked["messages"][-1]["content"])["questions"].items():
            letters = {o if isinstance(o, str) else next(iter(o)): key for key, o in question["options"].items()}
            labels[name] = letters[self._choose(purpose, name, list(letters))[0]]
        return Response({"choices": [{"message": {"content": json.dumps(labels)}}]})

    def _write(self, asked):
        self.written.append(asked)
        self.before_writing()
        line = self._lines.popleft() if self._lines else "Noted."
        if isinstance(line, Response):
            return line
        message = {"content": line} if isinstance(line, str) else line
        return Response({"choices": [{"message": message}], "usage": {"prompt_tokens": 40, "completion_tokens": 7}})


def _purpose_of(request):
    try:
        return Call.objects.filter(request_sha256=hashlib.sha256(request.body).hexdigest()).latest("pk").purpose
    finally:
        connection.close()


def in_the_providers_thread(action):
    def run(*arguments):
        action()
        connection.close()

    return run


def configure(**fields):
    Agent.objects.filter(slug="assistant").update(**fields)


class Talk:
    """
    A conversation of `user`'s, who speaks under typed names, as an operator's token can. Each action is followed by
    what the worker would do about it.
    """

    def __init__(self, user, kind="direct"):
        self.user = user
        self.ana = Speaker.of(user, "Ana")
        self.id = membership.start(Agent.objects.get(slug="assistant"), kind, user=user).pk

    @property
    def conversation(self):
        return Agent.objects.get(slug="assistant").conversations.get(pk=self.id)

    @property
    def replies(self):
        return list(self.conversation.messages.filter(kind=MessageKind.REPLY))

    def send(self, text, author="Ana"):
        return thread.say(self.conversation, author=author, text=text, user=self.user)

    def work(self, message=None):
        async def both_lines():
            await handle_pending(self.id, dreams=False)
            await handle_pending(self.id, dreams=True)

        asyncio.run(both_lines())
        return message and fresh(message)

    def say(self, text, author="Ana"):
        return self.work(self.send(text, author))

    def say_as(self, user, text, author=""):
        return self.work(thread.say(self.conversation, author=author, text=text, user=user))

    def remember(self, text, person="Ana"):
        return self.work(memories.remember_by_hand(self.conversation, text, person=person, user=self.user)).memory

    def propose(self, text="Find the price changes", person="Ana"):
        return commitments.propose(self.conversation, text, person=Speaker.of(self.user, person), user=self.user)

    def commit_to(self, text="Find the price changes", person="Ana"):
        commitments.reopen(commitment := self.propose(text, person))
        return commitment

    def observe(self, commitment, text="The list of price changes is in the report."):
        return self.work(commitments.observe(fresh(commitment), text, user=self.user))


def inspecting(user, conversation_id):
    client = signed_in(user)
    assert client.post(f"/conversations/{conversation_id}/inspect/").status_code == 302
    return client


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def verdicts(message):
    """The first verdict of each purpose."""
    return {j.verdict.call.purpose: j.verdict for j in reversed(message.judgements.all())}
