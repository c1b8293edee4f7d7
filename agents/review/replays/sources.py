"""Where a replay may go: the agent's current route, or any source whose settings are saved."""

import hashlib
from copy import copy

from agents.models import Agent
from decisions.catalog import SOURCE_LABELS, Source
from decisions.database import in_db_thread
from decisions.errors import ModelLoading, NoRoute
from decisions.models import BuiltinServer, DecisionSettings
from decisions.routing import Route, builtin_status, explicit_route, resolve_route

CURRENT = "current"


def saved_sources() -> dict[str, str]:
    role = DecisionSettings.load()
    saved = {
        Source.BUILTIN: True,
        Source.TYPESAFE: role.sealed_typesafe_key,
        Source.OPENROUTER: role.sealed_openrouter_key,
        Source.SELF_HOSTED: role.self_hosted_url,
    }
    in_use = role.source if role.enabled else None
    return {source.value: SOURCE_LABELS[source] for source, is_saved in saved.items() if is_saved and source != in_use}


async def route_to(source: str, agent: Agent) -> Route:
    """Raises NoRoute or CallFailed. No setting changes: the source is tried on a copy."""
    role = await DecisionSettings.aload()
    if source == CURRENT:
        return (await resolve_route(agent.asker, role)).patient()
    trial = copy(role)
    trial.source = source
    try:
        return (await explicit_route(trial)).patient()
    except ModelLoading:
        if not role.uses_builtin and (await in_db_thread(builtin_status)()).state == BuiltinServer.State.OFF:
            raise NoRoute("The built-in model has not been fetched. Run `meshsite modelserver --prepare`.") from None
        raise


def destination_of(route: Route) -> str:
    """The built-in model may come back on another port and is still the same place."""
    place = f"{route.provider} {route.payer} {route.model} {'' if route.builtin else route.url}"
    return hashlib.sha256(place.encode()).hexdigest()
