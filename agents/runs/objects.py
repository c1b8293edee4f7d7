"""What the API and the commands give of every run, whatever its kind."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from ninja import Schema
from pydantic import Field

from agents.runs.models import Run


class UsageOut(Schema):
    model: str | None
    seconds: float
    input_tokens: int | None
    passes: int | None
    cost: float | None


class RunSummary(Schema):
    id: int
    kind: Literal["finder", "thinker"]
    status: Literal["queued", "running", "finished", "failed", "cancelled"]
    ended_by: Literal["finish", "exhausted", "budget", "dried_up", "found", "cancelled", "error"] | None
    error: str | None
    agent: str
    objective: str
    conditions: list[str] = Field(description="As asked. The answer gives their probabilities in this order.")
    threshold: float
    turns: int
    wait_for_rate_limit: bool
    waiting_until: str | None = Field(description="While it waits out a rate limit, the time at which it goes on.")
    usage: UsageOut


class ListedRun(RunSummary):
    name: str | None = Field(description="Its finder's or thinker's name when it began.")
    created_at: datetime


class RunQuery(Schema):
    limit: int = Field(50, ge=1, le=200)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The `next_cursor` of the page before.")


class RunPage(Schema):
    items: list[ListedRun]
    next_cursor: str | None


def page_of(runs: QuerySet[Run], query: RunQuery) -> dict[str, Any]:
    older = runs.filter(pk__lt=int(query.cursor)) if query.cursor else runs
    fetched = list(older.order_by("-pk")[: query.limit + 1])
    page = fetched[: query.limit]
    return {
        "items": [summary_of(run) | {"name": run.kind.name or None, "created_at": run.created_at} for run in page],
        "next_cursor": str(page[-1].pk) if len(fetched) > len(page) else None,
    }


def summary_of(run: Run) -> dict[str, Any]:
    return {
        "id": run.pk,
        "kind": run.kind_name,
        "status": run.status,
        "ended_by": run.ended_by or None,
        "error": run.error or None,
        "agent": run.agent.slug,
        "objective": run.objective,
        "conditions": list(run.goal.asked_conditions),
        "threshold": run.threshold,
        "turns": run.turn_count,
        "wait_for_rate_limit": run.wait_for_rate_limit,
        "waiting_until": run.waiting_until and run.waiting_until.isoformat(),
        "usage": {
            "model": run.served_model or None,
            "seconds": round(run.seconds, 2),
            "input_tokens": run.input_tokens,
            "passes": run.passes if run.builtin else None,
            "cost": None if run.cost is None else float(run.cost),
        },
    }
