"""Makes a lesson of the Right and Wrong marks on a thinker's results, as for a finder, and finds it for later runs."""

from collections.abc import Iterable, Iterator
from functools import partial

from django.urls import reverse

from agents.authoring.values import AuthoredValue
from agents.runs.teaching import example_of, lesson_on, standard_question
from agents.subjects import Example, Labelled, Teachable
from agents.thinker.artifacts import Artifact
from agents.thinkers.models import KnownThinker, RunArtifact
from decisions.questions import Questions


def teachable(known: KnownThinker) -> Teachable:
    return Teachable(
        key=known.key,
        title=str(known),
        url=reverse("review-calibration", args=[known.key]),
        questions=_standard_question(known),
        examples=partial(_examples, known),
        examples_url=reverse("review-queue", args=[known.key]),
        any_wording=True,  # It names each artifact by its number, and may quote the run's input.
    )


def lesson_of(known: KnownThinker) -> str:
    return lesson_on(known.key, _standard_question(known))


def _examples(known: KnownThinker, labels: Iterable[Labelled]) -> Iterator[Example]:
    """Yields the marked artifacts of its runs with this wording. Of marks on the same question, the latest counts."""
    marked = RunArtifact.objects.filter(run__in=known.runs, belongs__isnull=False).select_related("run")
    examples = {}
    for row in marked.defer("value", "text").order_by("marked_at", "pk"):
        goal = row.run.goal
        same_question = (goal.asked_conditions[0], row.line, *row.views.values())
        examples[same_question] = (
            row.pk,
            example_of(f"run {row.run_id} {row}", row.as_seen(goal.answer_type), goal, row.belongs),
        )
    return (example for _, example in sorted(examples.values(), key=lambda pair: pair[0]))


def _standard_question(known: KnownThinker) -> Questions:
    goal = known.goal
    return standard_question(
        Artifact(1, AuthoredValue(goal.answer_type, "", dict.fromkeys(known.shape["views"], ""))), goal
    )
