"""One decision as a reviewer sees it. That takes the call's text, so each showing is on record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from django.contrib.auth.models import User

from agents.conversations.purposes import PURPOSES
from agents.finders.models import RunStatement
from agents.ledger.bodies import read_body
from agents.ledger.distributions import distributions_of
from agents.ledger.recorded import Asked, recover
from agents.review.labels import is_statement
from agents.web.bars import Bars, bars_of
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import NO, YES


@dataclass(frozen=True)
class Card:
    """`options` are our own names, each with its meaning. `wording` is how the model was asked, where that differs."""

    question: str
    passages: dict[str, str]
    options: dict[str, str]
    bars: Bars | None
    wording: str = ""


def card_for(call: Call, question: str, *, by: User, through: str) -> Card | None:
    """None once the text has been pruned. The caller has checked that the person may see the call."""
    body = read_body(call, by=by, through=through)
    if body is None:
        return None
    verdict = call.verdicts.filter(question=question).first()
    if verdict and is_statement(verdict):
        return _statement_card(verdict)
    asked = recover(call, bytes(body.request))
    return _question_card(call, asked, question, verdict) if asked else None


def options_of(verdict: Verdict) -> list[str]:
    """The names that a label may hold. A classifier's answer may list none, so then they come from the request."""
    if is_statement(verdict):
        return [YES, NO]
    call = verdict.call
    asked = recover(call, bytes(call.body.request)) if hasattr(call, "body") else None
    if asked and verdict.question in asked.questions:
        return list(asked.questions[verdict.question].option_names)
    return list(recorded_answers(call)[verdict.question].probabilities)


def _statement_card(verdict: Verdict) -> Card | None:
    in_run = RunStatement.objects.filter(run=verdict.call.cause_id or 0).select_related("run", "file")
    number = int(verdict.question[1:])
    statement = in_run.filter(number=number).first()
    if statement is None:
        return None
    around = dict(
        in_run.filter(file=statement.file, number__in=[number - 1, number + 1]).values_list("number", "plain")
    )
    passages = {
        "objective": statement.run.objective,
        "found in": " · ".join(filter(None, [statement.file.name, f"line {statement.line}", statement.heading])),
        "before": around.get(number - 1, ""),
        "statement": statement.plain,
        "after": around.get(number + 1, ""),
    }
    bars = bars_of({"belongs": verdict.probability or 0}, None, thresholds={"belongs": verdict.threshold})
    options = {YES: "it belongs", NO: "it does not"}
    return Card("Does this statement belong in the answer?", _filled(passages), options, bars)


def _question_card(call: Call, asked: Asked, question: str, verdict: Verdict | None) -> Card | None:
    """The ledger knows an outside client's question only by its position, as "#2"."""
    names = dict(zip(recorded_answers(call), asked.questions, strict=False))
    if question not in names:
        return None
    name = names[question]
    shown = next(each for each in distributions_of(call, asked, [verdict] if verdict else []) if each.name == name)
    passages = dict(_passages(asked.state, ""))
    # The other items of a batch have questions of their own.
    others = asked.questions.keys() - {name}
    own = {path: text for path, text in passages.items() if "." not in path or path.rpartition(".")[2] not in others}
    options = {option: shown.labels.get(option, "") for option in asked.questions[name].option_names}
    wording, purpose = shown.words.replace("`", ""), PURPOSES.get(call.purpose)
    if purpose is None or len(asked.questions) > 1 or purpose.itemised:
        return Card(wording, _filled(own), options, shown.bars)
    # A prompt is worded for the model. A label has to say whether the decision itself was right.
    return Card(purpose.decides, _filled(own), options, shown.bars, wording)


def _passages(state: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(state, dict):
        for key, part in state.items():
            yield from _passages(part, f"{path}.{key}" if path else key)
    else:
        lines = state if isinstance(state, list) else [state]
        plain = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
        yield path or "state", "\n".join(plain)


def _filled(passages: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in passages.items() if text}
