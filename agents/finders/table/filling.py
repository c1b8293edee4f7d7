"""Stores the model's picks and the cells that they fill, for a run's turns and for rows that people bring in later."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from asgiref.sync import async_to_sync
from django.db import connection, transaction

from agents.finders import kept
from agents.finders.artifacts import Statement, in_context
from agents.finders.models import Run, RunDocument, RunStatement
from agents.finders.table.candidates import Context
from agents.finders.table.columns import Column, ColumnKind, columns_from
from agents.finders.table.picks import THRESHOLD, Pick, picks_for, settle
from agents.finders.table.places import place_of
from agents.finders.table.spans import Span
from agents.thinker.artifacts import AnyArtifact, Artifact
from agents.thinker.asks import Ask, FollowUp, pack, passes_over
from decisions.askers import Asker, Cause
from decisions.door import Decision, decide
from decisions.maintenance import remove_bodies_of
from decisions.models import Verdict
from decisions.questions import Answer, Answers
from decisions.routing import Route, route_for


def picks_about(artifact: AnyArtifact, columns: Sequence[Column]) -> list[Pick]:
    statement: Statement = artifact.value
    return picks_for(
        artifact.id, Context(statement.slice, statement.lead_in, statement.before, statement.after), columns
    )


def follow_ups(found: Sequence[AnyArtifact], columns: Sequence[Column]) -> list[FollowUp]:
    """Returns one question for each cell of these statements that has candidates."""
    return [
        FollowUp(artifact, pick.column.name, _ask(pick), THRESHOLD)
        for artifact in found
        for pick in picks_about(artifact, columns)
    ]


def save_cells(
    run: Run, found: Collection[AnyArtifact], answers: Answers, call_of: Mapping[str, int], *, reused: bool = False
) -> None:
    """
    Saves each statement's picks and cells, and the picks' verdicts unless they are `reused` from an earlier run. A
    statement that has its cells keeps them.
    """
    columns, artifacts = columns_from(run.columns), {artifact.number: artifact for artifact in found}
    if not columns:
        return
    text_of = lru_cache(1)(lambda file: RunDocument.objects.values_list("text", flat=True).get(pk=file))
    for statement in run.statements.filter(number__in=artifacts, cells__isnull=True):
        # A pick that was refused, or that the model had no room for, leaves its cell blank.
        asked = (pick for pick in picks_about(artifacts[statement.number], columns) if pick.name in answers)
        picks = [pick for pick in asked if not answers[pick.name].refused]
        statement.cells = rows_from(picks, answers, text_of(statement.file_id))
        statement.picks = [_record(pick, answers[pick.name], call_of[pick.name], reused) for pick in picks]
        statement.save(update_fields=["cells", "picks"])
        if reused:
            continue
        used = {pick.name for row in settle(picks, answers) for pick, _ in row.values()}
        Verdict.objects.bulk_create(
            _verdict(pick, answers[pick.name], call_of[pick.name], used=pick.name in used) for pick in picks
        )


def pick_digests(artifact: AnyArtifact, columns: Sequence[Column], model: str) -> dict[str, str]:
    """Returns the digest under which each of a statement's picks is kept, by its name."""
    unnumbered = Artifact(0, artifact.value)
    return {
        artifact.id + pick.name.removeprefix(unnumbered.id): kept.digest_of(_ask(pick), model)
        for pick in picks_about(unnumbered, columns)
    }


def keep_picks(run: Run, found: Sequence[AnyArtifact], call_of: Mapping[str, int], model: str) -> None:
    """Notes which call made each of these statements' picks, for later runs to reuse."""
    columns = columns_from(run.columns)
    kept.keep(
        kept.note(run, artifact.number, name, digest, call_of[name])
        for artifact in {one.number: one for one in found if columns}.values()
        for name, digest in pick_digests(artifact, columns, model).items()
        if name in call_of
    )


def reuse_cells(run: Run, known: Sequence[tuple[AnyArtifact, Mapping[str, kept.Recalled]]]) -> None:
    """Fills statements' cells from earlier calls, given the one behind each of their picks."""
    sources = {name: source for _, by_name in known for name, source in by_name.items()}
    answers = {name: source.answers[source.name] for name, source in sources.items()}
    call_of = {name: source.call_id for name, source in sources.items()}
    save_cells(run, [artifact for artifact, _ in known], answers, call_of, reused=True)
    kept.keep(source.note(run, one.number, name) for one, by_name in known for name, source in by_name.items())


