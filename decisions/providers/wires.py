"""The formats in which a request can be sent to a model. Each has a module in this package and a `Wire` here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from decisions.providers import classifier, openai_decisions, systemone
from decisions.providers.dialects import Dialect
from decisions.questions import Answer, Asked, Questions, Readable


class Recipient(Protocol):
    """What a wire needs to know about the route that it writes a request for."""

    @property
    def model(self) -> str: ...
    @property
    def builtin(self) -> bool: ...
    @property
    def logprobs(self) -> bool: ...
    @property
    def local(self) -> bool: ...
    @property
    def dialect(self) -> Dialect: ...
    @property
    def extra_fields(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Wire:
    """
    One format. Each source in the table names the one that it speaks, and a call records its `name`.

    `encode` writes a request, and `read_answers` checks the reply. `decode` reads a recorded request back. It is also
    given the type of each answered question by its id, because some formats send neither. A decision
    model's format also has a `path` under /v1, and gives its replies `as_system_one` for the gateway to pass on.
    """

    name: str
    encode: Callable[[Recipient, Readable, Questions], bytes]
    decode: Callable[[dict[str, Any], Mapping[str, str]], Asked]
    read_answers: Callable[[dict[str, Any], Questions], dict[str, Answer]]
    path: str = "systemone"
    as_system_one: Callable[[dict[str, Any], Questions], dict[str, Any]] = lambda document, questions: document


SYSTEM_ONE = Wire(
    "systemone",
    encode=lambda to, state, questions: systemone.encode_request(
        to.model, state, questions, with_topics=to.builtin, with_lessons=to.builtin, extra=to.extra_fields
    ),
    decode=lambda document, types: systemone.decode_request(document),
    read_answers=systemone.read_answers_or_refusals,
)
OPENAI_DECISIONS = Wire(
    "openai_decisions",
    encode=lambda to, state, questions: openai_decisions.encode_request(to.model, state, questions),
    decode=lambda document, types: openai_decisions.decode_request(document),
    read_answers=lambda document, questions: systemone.read_answers_or_refusals(
        openai_decisions.as_system_one(document, questions), questions
    ),
    path="decisions",
    as_system_one=openai_decisions.as_system_one,
)
CLASSIFIER = Wire(
    "classifier",
    # The models that refuse a temperature also refuse log-probabilities or have none, so one switch serves for both.
    encode=lambda to, state, questions: classifier.encode_request(
        to.model, state, questions, logprobs=to.logprobs, greedy=to.local and to.logprobs, dialect=to.dialect
    ),
    decode=classifier.decode_request,
    read_answers=classifier.read_answers,
)
WIRES = {wire.name: wire for wire in (SYSTEM_ONE, OPENAI_DECISIONS, CLASSIFIER)}
