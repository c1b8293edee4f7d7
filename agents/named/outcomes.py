"""Takes the right answers to a decision's calls, as an application reports them or a reviewer labels them."""

import json
from collections.abc import Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from agents.named.examples import store
from agents.named.examples.files import Draft
from agents.named.examples.labels import Labeller, Spellings
from agents.named.models import Example, ExampleSource, NamedDecision, ReportedOutcome, Version
from decisions.models import Call, CallBody
from decisions.providers.wires import WIRES
from decisions.questions import Readable


def latest_call(decision: NamedDecision, reference: str) -> Call | None:
    """Returns the decision's latest call with this reference. A reference goes when the call's body does."""
    return decision.calls().filter(body__reference=reference).order_by("-pk").first() if reference else None


def current_outcomes(**filters: object) -> QuerySet[ReportedOutcome]:
    """Returns the latest outcome for each question of each call."""
    later = ReportedOutcome.objects.filter(call=OuterRef("call"), question=OuterRef("question"), pk__gt=OuterRef("pk"))
    return ReportedOutcome.objects.filter(~Exists(later), **filters)


@transaction.atomic
def report(call: Call, given: Mapping[str, str | bool | int], *, by: User) -> tuple[dict[str, str], Example | None]:
    """
    Records the right answers to a call of a named decision, and makes an example of it if its text is still there.
    Returns the labels as options' names, and the example. Raises InvalidRequest.

    A label may name an option of the version that was asked, or one of the current version.
    """
    version = _version_of(call)
    asked, current = version.questions, version.decision.current.questions
    as_asked = {name: str(label) for name, label in given.items() if name in asked}
    labels = {name: option for name, label in as_asked.items() if (option := Spellings(asked[name]).find(label))}
    labels |= Labeller(asked | current).labels({name: given[name] for name in given if name not in labels})
    ReportedOutcome.objects.bulk_create(
        ReportedOutcome(
            call=call,
            question=version.position(name),
            option=version.position(name, option) if option in asked[name].option_names else "",
            author=by.get_username(),
        )
        for name, option in labels.items()
        if name in asked
    )
    return labels, _make_example(call, version, labels, ExampleSource.OUTCOME, by)


@transaction.atomic
def reviewed(call: Call, question: str, option: str | None, *, by: User) -> None:
    """
    Makes or updates the example for a reviewer's label on a call. Both are given by name.

    None withdraws the reviewer's label. A reported outcome then counts again; with none, the example loses the label.
    """
    version = _version_of(call)
    if option is not None:
        _make_example(call, version, {question: option}, ExampleSource.REVIEW, by)
        return
    example = store.locked(version.decision, calls=call, source=ExampleSource.REVIEW).first()
    if example is None:
        return
    position = version.position(question)
    outcome = current_outcomes(call=call, question=position).exclude(option="").first()
    example.labels.pop(question, None)
    example.labels |= {question: version.names.option(position, outcome.option)} if outcome else {}
    if example.labels:
        example.save(update_fields=["labels", "updated_at"])
    else:
        store.erase(Example.objects.filter(pk=example.pk))


def _version_of(call: Call) -> Version:
    return Version.objects.select_related("decision").get(pk=call.version_id or 0)


def _make_example(
    call: Call, version: Version, labels: dict[str, str], source: ExampleSource, by: User
) -> Example | None:
    # Deleting a call's text locks its row, so it happens either before the text is read here or after it is copied.
    list(Call.objects.select_for_update(no_key=True).filter(pk=call.pk).values("pk"))
    if (state := _state_of(call, version)) is None:
        return None
    store.put(version.decision, [Draft(state, labels)], source=source, author=by.get_username())
    example = version.decision.examples.get(digest=Example.of(state).digest)
    example.calls.add(call)
    return example


def _state_of(call: Call, version: Version) -> Readable | None:
    request = CallBody.objects.filter(call=call).values_list("request", flat=True).first()
    if not request:
        return None
    kinds = {version.position(name): question.kind for name, question in version.questions.items()}
    return WIRES[call.wire].decode(json.loads(bytes(request)), kinds).state
