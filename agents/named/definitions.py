"""Checks what an operator has written for a decision, and saves it as a new version."""

import re
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from agents.models import Agent, Event
from agents.named.models import NamedDecision, Version
from agents.named.reserved import RESERVED
from decisions.limits import BUILTIN_LIMITS
from decisions.providers.strict_json import UNSTORABLE, InvalidRequest, Path, encode
from decisions.providers.systemone import question_document, read_request
from decisions.providers.usage import is_number_within
from decisions.questions import Choice, Question, Questions, Score

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
LONGEST_OPTION_NAME = 200


def check_name(name: str) -> None:
    """Raises InvalidRequest unless a decision may have this name."""
    if not NAME.fullmatch(name):
        raise InvalidRequest(("name",), "must be up to 64 letters, digits, - and _, and start with a letter or digit")
    if name.lower() in RESERVED:
        raise InvalidRequest(("name",), "is one that Meshsite uses for its own calls")


def read_questions(document: Any) -> dict[str, Question]:
    """Reads questions in System One's format. Raises InvalidRequest."""
    return read_request({"state": "", "questions": document}).questions


def check_definition(questions: Questions, thresholds: Mapping[str, float]) -> None:
    """Raises InvalidRequest for what no route could ask, or nobody could label. A route may allow less."""
    if len(questions) > BUILTIN_LIMITS.questions:
        raise InvalidRequest(("questions",), f"must be at most {BUILTIN_LIMITS.questions}")
    for name, question in questions.items():
        _check_label(name, ("questions", name), "an id")
        most = BUILTIN_LIMITS.levels if isinstance(question, Score) else BUILTIN_LIMITS.options
        if len(question.option_names) > most:
            raise InvalidRequest(("questions", name, "criteria"), f"has more than {most} options")
        for option in question.options if isinstance(question, Choice) else ():
            _check_label(option, ("questions", name, "criteria"), "an option")
    if len(as_json(questions).encode()) > BUILTIN_LIMITS.request_bytes:
        raise InvalidRequest(("questions",), f"must take at most {BUILTIN_LIMITS.request_bytes // 1024} KB")
    if not isinstance(thresholds, Mapping):
        raise InvalidRequest(("thresholds",), "must be an object")
    for name, threshold in thresholds.items():
        if name not in questions:
            raise InvalidRequest(("thresholds", name), "is not one of the questions")
        if not is_number_within(threshold, 0, 1):
            raise InvalidRequest(("thresholds", name), "must be a number from 0 to 1")


def as_json(questions: Questions) -> str:
    """Returns questions as a version stores them."""
    return encode({name: question_document(each, with_topic=True) for name, each in questions.items()}).decode()


@transaction.atomic
def define(
    agent: Agent,
    name: str,
    *,
    questions: Questions,
    thresholds: Mapping[str, float] | None = None,
    read_start: bool = False,
    by: User | None,
) -> Version:
    """
    Makes the decision, or gives it a new version, and logs that. If nothing would change, it returns the current
    version. Raises InvalidRequest. The caller checks access.
    """
    check_name(name)
    check_definition(questions, thresholds := dict(thresholds or {}))
    decision, made = NamedDecision.objects.select_for_update().get_or_create(agent=agent, name=name)
    current = None if made else decision.current
    wanted = {"questions_json": as_json(questions), "thresholds": thresholds, "read_start": read_start}
    if current and all(getattr(current, field) == value for field, value in wanted.items()):
        return current
    number = current.number + 1 if current else 1
    version = decision.versions.create(number=number, created_by=by.get_username() if by else "", **wanted)
    Event.log(by, "changed a decision" if current else "defined a decision", str(version), agent=agent)
    return version


@transaction.atomic
def set_threshold(decision: NamedDecision, question: str, threshold: float, *, by: User | None) -> Version:
    """Gives the decision a new version in which only this threshold differs. Raises InvalidRequest."""
    current = NamedDecision.objects.select_for_update().get(pk=decision.pk).current
    return define(
        decision.agent,
        decision.name,
        questions=current.questions,
        thresholds=current.thresholds | {question: threshold},
        read_start=current.read_start,
        by=by,
    )


@transaction.atomic
def delete(decision: NamedDecision, *, by: User | None) -> None:
    """Deletes a decision with its versions and all that belongs to it, and logs that. Its calls stay."""
    if locked := NamedDecision.objects.select_for_update().filter(pk=decision.pk).first():
        Event.log(by, "deleted a decision", decision.name, agent=decision.agent)
        locked.delete()


def _check_label(label: str, path: Path, what: str) -> None:
    """Question ids and option names are typed into spreadsheets and forms, which would lose a space at either end."""
    if not label or label != label.strip() or len(label.splitlines()) > 1 or UNSTORABLE.search(label):
        raise InvalidRequest(path, f"has {what} that is blank, is not one line, or starts or ends with a space")
    if len(label) > LONGEST_OPTION_NAME:
        raise InvalidRequest(path, f"has {what} of more than {LONGEST_OPTION_NAME} characters")
