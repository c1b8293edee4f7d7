"""Where a replay may go: the agent's current route, a source whose settings are saved, or a lesson, as "lesson-7"."""

import re
from copy import copy

from agents.models import Agent
from decisions.database import in_db_thread
from decisions.errors import ModelLoading, NoRoute
from decisions.models import BuiltinServer, DecisionSettings
from decisions.routing import Route, builtin_status, explicit_route, route_for
from decisions.sources import HOSTED_SOURCES, SOURCE_LABELS, Source

CURRENT = "current"


def lesson_id(source: str) -> int | None:
    match = re.fullmatch(r"lesson-([0-9]{1,18})", source)
    return int(match[1]) if match else None


def is_open_to_operators(source: str) -> bool:
    """A lesson is tried on the built-in model, to which an operator can already send text by teaching it."""
    return source == CURRENT or lesson_id(source) is not None


def saved_sources() -> dict[str, str]:
    """Returns the label of each source that is set up but not in use, by its name."""
    settings = DecisionSettings.load()
    saved = {
        Source.BUILTIN: True,
        **{source: getattr(settings, source.key_setting) for source in HOSTED_SOURCES},
        Source.SELF_HOSTED: settings.self_hosted_url,
    }
    in_use = settings.source if settings.enabled else None
    return {source.value: SOURCE_LABELS[source] for source, is_saved in saved.items() if is_saved and source != in_use}


async def route_to(source: str, agent: Agent) -> Route:
    """Returns the route to a source, and changes no setting. Raises NoRoute or CallFailed."""
    settings = await DecisionSettings.aload()
    if source == CURRENT:
        return await route_for(agent.asker, role=settings, patient=True)
    trial = copy(settings)
    trial.source = source if lesson_id(source) is None else Source.BUILTIN
    try:
        return (await explicit_route(trial)).patient()
    except ModelLoading:
        if not settings.uses_builtin and (await in_db_thread(builtin_status)()).state == BuiltinServer.State.OFF:
            raise NoRoute("The built-in model has not been fetched. Run `meshsite modelserver --prepare`.") from None
        raise
