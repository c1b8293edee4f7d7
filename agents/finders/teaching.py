"""Makes a lesson of the Right and Wrong marks on a finder's results, and finds it again for later runs."""

from collections.abc import Iterable, Iterator
from functools import partial

from django.db.models import Exists, OuterRef
from django.urls import reverse

from agents import documents
from agents.finders.artifacts import Statement
from agents.finders.models import Finder, RunStatement
from agents.finders.table.filling import artifact_of
from agents.runs.teaching import example_of, lesson_on, standard_question
from agents.subjects import Example, Labelled, Teachable
from agents.thinker.artifacts import Artifact
from decisions.questions import Questions

_ANY_STATEMENT = Artifact(1, Statement(documents.Statement("", 0, 0, 1, "", ""), ""))


def teachable(finder: Finder) -> Teachable:
    return Teachable(
        key=finder.key,
        title=str(finder),
        logged_as=finder.key,
        url=reverse("edit-finder", args=[finder.slug]),
        questions=_standard_question(finder),
        examples=partial(_examples, finder),
        examples_url=reverse("runs"),
        any_wording=True,  # It names each statement by its number.
    )


def lesson_of(finder: Finder) -> str:
    """Returns the digest of the lesson that is applied to the finder as it is worded now, or a blank."""
    return lesson_on(finder.key, _standard_question(finder))


def _examples(finder: Finder, labels: Iterable[Labelled]) -> Iterator[Example]:
    """
    Yields the marked statements of the finder's runs that had its objective. The marks are read and not Review's
    labels, since a sentence that the model never judged has none. Of marks on the same words, the latest counts.
    """
    marked = RunStatement.objects.filter(run__finder=finder, run__objective=finder.objective)
    later = RunStatement.objects.filter(run__folder=OuterRef("run__folder"), run__gt=OuterRef("run"))
    withdrawn = later.filter(run__finder=finder, plain=OuterRef("plain"), checked__isnull=False, checked__belongs=None)
    marked = marked.filter(~Exists(withdrawn), checked__belongs__isnull=False).select_related("checked")
    # A mark that was carried over has its original's time, and the original stays the example.
    marked = marked.order_by("checked__marked_at", "-pk")
    for statement in sorted({one.plain: one for one in marked}.values(), key=lambda one: one.pk):
        yield example_of(
            f"run {statement.run_id} {statement}", artifact_of(statement), finder.goal, statement.checked.belongs
        )


def _standard_question(finder: Finder) -> Questions:
    return standard_question(_ANY_STATEMENT, finder.goal)
