"""An agent's Test: tries a reply, a tool call and a classification on made-up text, and says what to change."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from agents.configuration.routes import route_of
from agents.conversations import text_model
from agents.conversations.advice import NO_TOOLS, advice_for
from agents.conversations.tools import TOOLS, SearchMemory
from agents.models import Agent
from decisions.attempt import encode_for, send
from decisions.database import wait_for
from decisions.errors import CallFailed, DecisionError, ErrorKind, Reason
from decisions.models import DecisionSettings
from decisions.providers.listing import forget_listings
from decisions.questions import Choice
from decisions.routing import Route, text_route

# Shorter than a real reply's, since someone is waiting for the page.
DEADLINE_SECONDS = 30
BRIEFING = {"role": "system", "content": "This is a connection test. Reply in one short sentence."}
GREETING = {"role": "user", "content": "Say hello."}
ERRAND = {"role": "user", "content": f"Call the tool {SearchMemory.name} to find the colour of the door, then tell me."}
FOUND = {"memories": [{"id": 1, "text": "The door is green."}]}
STATE = {"message": "This is a connection test. The sky is blue."}
QUESTIONS = {"colour": Choice("Which colour does `message` name?", {"red": "Red", "blue": "Blue"})}
STRONGER_CLASSIFIER = "Choose a stronger fast model, or a decision model under Settings, Models."
WHEN_NOTHING_IS_KNOWN = "Check “Provider URL”, “Provider type” and the model's name, or try again later."

Name = Literal["reply", "tool_call", "classification"]
Status = Literal["passed", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Check:
    """
    One thing that was tried. `detail` is what happened and `advice` what to change. `provider_said` is the provider's
    own explanation of a failure. With a `warning` it works, but not as well as it could.
    """

    name: Name
    model: str
    status: Status
    detail: str
    advice: str = ""
    provider_said: str = ""
    latency_ms: int | None = None

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class TextTest:
    """`ok` is false if a check failed. `provider` is the type of provider that the primary model was taken to have."""

    ok: bool
    provider: str
    checks: list[Check]


Finding = tuple[Status, str, str]  # A check's status, detail and advice.


def why_untestable(agent: Agent) -> str | None:
    """Returns why the agent's saved settings cannot be tested, or None if they can."""
    return None if text_model.primary_model(agent) else "Save a provider URL and a primary model first."


def try_text_models(agent: Agent) -> TextTest:
    """Tries each of the agent's models as saved. Nothing goes on the ledger, and no tool is really run."""
    forget_listings()
    settings, primary = DecisionSettings.load(), text_model.primary_model(agent)
    models = dict.fromkeys([primary, text_model.fast_model(agent), text_model.heartbeat_model(agent)])
    written = wait_for(lambda: asyncio.gather(*(_try_writing(agent, model) for model in models)))
    # After the others, so that a local server has loaded the model and is idle.
    classified = wait_for(
        lambda: _check(
            "classification", settings.text_model or agent.asker.fast_model, partial(_classify, agent, settings)
        )
    )
    checks = [*(check for pair in written for check in pair), _as_it_is_used(classified, agent, settings)]
    ok = all(check.status != "failed" for check in checks)
    return TextTest(ok, text_model.dialect_of(agent, primary).label, checks)


async def _try_writing(agent: Agent, model: str) -> tuple[Check, Check]:
    reply = await _check("reply", model, partial(_reply, agent, model))
    if not agent.provider_tools:
        return reply, Check("tool_call", model, "skipped", "“Offer tools” is off, so the agent replies in words only.")
    if reply.status == "failed":
        return reply, Check("tool_call", model, "skipped", "Not tried, since the reply failed.")
    return reply, await _check("tool_call", model, partial(_call_tool, agent, model))


async def _check(name: Name, model: str, attempt: Callable[[], Awaitable[Finding]]) -> Check:
    started, said = time.perf_counter(), ""
    try:
        finding = await attempt()
    except CallFailed as failure:
        finding, said = (
            ("failed", str(failure), advice_for(failure) or _last_resort(name, failure)),
            failure.explanation,
        )
    except DecisionError as error:  # The stored key cannot be opened.
        finding = "failed", str(error), "Enter the “Provider key” again."
    return Check(name, model, *finding, said, round((time.perf_counter() - started) * 1000))


def _last_resort(name: Name, failure: CallFailed) -> str:
    if failure.reason is Reason.REFUSAL:
        return "Choose another model, or loosen the provider's content filter."
    if name == "classification" and failure.kind is ErrorKind.MALFORMED:
        return f"{STRONGER_CLASSIFIER} If no reply works either, check “Provider URL”."
    return WHEN_NOTHING_IS_KNOWN


async def _reply(agent: Agent, model: str) -> Finding:
    output = await text_model.write(agent, model, [BRIEFING, GREETING], deadline=DEADLINE_SECONDS)
    if not output["text"]:
        return "failed", "Its reply was empty.", "Choose a model that is made for chat."
    return "passed", "The model replied.", ""


async def _call_tool(agent: Agent, model: str) -> Finding:
    """Offers the real tools, whose schemas a provider may refuse, and sends a result back, which it may refuse too."""
    write = partial(text_model.write, agent, model, tools=[tool.offer() for tool in TOOLS], deadline=DEADLINE_SECONDS)
    output = await write([BRIEFING, ERRAND])
    if not output["calls"]:
        return "warning", "The provider took the tools, but the model called none when told to.", NO_TOOLS
    lines = [BRIEFING, ERRAND, *text_model.tool_round(agent, model, output, [FOUND] * len(output["calls"]))]
    if not (await write(lines, words_only=True))["text"]:
        return "warning", "The model called a tool, but gave no reply after its result.", NO_TOOLS
    return "passed", "The model called a tool, and replied after its result.", ""


async def _classify(agent: Agent, settings: DecisionSettings) -> Finding:
    route = text_route(agent.asker, settings)
    attempt = await send(route, encode_for(route, STATE, QUESTIONS), QUESTIONS)
    if attempt.failure:
        raise attempt.failure
    answer = attempt.answers["colour"]
    if answer.choice != "blue":
        return "warning", "The model answered in the right form, but got an easy question wrong.", STRONGER_CLASSIFIER
    if answer.probability is None:
        detail = "The model chose rightly, but with no probability, so its answers will pass every threshold."
        return "warning", detail, _how_to_get_probabilities(agent, route)
    return "passed", f"The model chose rightly, with a probability of {answer.probability:.2f}.", ""


def _how_to_get_probabilities(agent: Agent, route: Route) -> str:
    if route.dialect.logprobs and not agent.provider_logprobs:
        return "Tick “Ask for log-probabilities”, if the model gives them."
    return "For thresholds to count, choose a fast model that gives log-probabilities, or a decision model."


def _as_it_is_used(check: Check, agent: Agent, settings: DecisionSettings) -> Check:
    """Weighs the classification by whether the agent's decisions really go to the text classifier."""
    route = route_of(agent, settings)
    if route.kind == "native" and check.status != "passed":
        advice = f"Nothing, while a decision model makes this agent's decisions. Without one: {check.advice}"
        return replace(check, status="warning", advice=advice)
    if route.kind == "text" and route.problem and check.status != "failed":
        return replace(check, status="warning", advice=f"{route.problem} {check.advice}".strip())
    return check
