"""Packs a turn's questions, each with the part of the state it needs, into as few calls as a route allows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agents.thinker.artifacts import AnyArtifact
from decisions.limits import Limits, passes_for
from decisions.providers.strict_json import encode
from decisions.providers.systemone import question_document
from decisions.questions import Question, split_into_calls
from decisions.tokens import tokens_in

# A section is one line, a list of lines, or lines by artifact id.
State = dict[str, Any]

# The request's own keys, and the longest name that a model may have.
ENVELOPE_BYTES = 900
# A route's allowance of passes is for prompts of about this length. A longer one takes as much longer.
TOKENS_A_PASS = 60
ROUGH_TOKEN = re.compile(r"[A-Za-z]{1,6}|\S")


@dataclass(frozen=True)
class Ask:
    """A state and questions about it: one call, or a piece that has to stay within one."""

    state: State = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)
    # Ids of the artifacts whose conditions are among the questions.
    judges: tuple[str, ...] = ()
    # What the questions cost the built-in model.
    passes: float = 0
    # The names of the other questions about those artifacts, which a later call will ask if they can still matter.
    held_back: frozenset[str] = frozenset()

    @cached_property
    def bytes(self) -> int:
        questions = {name: question_document(question, with_topic=True) for name, question in self.questions.items()}
        return len(encode(self.state)) + len(encode(questions))

    @cached_property
    def state_tokens(self) -> int:
        return tokens_in(encode(self.state).decode())

    @cached_property
    def question_tokens(self) -> list[int]:
        return [tokens_in(encode(question_document(question)).decode()) for question in self.questions.values()]


@dataclass(frozen=True)
class FollowUp:
    """One further question about an artifact that has entered the answer. A page shows its answer under `label`."""

    about: AnyArtifact
    label: str
    ask: Ask
    threshold: float | None = None


def passes_over(text: str, question: Question) -> float:
    """Estimates how many passes of the built-in model a question about this text is worth."""
    tokens = len(ROUGH_TOKEN.findall(f"{text} {question.instructions}"))
    return passes_for(question) * max(1, tokens / TOKENS_A_PASS)


def joined(pieces: Iterable[Ask]) -> Ask:
    """Merges pieces into one ask. Sections of lines by artifact id are merged, and any other is replaced."""
    state: State = {}
    questions: dict[str, Question] = {}
    judges: list[str] = []
    passes = 0.0
    held_back: set[str] = set()
    for piece in pieces:
        for section, lines in piece.state.items():
            state[section] = state.get(section, {}) | lines if isinstance(lines, dict) else lines
        questions |= piece.questions
        judges += piece.judges
        passes += piece.passes
        held_back |= piece.held_back
    return Ask(state, questions, tuple(judges), passes, frozenset(held_back))


def fits(pieces: list[Ask], limits: Limits) -> bool:
    """Says whether these pieces may go in one call. Some models read all of a call's questions together."""
    return (
        sum(len(piece.questions) for piece in pieces) <= (limits.split_questions or limits.questions)
        and sum(piece.bytes for piece in pieces) + ENVELOPE_BYTES <= limits.split_bytes
        and (limits.passes is None or sum(piece.passes for piece in pieces) <= limits.passes)
        and (
            limits.context_tokens is None
            or sum(piece.state_tokens + sum(piece.question_tokens) for piece in pieces) <= limits.room_tokens
        )
    )


def within_context(pieces: list[Ask], limits: Limits) -> bool:
    """Says whether a model's context holds these pieces' state with any one question: the least that it must."""
    if limits.context_tokens is None:
        return True
    longest = max((tokens for piece in pieces for tokens in piece.question_tokens), default=0)
    return sum(piece.state_tokens for piece in pieces) + longest <= limits.room_tokens


def pack(pieces: Iterable[Ask], *, shared: Ask, limits: Limits) -> list[Ask]:
    """Joins the pieces, in order, into as few calls as the limits allow, with `shared` at the head of each."""

    def may_be_one_call(call: list[Ask]) -> bool:
        # Pieces without a question make no call by themselves, so they stay with the next one if the model has room.
        if not any(piece.questions for piece in call[:-1]):
            return within_context([shared, *call], limits)
        return fits([shared, *call], limits)

    return [joined([shared, *call]) for call in split_into_calls(pieces, may_be_one_call) or [[]]]
