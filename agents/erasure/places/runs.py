"""Runs, finders and saved folders, with what people and thinkers have added to them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.urls import reverse

from agents.erasure.matching import ERASED
from agents.erasure.places.base import Location, RedactedPlace, RowPlace, Source
from agents.erasure.redacting import Eraser
from agents.finders.models import AudienceLink, Check, Correction, Finder, Run, SavedFolder, Turn
from agents.finders.table.columns import columns_from
from agents.runs.abridging import abridging, locked_and_stopped
from agents.runs.records import MoveRecord
from agents.thinkers.models import RunArtifact

SEARCH = ("objective", "topic", "conditions")
RUN_NAMES = ("finder_name", "finder_slug", "folder_name", "source_file", "error")
ARTIFACT_TEXTS = ("text", "line", "views", "label", "url", "value")
ABRIDGED = "The run keeps its other findings, loses the text of all its turns and calls, and cannot go on."


def in_run(label: str, run: Run, page: str = "run-result") -> Location:
    return Location(label, reverse(page, args=[run.pk]), str(run), run.agent, run.created_at)


def _quotes(eraser: Eraser, move: MoveRecord) -> bool:
    return eraser.finds([move["label"], move["refusal"]])


def _column_texts(columns: list[dict[str, Any]]) -> list[Any]:
    """Leaves out their kinds, which are our own words."""
    return [[one["name"], one["question"], one.get("options")] for one in columns]


def _redacted_columns(columns: list[dict[str, Any]], eraser: Eraser) -> list[dict[str, Any]]:
    names, redacted = eraser.new_names(one["name"] for one in columns), []
    for one in columns:
        changed = {"name": names.get(one["name"], one["name"]), "question": eraser.redact(one["question"])}
        if options := eraser.new_names(one.get("options", ())):
            changed["options"] = [options.get(option, option) for option in one["options"]]
        redacted.append(one | changed)
    return redacted


class Artifacts(RowPlace[RunArtifact]):
    name = "artifact"
    title = "Thinkers’ artifacts"
    effect = f"The artifact is emptied, and loses its mark. {ABRIDGED}"
    model, related = RunArtifact, ("run__agent",)
    sources = (Source(RunArtifact, ARTIFACT_TEXTS, at_once=50),)

    def location(self, row: RunArtifact) -> Location:
        return in_run(f"{row.noun.capitalize()} {row.name}", row.run)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for run in locked_and_stopped(Run.objects.filter(pk__in=self.rows(keys).values("run"))):
            self._empty(run, list(self.rows(keys).filter(run=run)), eraser)

    def _empty(self, run: Run, artifacts: list[RunArtifact], eraser: Eraser) -> None:
        names = {artifact.name for artifact in artifacts}
        with abridging(run, hides=lambda move: move["input"] in names or _quotes(eraser, move), erased=True):
            for one in artifacts:
                one.text, one.line, one.label, one.url, one.value = ERASED, ERASED, "", "", "{}"
                one.views = dict.fromkeys(one.views, ERASED)
                # With no mark it is no example, so a lesson that was taught from it asks to be taught again.
                one.belongs, one.marked_by, one.marked_at = None, "", None
                one.save()


class Notes(RowPlace[Check]):
    name = "note"
    title = "Notes on findings"
    effect = "The whole note goes. The finding and its mark stay."
    model, related = Check, ("statement__run__agent",)
    sources = (Source(Check, ("note",), only=~Q(note="")),)

    def location(self, row: Check) -> Location:
        return in_run(f"Note on {row.statement}", row.statement.run)._replace(at=row.noted_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        Check.objects.filter(pk__in=[row.pk for row in self.locked(keys) if eraser.finds(row.note)]).update(note=ERASED)


class Corrections(RowPlace[Correction]):
    name = "cell"
    title = "Corrected cells"
    effect = "The cell’s text goes. The rest of its row stays."
    model, related = Correction, ("statement__run__agent",)
    sources = (Source(Correction, ("text",)),)

    def location(self, row: Correction) -> Location:
        return in_run(f"Cell of {row.statement}", row.statement.run)._replace(at=row.corrected_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        holding = [row.pk for row in self.locked(keys) if eraser.finds(row.text)]
        Correction.objects.filter(pk__in=holding).update(text=ERASED, start=None, end=None)


class Runs(RowPlace[Run]):
    name = "run"
    title = "Runs’ questions, inputs and names"
    effect = (
        "Only the searched text is replaced, but a thinker’s input goes whole. If the run asked about the text, it "
        "keeps its findings, loses the text of all its turns and calls, and cannot go on."
    )
    model, related = Run, ("agent",)
    sources = (Source(Run, (*SEARCH, "columns", "input", *RUN_NAMES), at_once=100),)
    copies = {Correction: ("column",)}

    def location(self, row: Run) -> Location:
        return in_run(str(row), row, "run")

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for run in self.locked(keys):
            if eraser.finds([run.objective, run.topic, run.conditions, run.input, _column_texts(run.columns)]):
                (run,) = locked_and_stopped(Run.objects.filter(pk=run.pk))
                with abridging(run, hides=lambda move: _quotes(eraser, move), erased=True):
                    eraser.redact_row(run, *SEARCH)
                    run.input = ERASED if eraser.finds(run.input) else run.input
                    self._redact_table(run, eraser)
            with run.changing():
                eraser.redact_row(run, *RUN_NAMES)

    def _redact_table(self, run: Run, eraser: Eraser) -> None:
        """Redacts the columns, and the cells that repeat their names and their fixed choices."""
        before, run.columns = run.columns, _redacted_columns(run.columns, eraser)
        if before == run.columns:
            return
        pairs = list(zip(columns_from(before), columns_from(run.columns), strict=True))
        keys = {old.key: new.key for old, new in pairs}
        options = {old.key: dict(zip(old.options, new.options, strict=True)) for old, new in pairs}

        def option(key: str, text: str) -> str:
            return options[key].get(text, text)

        def cell(key: str, stored: dict[str, Any]) -> dict[str, Any]:
            return stored | {part: option(key, stored[part]) for part in ("text", "plain")}

        for statement in run.statements.filter(cells__isnull=False).only("run", "cells", "picks").iterator(500):
            statement.cells = [{keys[key]: cell(key, one) for key, one in row.items()} for row in statement.cells or ()]
            for pick in statement.picks or ():
                key = pick["column"]
                pick["options"] = [option(key, text) for text in pick["options"]]
                pick["column"], pick["choice"] = keys[key], option(key, pick["choice"])
            statement.save(update_fields=["cells", "picks"])
        for old, new in keys.items():
            Correction.objects.filter(statement__run=run, column=old).update(column=new)


class Turns(RowPlace[Run]):
    name = "turns"
    title = "Runs’ turns"
    effect = "The run keeps its findings, loses the text of all its turns and calls, and cannot go on."
    model, related = Run, ("agent",)
    sources = (Source(Turn, ("record",), "run", at_once=20),)

    def location(self, row: Run) -> Location:
        return in_run(f"Turns of run {row.pk}", row, "run")

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for run in locked_and_stopped(Run.objects.filter(pk__in=keys)):
            with abridging(run, hides=lambda move: _quotes(eraser, move), erased=True):
                pass


class Links(RedactedPlace[AudienceLink]):
    name = "link"
    title = "Names of report and audience links"
    model, related = AudienceLink, ("run__agent",)
    sources = (Source(AudienceLink, ("name",)),)

    def location(self, row: AudienceLink) -> Location:
        page = "run-report-share" if row.opens == AudienceLink.Opens.REPORT else "run-share"
        return in_run(f"Link {row.pk}", row.run, page)._replace(at=row.created_at)


class Folders(RowPlace[SavedFolder]):
    name = "folder"
    title = "Names of saved folders"
    effect = "The folder is renamed. Its files stay, unless they match too."
    model, related = SavedFolder, ("agent",)
    sources = (Source(SavedFolder, ("name",)),)

    def location(self, row: SavedFolder) -> Location:
        return Location(f"Folder {row.pk}", row.get_absolute_url(), f"Folder {row.pk}", row.agent, row.created_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for folder in self.locked(keys):
            others = folder.agent.folders.exclude(pk=folder.pk)
            if eraser.redact_row(folder, "name") and others.filter(name__iexact=folder.name).exists():
                folder.name = f"{ERASED} {folder.pk}"
            folder.save(update_fields=["name"])


class Finders(RowPlace[Finder]):
    name = "finder"
    title = "Finders"
    effect = (
        "Only the searched text is replaced. A slug that holds it changes, and a reworded finder’s lesson goes stale."
    )
    model = Finder
    sources = (Source(Finder, (*SEARCH, "columns", "name", "slug")),)

    def location(self, row: Finder) -> Location:
        return Location(f"Finder {row.pk}", reverse("edit-finder", args=[row.slug]))

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for finder in self.locked(keys):
            eraser.redact_row(finder, *SEARCH, "name")
            finder.columns = _redacted_columns(finder.columns, eraser)
            if eraser.finds(finder.slug) and not finder.is_default:
                finder.slug = f"erased-{finder.key}"
            finder.save()
