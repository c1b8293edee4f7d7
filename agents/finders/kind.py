"""A finder as a kind of run: saves its moves and judgements, rebuilds its history, and fills in its live page."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.db import connection
from django.db.models import Count

from agents import documents
from agents.finders import estimates, results
from agents.finders.artifacts import DOCUMENT, FILE, FOLDER, STATEMENT, Document, File, Folder, StoredFile, in_context
from agents.finders.models import Blob, Run, RunDocument, RunFile, RunStatement
from agents.finders.reading_process import ReadingProcess
from agents.finders.saved.memory import memory_of
from agents.finders.saved.series import carry_marks
from agents.finders.table import filling
from agents.finders.table.columns import columns_from
from agents.finders.tools import ListFolderTool, ReadPdfTool, finder_tools
from agents.runs import judged
from agents.runs.kinds import RunKind
from agents.runs.lineage import prefix_of
from agents.runs.memory import Memory
from agents.runs.page import render_part
from agents.runs.records import MoveRecord
from agents.thinker.artifacts import AnyArtifact, Value
from agents.thinker.asks import FollowUp
from agents.thinker.best_first import BestFirst
from agents.thinker.history import History, Judgement, Move
from agents.thinker.offers import Candidates, Tools
from agents.thinker.thinker import DecisionThinker
from decisions.questions import Answers

BATCH = 2000
ANSWERS_ON_THE_PAGE = 100
# The map of a folder up to this size has room to show the files' names. A larger one gives them on hovering.
NAMED_FILES = 60
# The files of a map share this many bytes for their names.
MAP_NAME_BYTES = 160_000
MADE_FROM = {FOLDER.prefix: FILE.prefix, FILE.prefix: DOCUMENT.prefix, DOCUMENT.prefix: STATEMENT.prefix}


class FinderRun(RunKind[Run]):
    answer_type = STATEMENT
    purpose = "finder"
    title = "A finder"
    template = "finders/run.html"

    @property
    def name(self) -> str:
        return self.run.finder_name

    @property
    def ran_on(self) -> str:
        return self.run.folder_name

    def as_object(self) -> dict[str, Any]:
        return results.run_object(self.run)

    def tools(self) -> Tools:
        first_turn = self.run.turns.values_list("record", flat=True).first()
        # A record that names no tools is from when PDFs alone had a reader of their own.
        began_with = first_turn.get("tools", [ReadPdfTool.name]) if first_turn else None
        return finder_tools(_load_blob, pdf=self.run.pdf, readers=began_with, call=self._process.call)

    def stop_tools(self) -> None:
        self._process.stop()

    @cached_property
    def _process(self) -> ReadingProcess:
        return ReadingProcess()

    def restore_history(self) -> History:
        """Rebuilds it from the stored text and statements, since a newer version might read or split differently."""
        whole_turns = self.run.turns.filter(done=True)
        files = {file.name: file for file in self.run.files.all()}
        stored = (StoredFile(file.name, file.byte_count, file.blob_id, file.problem) for file in files.values())
        history = History(Folder(tuple(stored)))
        history.turns = whole_turns.count()
        readings = {document.pk: document.reading for document in RunDocument.objects.filter(file__run=self.run)}
        statements = defaultdict(list)
        for row in self.run.statements.iterator(BATCH):
            statements[row.file_id].append(
                documents.Statement(row.text, row.start, row.end, row.line, row.plain, row.heading, row.page, row.slide)
            )
            # A turn that was cut short must be planned as it was before, so its judgements are left out.
            if row.judged_turn and row.judged_turn <= history.turns:
                history.judgements[str(row)] = row.judgement

        def made_from(source: Value) -> Sequence[Value]:
            if isinstance(source, Folder):
                return [File(one, files[one.name].kind, files[one.name].first_words) for one in source.files]
            file_id = files[source.label].pk
            if isinstance(source, File):
                return [Document(source, readings[file_id])]
            return in_context(statements[file_id])

        inputs: dict[str, AnyArtifact] = {artifact.id: artifact for artifact in history.artifacts[FOLDER]}
        for turn, moves in whole_turns.values_list("number", "record__moves"):
            for move in moves:
                source = inputs[move["input"]]
                values = made_from(source.value) if move["produced"] else []
                produced = history.numbered(values, values[0].type) if values else ()
                history.add(Move(turn, move["tool"], source, produced, move["refusal"]))
                inputs |= {artifact.id: artifact for artifact in produced if artifact.value.type in (FILE, DOCUMENT)}
        return history

    def save_moves(self, moves: Sequence[Move]) -> None:
        """Saves a listing, documents or statements by the type of the tool's input, so a new reader needs no code."""
        if moves[0].input.value.type == FOLDER:
            _save_listing(self.run, moves[0])
            return
        files = {file.name: file for file in self.run.files.filter(name__in=[one.input.value.label for one in moves])}
        save = _save_reading if moves[0].input.value.type == FILE else _save_split
        for move in moves:
            file = files[move.input.value.label]
            file.refusal, file.revision = move.refusal, self.run.revision
            save(file, move)
            file.save(update_fields=["state", "refusal", "opened_turn", "split_turn", "revision"])
        if save is _save_split and self.run.folder_id:
            carry_marks(self.run, files.values())
            # Some of these statements may come judged by an earlier run.
            self.run.answer_revision = self.run.revision

    def save_judgements(self, judgements: Mapping[int, Judgement], *, turn: int, call_id: int) -> None:
        judged.save(self.run, self.run.statements.filter(number__in=judgements), judgements, turn=turn, call_id=call_id)

    def memory(self, thinker: DecisionThinker, planner: BestFirst) -> Memory:
        return memory_of(self.run, thinker, planner)

    def follow_ups(self, found: Sequence[AnyArtifact], answers: Answers) -> list[FollowUp]:
        return filling.follow_ups(found, columns_from(self.run.columns))

    def save_follow_ups(self, found: Sequence[AnyArtifact], answers: Answers, call_of: Mapping[str, int]) -> None:
        filling.save_cells(self.run, found, answers, call_of)

    def expected_judgements(self, history: History, candidates: Candidates) -> float:
        return estimates.statements_expected(history, candidates)

    def seconds_left(self, judged: int, expected: float) -> float:
        return estimates.seconds_left(self.run, judged, expected)

    def name_inputs(self, moves: Sequence[MoveRecord]) -> str:
        if len(moves) > 1:
            return FILE.count(len(moves))
        return "the folder" if moves[0]["tool"] == ListFolderTool.name else moves[0]["label"].rpartition("/")[2]

    def made_by(self, move: MoveRecord) -> Mapping[str, int]:
        """Goes by the type of the input, since the records of the first release give only a total."""
        return {MADE_FROM[prefix_of(move["input"])]: move["produced"]}

    def page_parts(self, since: int | None) -> dict[str, str]:
        run = self.run
        # While the run goes on, the summary leaves these out, and counting them for each update would be wasted.
        totals = {} if run.active else {"coverage": results.coverage_of(run), "counts": results.statement_counts(run)}
        return {
            "map": _render_map(run) if since is None else "",
            "opened_files": _render_opened_files(run, since),
            "answer": _render_answer(run) if since is None or run.answer_revision > since else "",
            "summary": render_part(
                "finders/summary.html", {"run": run, "warnings": results.warnings_of(run), **totals}
            ),
        }


