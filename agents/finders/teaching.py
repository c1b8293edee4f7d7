"""
Makes a lesson of the Right and Wrong marks on a finder's results, and finds it again for later runs.

The lesson says whether a statement belongs. It reads the statement with the finder's first condition, which a run has
asked already, so it costs no further pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from django.urls import reverse

from agents import documents
from agents.finders.artifacts import Statement
from agents.finders.models import Finder, RunStatement
from agents.finders.table.filling import artifact_of
from agents.subjects import Example, Labelled, Teachable
from agents.teaching import Applied
from agents.thinker.artifacts import AnyArtifact, Artifact
from agents.thinker.asks import Ask
from agents.thinker.judging import first_condition_on
from decisions.models import DecisionSettings
from decisions.questions import NO, YES, Questions

BELONGS = "belongs"
_ANY_STATEMENT = Artifact(1, Statement(documents.Statement("", 0, 0, 1, "", ""), ""))


def teachable(finder: Finder) -> Teachable:
    return Teachable(
        key=finder.key,
        title=str(finder),
        url=reverse("edit-finder", args=[finder.slug]),
        questions=_standard_question(finder),
        examples=partial(_examples, finder),
        examples_url=reverse("runs"),
        any_wording=True,  # It names each statement by its number.
    )


def lesson_of(finder: Finder) -> str:
    """Returns the digest of the lesson that is applied to the finder as it is worded now, or a blank."""
    applied = Applied.under(finder.key, DecisionSettings.load().lessons)
    return applied.digests(_standard_question(finder)).get(BELONGS, "")


def _examples(finder: Finder, labels: Iterable[Labelled]) -> Iterator[Example]:
    """
    Yields the marked statements of the finder's runs that had its objective. The marks are read and not Review's
    labels, since a sentence that the model never judged has none. Of marks on the same words, the latest counts.
    """
    marked = RunStatement.objects.filter(run__finder=finder, run__objective=finder.objective)
    marked = (
        marked.filter(checked__belongs__isnull=False).select_related("checked").order_by("checked__marked_at", "pk")
    )
    for statement in sorted({one.plain: one for one in marked}.values(), key=lambda one: one.pk):
        ask = _first_question(finder, artifact_of(statement))
        (question,) = ask.questions.values()
        option = YES if statement.checked.belongs else NO
        yield Example(f"run {statement.run_id} {statement}", BELONGS, ask.state, question, option)


def _standard_question(finder: Finder) -> Questions:
    (question,) = _first_question(finder, _ANY_STATEMENT).questions.values()
    return {BELONGS: question}


def _first_question(finder: Finder, artifact: AnyArtifact) -> Ask:
    return first_condition_on(artifact, replace(finder.goal, builtin=True, topic=""))
