"""The kinds of decision that Review knows, their subjects, and how one decision is shown to a reviewer."""

import json
from collections.abc import Collection, Iterator

from django.contrib.auth.models import User
from django.http import Http404

from agents.conversations.reviewing import ConversationDecisions
from agents.finders.reviewing import FinderDecisions
from agents.ledger.bodies import read_body, recover
from agents.ledger.distributions import distributions_of
from agents.review.copies import asked_in
from agents.subjects import Card, DecisionKind, Subject
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import Asked

KINDS = [FinderDecisions(), ConversationDecisions()]


def all_subjects() -> dict[str, Subject]:
    return {subject.key: subject for kind in KINDS for subject in kind.subjects()}


def subject_named(key: str) -> Subject:
    if subject := all_subjects().get(key):
        return subject
    raise Http404("No such purpose or finder.")


def kind_of(call: Call, question: str) -> DecisionKind | None:
    """Returns None for what nobody labels, such as a finder's next move or an outside client's question."""
    return next((kind for kind in KINDS if kind.reviews(call, question)), None)


def kind_or_404(verdict: Verdict) -> DecisionKind:
    if kind := kind_of(verdict.call, verdict.question):
        return kind
    raise Http404("No such decision.")


def options_of(verdict: Verdict) -> Collection[str]:
    """Returns what a label may hold. The request is read while it is kept, as a classifier's answer may list none."""
    if fixed := kind_or_404(verdict).options:
        return fixed
    asked = asked_in(verdict.call)
    if asked and verdict.question in asked.questions:
        return asked.questions[verdict.question].option_names
    return recorded_answers(verdict.call)[verdict.question].probabilities


def card_for(call: Call, question: str, *, by: User, through: str) -> Card | None:
    """Returns what to show of a decision, or None once its text is gone. Logs that the person read the text."""
    body = read_body(call, by=by, through=through)
    if body is None:
        return None
    asked, kind = recover(call, bytes(body.request)), kind_of(call, question)
    as_asked = _card_from_request(call, asked, question) if asked else None
    return kind.card(call, question, as_asked) if kind else as_asked


def _card_from_request(call: Call, asked: Asked, question: str) -> Card | None:
    # The ledger knows an outside client's question only by its position, as "#2".
    name = dict(zip(recorded_answers(call), asked.questions, strict=False)).get(question)
    if name is None:
        return None
    verdicts = list(call.verdicts.filter(question=question))
    shown = next(each for each in distributions_of(call, asked, verdicts) if each.name == name)
    # The other items of a batch have questions of their own.
    others = tuple(f".{other}" for other in asked.questions if other != name)
    passages = {path: text for path, text in _passages(asked.state, "") if not path.endswith(others)}
    options = {option: shown.labels.get(option, "") for option in asked.questions[name].option_names}
    return Card(shown.words.replace("`", ""), passages, options, shown.bars)


def _passages(state: object, path: str) -> Iterator[tuple[str, str]]:
    """Yields each part of a state as plain text, with its dotted path."""
    if isinstance(state, dict):
        for key, part in state.items():
            yield from _passages(part, f"{path}.{key}" if path else key)
    else:
        lines = state if isinstance(state, list) else [state]
        plain = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
        yield path or "state", "\n".join(plain)
