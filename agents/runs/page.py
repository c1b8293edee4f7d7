"""
Renders a run's live page and its updates.

The page is made of parts, and each replaces the element with its id. So a part that arrives twice still shows once,
and a reload, a reconnection and a live update use the same code.

Every turn has a step, which is its line in the list. A turn's panels are far larger, so only those of the newest turns
are sent with the steps. The page fetches the others when it is about to show them.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import JSONObject
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from agents.access import agent_for
from agents.live import Feed, Visitor
from agents.runs.curve import curve_of
from agents.runs.models import Run, Turn
from agents.runs.panels import panels_context
from agents.runs.records import TurnRecord
from agents.runs.viewers import audience_of
from agents.thinker.thinker import FINISH

# Panels are sent unasked for this many of the newest turns, as long as they fit in this many bytes.
TURNS_SENT = 2
PANEL_BYTES_SENT = 100_000

# People who open the page together wait for one rendering of each turn, and then find it in the cache.
_one_turn_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Step:
    """A turn in a few words, with the run's totals at that turn. Panels older than `revision` are out of date."""

    turn_id: int
    number: int
    revision: int
    done: bool
    verb: str
    subject: str
    found: int
    totals: dict[str, Any]


class RunFeed(Feed[Run, bool]):
    """The page's live updates. They differ only for holders of an audience link, who get no links to the ledger."""

    def row_id(self, url_arguments: Mapping[str, Any]) -> int:
        secret = url_arguments.get("secret")
        return audience_of(secret).run.pk if secret else int(url_arguments["run_id"])

    def read(self, row_id: int) -> Run:
        return get_object_or_404(Run.objects.select_related("agent"), pk=row_id)

    def admit(self, row: Run, visitor: Visitor) -> bool:
        if visitor.secret:
            audience_of(visitor.secret)
        else:
            agent_for(visitor.person(), row.agent.slug)
        return bool(visitor.secret)

    def render(self, row: Run, since: int, variant: bool) -> str:
        # An unfinished turn also changes with the run's status.
        steps = steps_of(row, row.turns.filter(Q(revision__gt=since) | Q(done=False), revision__lte=row.revision))
        parts = _render_steps(steps), _newest_panels(steps, audience=variant), row.kind.page_parts(since)
        curve = _render_curve(row) if row.curve and any(step.done for step in steps) else ""
        return "".join(html for part in parts for html in part.values()) + curve


class RunAccessFeed(RunFeed):
    """Sends nothing. A run's other pages listen to it so that they empty when the viewer's access ends."""

    def render(self, row: Run, since: int, variant: bool) -> str:
        return ""


def page_context(run: Run, *, audience: bool) -> dict[str, Any]:
    """Returns the whole page's parts. Every turn that the budget allows has its places from the start."""
    steps = steps_of(run, run.turns.all())
    lines, panels = _render_steps(steps), _newest_panels(steps, audience=audience)
    places = [(number, lines.get(number), panels.get(number)) for number in range(1, run.turn_budget + 1)]
    return {"places": places, "curve": _render_curve(run), **run.kind.page_parts(None)}


def render_part(template: str, context: dict[str, Any]) -> str:
    """Renders a template without its indentation, which would be a third of what is sent."""
    lines = render_to_string(template, context).splitlines()
    return mark_safe("\n".join(filter(None, map(str.strip, lines))))


def step_of(turn: Turn) -> Step:
    run, record = turn.run, turn.record
    verb, subject = _in_words(run, record) if turn.done else (_unfinished_verb(run), "")
    revision = turn.revision if turn.done else run.revision
    return Step(turn.pk, turn.number, revision, turn.done, verb, subject, record["accepted"], record["totals"])


def steps_of(run: Run, turns: QuerySet[Turn]) -> list[Step]:
    """Returns the turns' steps. It reads only the part of each record that a step needs."""
    keys = ("move", "moves", "new_statements", "accepted", "totals")
    part = JSONObject(**{key: F(f"record__{key}") for key in keys})
    rows = turns.values("id", "number", "revision", "done", part=part)
    return [step_of(Turn(run=run, record=row.pop("part"), **row)) for row in map(dict, rows)]


def render_panels(step: Step, *, audience: bool) -> str:
    with _one_turn_at_a_time:
        return _render_panels(step.turn_id, step.revision, audience)


def _in_words(run: Run, record: TurnRecord) -> tuple[str, str]:
    move, moves = record["move"], record["moves"]
    if move == FINISH:
        return "Finish", ""
    # A move's name begins with its verb, as in read_document.
    verb = move.partition("_")[0].capitalize()
    if not moves:
        return verb, run.kind.answer_type.count(record["new_statements"])
    return "Refused" if len(moves) == 1 and moves[0]["refusal"] else verb, run.kind.name_inputs(moves)


def _unfinished_verb(run: Run) -> str:
    verbs: dict[str, str] = {Run.Status.RUNNING: "Asking", Run.Status.QUEUED: "Waiting"}
    return verbs.get(run.status, run.status.capitalize())


def _render_curve(run: Run) -> str:
    return render_part("runs/curve.html", {"curve": curve_of(run)})


def _render_steps(steps: list[Step]) -> dict[int, str]:
    return {step.number: render_part("runs/step.html", {"step": step}) for step in steps}


def _newest_panels(steps: list[Step], *, audience: bool) -> dict[int, str]:
    panels, room = {}, PANEL_BYTES_SENT
    for step in reversed(steps[-TURNS_SENT:]):
        html = render_panels(step, audience=audience)
        if (room := room - len(html.encode())) < 0:
            break
        panels[step.number] = html
    return panels


@lru_cache(maxsize=128)
def _render_panels(turn_id: int, revision: int, audience: bool) -> str:
    """Returns "" if the turn has changed since that revision, or is gone. Its pages are about to hear of that."""
    turn = Turn.objects.select_related("run").filter(pk=turn_id, revision__lte=revision).first()
    if turn is None:
        return ""
    return render_part("runs/turn.html", panels_context(turn) | {"revision": revision, "audience": audience})