def rows_from(picks: Sequence[Pick], answers: Answers, text: str) -> list[dict[str, dict[str, Any]]]:
    """Returns one statement's rows as they are stored: each filled cell by its column's key, placed in `text`."""
    rows = settle(picks, answers)
    return [{key: cell for key, filled in row.items() if (cell := _cell(*filled, text))} for row in rows]


def fill(run: Run, statements: Sequence[RunStatement]) -> None:
    """
    Asks for the cells of statements that the run itself did not accept, one statement after another, and adds the
    calls to its totals. Raises DecisionError, keeping what was filled by then.
    """
    asker, kind = run.agent.asker, run.kind
    for statement in statements:
        artifact, still_there = artifact_of(statement), RunStatement.objects.filter(pk=statement.pk)
        picks = picks_about(artifact, columns_from(run.columns))
        route = route_of(asker) if picks else None
        model = kept.model_of(route) if route else ""
        # The model may take a while, and the pool has few connections.
        connection.close()
        try:
            decisions = ask_picks(picks, asker, route, purpose=kind.purpose, cause=run.cause) if route else []
        finally:
            # Its run or its file may have been deleted meanwhile.
            if not still_there.exists():
                remove_bodies_of(run.cause.kind, [run.pk])
        with transaction.atomic():
            if (locked := Run.objects.select_for_update().filter(pk=run.pk).first()) is None or not still_there:
                return
            answers = {name: answer for decision in decisions for name, answer in decision.answers.items()}
            call_of = {name: decision.call.pk for decision in decisions for name in decision.answers}
            with locked.changing():
                save_cells(locked, [artifact], answers, call_of)
                keep_picks(locked, [artifact], call_of, model)
                for decision in decisions:
                    locked.add_usage(decision.call)


def artifact_of(statement: RunStatement) -> AnyArtifact:
    """Returns a stored statement as its run saw it, with its lead-in and its neighbours."""
    others = RunStatement.objects.filter(file=statement.file_id)
    earlier = others.filter(number__lt=statement.number)
    lead_in = earlier.filter(plain__startswith=statement.heading).last() if statement.heading else None
    near = others.filter(number__range=(statement.number - 1, statement.number + 1))
    around = sorted({*near, *filter(None, [lead_in])}, key=lambda one: one.number)
    return Artifact(statement.number, in_context(one.slice for one in around)[around.index(statement)])


def route_of(asker: Asker) -> Route:
    return async_to_sync(route_for)(asker, native_for="A finder", patient=True)


@async_to_sync
async def ask_picks(picks: Sequence[Pick], asker: Asker, route: Route, *, purpose: str, cause: Cause) -> list[Decision]:
    """Asks outside a run's turns."""
    return [
        await decide(asker, purpose=purpose, state=ask.state, questions=ask.questions, cause=cause, route=route)
        for ask in pack(map(_ask, picks), shared=Ask(), limits=route.limits)
        if ask.questions
    ]


def _ask(pick: Pick) -> Ask:
    return Ask(pick.state, {pick.name: pick.question}, passes=passes_over(pick.passage, pick.question))


def _cell(pick: Pick, span: Span, text: str) -> dict[str, Any] | None:
    """A fixed choice is no slice, and points at its statement. Words that cannot be found again leave a blank."""
    if pick.column.kind == ColumnKind.CHOICE:
        return {"text": span.text, "plain": span.text, "start": pick.source.start, "end": pick.source.end}
    if (place := place_of(span, pick.source, text)) is None:
        return None
    return {"text": text[place[0] : place[1]], "plain": span.text, "start": place[0], "end": place[1]}


def _record(pick: Pick, answer: Answer, call_id: int, reused: bool) -> dict[str, Any]:
    return {
        "question": pick.name,
        "column": pick.column.key,
        "options": list(pick.options.values()),
        "probabilities": [answer.probabilities[name] for name in pick.options],
        "choice": pick.options.get(answer.choice or ""),
        "threshold": THRESHOLD,
        "call": call_id,
        "reused": reused,
    }


def _verdict(pick: Pick, answer: Answer, call_id: int, *, used: bool) -> Verdict:
    return Verdict(
        call_id=call_id,
        question=pick.name,
        choice=answer.choice or "",
        probability=answer.probability,
        threshold=THRESHOLD,
        accepted=answer.reaches(THRESHOLD),
        followed="filled the cell" if used else "left the cell blank",
    )
