"""What a thinker's run found, what it refused, and what it left."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet

from agents.runs.models import Run
from agents.runs.objects import summary_of
from agents.runs.records import MoveRecord
from agents.runs.unjudged import left_unjudged
from agents.thinkers.models import RunArtifact


@dataclass(frozen=True)
class Tally:
    """How much a run did and left: the runs of its tools, and the artifacts of the answer's type."""

    moves: int
    untried: int
    refusals: list[MoveRecord]
    judged: int
    unjudged: int
    found: int


def candidates_of(run: Run) -> QuerySet[RunArtifact]:
    """Returns the artifacts that could be in the answer, likeliest first."""
    return run.artifacts.filter(noun=run.kind.answer_type.noun).order_by("-probability", "number")


def answer_of(run: Run) -> QuerySet[RunArtifact]:
    return candidates_of(run).filter(probability__gte=run.threshold)


def tally_of(run: Run) -> Tally:
    moves = [move for moves in run.turns.filter(done=True).values_list("record__moves", flat=True) for move in moves]
    counts = candidates_of(run).aggregate(all=Count("pk"), judged=Count("probability"))
    refusals = [move for move in moves if move["refusal"]]
    kept = dict(run.artifacts.order_by().values_list("noun").annotate(Count("pk")))
    untried = sum(kept.get(takes, 0) for _, takes in (run.thinker or {})["tools"]) - len(moves)
    return Tally(
        len(moves), untried, refusals, counts["judged"], counts["all"] - counts["judged"], answer_of(run).count()
    )


def paths_to(run: Run, artifacts: list[RunArtifact]) -> dict[str, list[str]]:
    """Returns, by each artifact's name, the labels of those that led to it, from the run's first value on."""
    parents = run.artifacts.filter(name__in=run.artifacts.values("parent"))
    above = {
        name: (parent, label or line)
        for name, parent, label, line in parents.values_list("name", "parent", "label", "line")
    }
    paths: dict[str, list[str]] = {}
    for artifact in artifacts:
        name, paths[artifact.name] = artifact.parent, []
        while name:
            name, label = above[name]
            paths[artifact.name].append(label)
        paths[artifact.name].reverse()
    return paths


def run_object(run: Run) -> dict[str, Any]:
    """Returns the run as the API and `meshsite run --json` give it."""
    stored, tally = run.thinker or {}, tally_of(run)
    return summary_of(run) | {
        "thinker": stored["slug"],
        "thinker_name": stored["name"],
        "input": run.input,
        "moves": tally.moves,
        "untried": tally.untried,
        "judged": tally.judged,
        "unjudged": tally.unjudged,
        "refusals": [{"tool": one["tool"], "input": one["label"], "reason": one["refusal"]} for one in tally.refusals],
        "not_judged": [{"text": one.text, "reason": why} for one, why in left_unjudged(run, candidates_of(run))],
        "answer": [
            {
                "id": one.name,
                "text": one.text,
                "value": one.fields,
                "probability": one.probability,
                "conditions": one.conditions,
                "parent": one.parent or None,
            }
            for one in answer_of(run)
        ],
    }
