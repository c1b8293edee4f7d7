"""The kinds of decision that Review knows, their subjects, and how one decision is shown to a reviewer."""

import json
from collections.abc import Collection, Iterator, Sequence

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404
from django.urls import reverse

from agents.conversations.reviewing import ConversationDecisions
from agents.finders.reviewing import FinderDecisions
from agents.ledger.bodies import read_body, recover
from agents.ledger.distributions import distributions_of
from agents.ledger.names import is_by_position
from agents.models import Agent
from agents.named.reviewing import NamedDecisions
from agents.review.copies import asked_in, read_request
from agents.subjects import Card, DecisionKind, Subject, Teachable
from agents.thinkers.reviewing import ThinkerDecisions
from decisions.ledger import recorded_answers
from decisions.models import Call, CallBody, Verdict
from decisions.names import Names
from decisions.questions import Asked

KINDS = [NamedDecisions(), FinderDecisions(), ThinkerDecisions(), ConversationDecisions()]


def all_subjects() -> dict[str, Subject]:
    return {subject.key: subject for kind in KINDS for subject in kind.subjects()}


def subjects_of(agents: QuerySet[Agent]) -> list[Subject]:
    """Returns the subjects that all agents share, and those that belong to one of these."""
    own = set(agents)
    return [subject for subject in all_subjects().values() if subject.agent is None or subject.agent in own]


def subject_named(key: str) -> Subject:
    if subject := next(filter(None, (kind.subject(key) for kind in KINDS)), None):
        return subject
    raise Http404("No such decision.")


def find_teachable(key: str) -> Teachable | None:
    return next(filter(None, (kind.teachable(key) for kind in KINDS)), None)


def kind_of(call: Call, question: str) -> DecisionKind | None:
    """Returns None for what nobody labels, such as a finder's next move or an outside client's question."""
    return next((kind for kind in KINDS if kind.reviews(call, question)), None)


def kind_or_404(verdict: Verdict) -> DecisionKind:
    if kind := kind_of(verdict.call, verdict.question):
        return kind
    raise Http404("No such decision.")


def labelling_url(verdict: Verdict) -> str:
    """Returns the address at which to label a verdict, or "" if its finder, run or decision has been deleted."""
    try:
        subject = subject_named(kind_or_404(verdict).filed_under(verdict)[0])
    except Http404:
        return ""
    return reverse("review-queue", args=[subject.key], query={"verdict": verdict.pk})


def options_of(verdict: Verdict) -> Collection[str]:
    """Returns what a label may hold. The request is read while it is kept, as a classifier's answer may list none."""
    if fixed := kind_or_404(verdict).options:
        return fixed
    asked = asked_in(verdict.call)
    if asked and (name := _name_in(asked, verdict.call, verdict.question)):
        return _stored_options(asked, verdict.call, name)
    return recorded_answers(verdict.call)[verdict.question].probabilities


def card_for(call: Call, question: str, *, by: User, through: str) -> Card | None:
    """Returns what to show of a decision, or None once its text is gone. Logs that the person read the text."""
    body = read_body(call, by=by, through=through)
    if body is None:
        return None
    asked, kind = read_request(call, bytes(body.request)), kind_of(call, question)
    as_asked = _card_from_request(call, asked, question) if asked else None
    return kind.card(call, question, as_asked) if kind else as_asked


def texts_of(verdicts: Sequence[Verdict]) -> dict[int, str]:
    """
    Returns the text that each verdict of one subject is about, by its id, where that is still kept.
    No reading is logged, so show it to nobody.
    """
    if not verdicts:
        return {}
    if (own := kind_or_404(verdicts[0]).texts(verdicts)) is not None:
        return own
    bodies = CallBody.objects.filter(call__in={verdict.call_id for verdict in verdicts})
    requests, texts = dict(bodies.values_list("call", "request")), {}
    for verdict in verdicts:
        if asked := recover(verdict.call, bytes(requests.get(verdict.call_id, b""))):
            texts[verdict.pk] = "\n".join(_passages_for(verdict.call, asked, verdict.question).values())
    return texts


def _name_in(asked: Asked, call: Call, question: str) -> str | None:
    """Returns a question's id in the request. The ledger may know it only by its position, as "#2"."""
    return dict(zip(recorded_answers(call), asked.questions, strict=False)).get(question)


def _stored_options(asked: Asked, call: Call, name: str) -> dict[str, str]:
    """Returns the names of a question's options, by the form in which the ledger holds them."""
    names, by_position = Names.of(asked.questions), is_by_position(call.answers)
    options = asked.questions[name].option_names
    return {names.position(name, option) if by_position else option: option for option in options}


def _passages_for(call: Call, asked: Asked, question: str) -> dict[str, str]:
    # In a batch of our own, each item is under the id of the question about it.
    others = () if is_by_position(call.answers) else tuple(f".{name}" for name in asked.questions if name != question)
    return {path: text for path, text in _passages(asked.state, "") if not path.endswith(others)}


def _card_from_request(call: Call, asked: Asked, question: str) -> Card | None:
    name = _name_in(asked, call, question)
    if name is None:
        return None
    verdicts = list(call.verdicts.filter(question=question))
    shown = next(each for each in distributions_of(call, asked, verdicts) if each.name == name)
    names = _stored_options(asked, call, name)
    options = {stored: shown.labels.get(option, "") for stored, option in names.items()}
    words = shown.words.replace("`", "") or name
    return Card(words, _passages_for(call, asked, question), options, shown.bars, names=names)


def _passages(state: object, path: str) -> Iterator[tuple[str, str]]:
    """Yields each part of a state as plain text, with its dotted path."""
    if isinstance(state, dict):
        for key, part in state.items():
            yield from _passages(part, f"{path}.{key}" if path else key)
    else:
        lines = state if isinstance(state, list) else [state]
        plain = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
        yield path or "state", "\n".join(plain)