def _load_blob(sha256: str) -> bytes:
    """Returns a stored file's bytes, and gives the connection back, since a long stretch of parsing follows."""
    try:
        return bytes(Blob.objects.values_list("data", flat=True).get(pk=sha256))
    finally:
        connection.close()


def _save_listing(run: Run, move: Move) -> None:
    files = list(run.files.all())
    for file, listed in zip(files, move.produced, strict=True):
        file.kind, file.first_words = listed.value.kind, listed.value.first_words
    RunFile.objects.bulk_create(
        files, BATCH, update_conflicts=True, unique_fields=["id"], update_fields=["kind", "first_words"]
    )


def _save_reading(file: RunFile, move: Move) -> None:
    file.opened_turn = move.turn
    file.state = RunFile.State.REFUSED if move.refusal else RunFile.State.READ
    for document in move.produced:
        reading = document.value.reading
        RunDocument.objects.create(
            file=file,
            text=reading.text,
            blocks=reading.blocks,
            unread=reading.unread,
            english=documents.looks_english(reading.text),
        )


def _save_split(file: RunFile, move: Move) -> None:
    file.split_turn = None if move.refusal else move.turn
    rows = (
        RunStatement(run_id=file.run_id, file=file, number=statement.number, **asdict(statement.value.slice))
        for statement in move.produced
    )
    RunStatement.objects.bulk_create(rows, BATCH)


def _render_map(run: Run) -> str:
    """Renders a tile for each file, in order. The tiles never change; the page colours them from the opened files."""
    files = list(run.files.only("run", "name"))
    room = MAP_NAME_BYTES // max(1, len(files))
    tiles = [(_last_bytes(file.name, room), file.base_name) for file in files]
    return render_part("finders/map.html", {"tiles": tiles, "named": len(files) <= NAMED_FILES})


def _last_bytes(name: str, count: int) -> str:
    end = name.encode()[-count:].decode(errors="ignore")
    return name if end == name else f"…{end}"


def _render_opened_files(run: Run, since: int | None) -> str:
    """Renders each file that changed as a short list, which folder_map.js reads. Only a small folder's say why."""
    files = run.files.exclude(state=RunFile.State.UNOPENED)
    files = files if since is None else files.filter(revision__gt=since, revision__lte=run.revision)
    with_reasons = not run.files.filter(number__gt=NAMED_FILES).exists()
    rows = [
        [number, opened, split or 0, int(state == RunFile.State.REFUSED), *([why] if why and with_reasons else [])]
        for number, opened, split, state, why in files.values_list(
            "number", "opened_turn", "split_turn", "state", "refusal"
        )
    ]
    return render_part("finders/files.html", {"files": _compact_json(rows)})


def _compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _render_answer(run: Run) -> str:
    found = results.answer_of(run)
    shown = sorted(found[:ANSWERS_ON_THE_PAGE], key=lambda statement: statement.number)
    # The rest are not quoted, but playback still counts them and stars their files.
    rest = found.exclude(pk__in=[statement.pk for statement in shown]).order_by()
    places = rest.values_list("judged_turn", "file__number").annotate(Count("pk"))
    unlisted = list(places) if len(shown) == ANSWERS_ON_THE_PAGE else []
    more = sum(count for _, _, count in unlisted)
    return render_part(
        "finders/found.html", {"run": run, "statements": shown, "more": more, "unlisted": _compact_json(unlisted)}
    )
