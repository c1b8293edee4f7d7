"""Says in everyday words what a run did not read, and in which files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, Q
from django.template.defaultfilters import pluralize

from agents.finders.models import Run, RunFile
from agents.finders.results import floor_of, unjudged_of
from agents.finders.saved.series import DELETED, ERASED
from agents.runs.unjudged import WORDS


class FileGap(NamedTuple):
    """A file, and why or how much of it was not read."""

    name: str
    detail: str = ""


@dataclass(frozen=True)
class Gap:
    """One reason why rows may be missing. `what` is a short sentence, and `explanation` may add to it."""

    kind: str
    what: str
    explanation: str = ""
    files: list[FileGap] = field(default_factory=list)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def gaps_of(run: Run, threshold: float) -> list[Gap]:
    """Returns an empty list only if the run is over, and read the whole of every file."""
    return [*_stopped(run), *_whole_files(run), *_parts_of_files(run), *_sentences(run), *_doubtful(run, threshold)]


def _stopped(run: Run) -> Iterator[Gap]:
    if run.active:
        yield Gap("running", "The search is still going on.", "These are the rows that it has found so far.")
    elif run.status != Run.Status.FINISHED:
        cause = "A fault stopped" if run.status == Run.Status.FAILED else "Someone stopped"
        yield Gap("stopped", f"{cause} the search before its end.", "These are the rows that it had found by then.")


def _whole_files(run: Run) -> Iterator[Gap]:
    total = counted(run.files.count(), "file")
    unsearched = list(run.files.filter(split_turn=None).values_list("name", "refusal"))
    if deleted := sum(why == DELETED for _, why in unsearched):
        what = f"{deleted:,} of {total} {pluralize(deleted, 'was,were')} deleted after the search."
        yield Gap("deleted", what, "Whatever was found there is left out.")
    if erased := sum(why == ERASED for _, why in unsearched):
        what = f"{erased:,} of {total} {pluralize(erased, 'was,were')} erased on request."
        yield Gap("deleted", what, "Whatever was found there is left out.")
    if refused := [FileGap(name, why) for name, why in unsearched if why and why not in (DELETED, ERASED)]:
        yield Gap("refused", f"{len(refused):,} of {total} could not be read.", files=refused)
    if left := [FileGap(name) for name, why in unsearched if not why]:
        yield Gap("unreached", f"The search did not get to {len(left):,} of {total}.", files=left)


def _parts_of_files(run: Run) -> Iterator[Gap]:
    read = run.files.filter(state=RunFile.State.READ)
    parts = read.exclude(document__unread=[]).values_list("name", "document__unread")
    if partly := [FileGap(name, " ".join(sentences)) for name, sentences in parts]:
        yield Gap("partly_read", f"{counted(len(partly), 'file')} could be read only in part.", files=partly)
    foreign = [FileGap(name) for name in read.filter(document__english=False).values_list("name", flat=True)]
    if run.builtin and foreign:
        what = f"{counted(len(foreign), 'file')} may not be in English."
        yield Gap("not_english", what, "The model reads English only.", foreign)


def _sentences(run: Run) -> Iterator[Gap]:
    by_file = list(
        run.statements.order_by("file__number")
        .values_list("file__name")
        .annotate(Count("pk"), unread=Count("pk", filter=Q(probability=None)), far=Count("pk", filter=Q(screened=True)))
    )
    total = counted(sum(count for _, count, _, _ in by_file), "sentence")

    def gap(kind: str, shares: list[tuple[str, int, int]], verb: str, explanation: str) -> Iterator[Gap]:
        if count := sum(some for _, some, _ in shares):
            files = [FileGap(name, f"{some:,} of {of:,} {verb}") for name, some, of in shares if some]
            yield Gap(kind, f"{count:,} of {total} {pluralize(count, 'was,were')} {verb}.", explanation, files)

    given_up = unjudged_of(run)
    per_file = Counter(one.file.name for one, _ in given_up)
    unread = [(name, some - per_file[name], of) for name, of, some, _ in by_file]
    yield from gap("unread", unread, "not read", _may_hold(run))
    if given_up:
        files = [FileGap(one.file.name, f"Line {one.line}. {WORDS[why]}.") for one, why in given_up]
        yield Gap("not_judged", f"{len(files):,} of {total} could not be judged.", "They may belong here.", files)
    off_topic = f"At a first glance they seemed to be about something other than “{run.topic}”."
    yield from gap("skipped", [(name, some, of) for name, of, _, some in by_file], "skipped", off_topic)


def _may_hold(run: Run) -> str:
    if run.ended_by != Run.EndedBy.DRIED_UP or run.finds_left is None:
        return ""
    finds = round(run.finds_left)
    rest = f"may hold about {counted(finds, 'more row')}" if finds else "probably hold no more rows"
    return (
        "The likeliest were read first, and the search stopped when it was finding little more. "
        f"The rest {rest}, but that is an estimate."
    )


def _doubtful(run: Run, threshold: float) -> Iterator[Gap]:
    if threshold < floor_of(run):
        why = "This report asks for less certain rows than the search was set to look for."
        yield Gap("under_floor", "Doubtful sentences were not read closely.", why)
