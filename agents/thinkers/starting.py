"""Starts thinkers' runs. Views, the API and the command all come through here."""

from django.contrib.auth.models import User
from django.db import transaction

from agents.authoring.values import AuthoredValue
from agents.authoring.words import one_line
from agents.models import Agent
from agents.runs.models import Run
from agents.thinker.artifacts import Artifact
from agents.thinker.goal import floor_for
from agents.thinkers.models import KnownThinker, RunArtifact
from agents.thinkers.registry import Loaded, installed
from agents.thinkers.teaching import lesson_of


def start_run(*, agent: Agent, slug: str, text: str, started_by: User | None, wait: bool = False) -> Run:
    """Hands a run of an installed thinker to a worker. Raises Refused for its input, and ThinkerError for its code."""
    loaded = installed(slug)
    # Before the transaction, since it is the author's code and may take a while.
    first = loaded.thinker.compiled.start_from(text)
    with transaction.atomic():
        run = create_run(agent=agent, loaded=loaded, text=text, first=first, started_by=started_by, wait=wait)
        run.job.enqueue()
    return run


@transaction.atomic
def create_run(
    *, agent: Agent, loaded: Loaded, text: str, first: AuthoredValue, started_by: User | None = None, wait: bool = False
) -> Run:
    """
    Saves a run with its `first` value, and with its own copy of all that pages need to know of the thinker. It may be
    told to `wait` out rate limits.
    """
    known, goal = _remember(loaded), loaded.thinker.compiled.goal_for(text)
    run = Run.objects.create(
        agent=agent,
        started_by=started_by,
        kind_name="thinker",
        thinker={"id": known.pk, "slug": known.slug, "name": known.name, "wording": known.wording, **known.shape},
        input=text,
        source_file=loaded.file,
        objective=goal.objective,
        conditions=list(goal.conditions),
        topic=goal.topic,
        threshold=known.threshold,
        floor=floor_for(known.threshold),
        finish_threshold=goal.finish_threshold,
        turn_budget=goal.turn_budget,
        stop_at_first=goal.stop_at_first,
        lesson=lesson_of(known),
        pdf=False,
        wait_for_rate_limit=wait,
    )
    RunArtifact.of(Artifact(1, first), run=run, turn=0).save()
    return run


def _remember(loaded: Loaded) -> KnownThinker:
    """Brings the thinker's row up to date with its code. A threshold set in Review lasts while that asks the same."""
    thinker = loaded.thinker
    now = {
        "name": one_line(loaded.name),
        "objective": one_line(thinker.objective),
        "conditions": [one_line(condition) for condition in thinker.conditions],
        "shape": thinker.compiled.shape,
        "declared_threshold": thinker.threshold,
    }
    known, _ = KnownThinker.objects.select_for_update().get_or_create(
        slug=loaded.slug, defaults=now | {"threshold": thinker.threshold}
    )
    latest = KnownThinker(pk=known.pk, slug=known.slug, **now)
    asks_the_same = (latest.wording, latest.declared_threshold) == (known.wording, known.declared_threshold)
    latest.threshold = known.threshold if asks_the_same else thinker.threshold
    latest.save()
    return latest
