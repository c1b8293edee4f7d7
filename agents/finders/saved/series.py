"""A series is the runs of one finder, or of one question, on one saved folder. Each is compared with the last."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from agents.finders.models import Finder, Run, RunFile, RunStatement, SavedFolder
from agents.finders.table.checks import HAS_CHECKS, carry_over

DELETED = "It was deleted from the saved folder, with its text."
# Shown in place of that, although the file's `problem` still marks it as deleted.
ERASED = "It was erased on request."
# Words that more files than this have, such as a footer, do not show which file one has become.
MOST_HOLDERS = 20


def series_of(folder: SavedFolder | int | None, search: Finder | Run) -> QuerySet[Run]:
    """Returns the folder's runs of a finder, saved or not, or of what a run looked for. The latest comes first."""
    finder_id = search.finder_id if isinstance(search, Run) else search.pk
    runs = Run.objects.filter(folder=folder, finder=finder_id) if folder else Run.objects.none()
    return runs if finder_id else runs.filter(objective=search.objective)


def earlier_runs(run: Run) -> QuerySet[Run]:
    return series_of(run.folder_id, run).filter(pk__lt=run.pk)


def previous_run(run: Run) -> Run | None:
    """Returns "last time": the latest run before this one in its series that finished."""
    return earlier_runs(run).filter(status=Run.Status.FINISHED).first()


def later_run(run: Run) -> Run | None:
    """Returns the latest run of the series, unless that is this one."""
    return series_of(run.folder_id, run).filter(pk__gt=run.pk).first()


def latest_of_each_series(folder: SavedFolder) -> list[Run]:
    runs = folder.runs.select_related("finder", "agent")
    firsts: dict[int | str, Run] = {}
    for run in runs:
        firsts.setdefault(run.finder_id or run.objective, run)
    return list(firsts.values())


def files_of(run: Run) -> QuerySet[RunFile]:
    """Returns the run's files, without the places of those that have been deleted."""
    return run.files.exclude(problem=DELETED)


def same_files(earlier: Iterable[RunFile], later: Iterable[RunFile]) -> dict[int, RunFile]:
    """
    Returns what each earlier file, by its id, has become. That is the file of its name or, if it was renamed, the one
    with its bytes, or else the one that shares the most statements with it, if those are most of what each has.
    """
    earlier, by_name = list(earlier), {file.name: file for file in later}
    pairs = {file.pk: by_name.pop(file.name) for file in earlier if file.name in by_name}
    by_bytes = {file.blob_id: file for file in by_name.values() if file.blob_id}
    for file in earlier:
        if file.pk not in pairs and file.blob_id in by_bytes:
            pairs[file.pk] = by_name.pop(by_bytes.pop(file.blob_id).name)
    lost, added = [file.pk for file in earlier if file.pk not in pairs], {file.pk: file for file in by_name.values()}
    return pairs | ({old: added[new] for old, new in _mostly_the_same(lost, added).items()} if lost and added else {})


def _mostly_the_same(earlier: Collection[int], later: Collection[int]) -> dict[int, int]:
    """Pairs files, by id, that share more than half of the statements of each. The closest are paired first."""
    rows = RunStatement.objects.filter(file__in=[*earlier, *later]).order_by().values_list("file", "plain").distinct()
    sizes, holders, shared = Counter[int](), defaultdict(list), Counter[tuple[int, int]]()
    for file, words in rows:
        sizes[file] += 1
        holders[words].append(file)
    for files in holders.values():
        if len(files) <= MOST_HOLDERS:
            shared.update((old, new) for old in files if old not in later for new in files if new in later)
    pairs: dict[int, int] = {}
    for (old, new), count in sorted(shared.items(), key=lambda pair: (-pair[1], pair[0])):
        if 2 * count > max(sizes[old], sizes[new]) and old not in pairs and new not in pairs.values():
            pairs[old] = new
    return pairs


def carry_marks(run: Run, split: Iterable[RunFile]) -> None:
    """Gives files that have just been split the marks from all earlier runs of the series. A later run's come first."""
    wanted = {file.pk for file in split}
    for earlier in earlier_runs(run):
        if marked := set(earlier.statements.filter(HAS_CHECKS).values_list("file", flat=True)):
            files = earlier.files.in_bulk()
            for pk, later in same_files(files.values(), run.files.all()).items():
                if pk in marked and later.pk in wanted:
                    carry_over(files[pk], later)
