"""Describes each agent's route for the pages and the API, without its key."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from asgiref.sync import async_to_sync
from django.db import connection

from agents.models import Agent
from decisions.errors import DecisionError
from decisions.models import DecisionSettings
from decisions.providers.listing import listed_models
from decisions.routing import NOBODY, route_for
from decisions.secrets import unseal
from decisions.sources import Source

T = TypeVar("T")


@dataclass(frozen=True)
class EffectiveRoute:
    """Where an agent's calls would go now. `problem` says why they would get no answer."""

    kind: Literal["native", "text", "none"]
    source: Source | None = None
    provider: str | None = None
    model: str | None = None
    payer: str | None = None
    problem: str | None = None


def wait_for(work: Callable[[], Awaitable[T]]) -> T:
    """Runs async work from a view. It gives back the database connection first, since a provider can be slow."""

    async def wait() -> T:
        return await work()

    connection.close()
    return async_to_sync(wait)()


def routes_of(agents: Iterable[Agent], settings: DecisionSettings) -> list[tuple[Agent, EffectiveRoute]]:
    """Pairs each agent with its route. Only Automatic and text classifiers differ from one agent to the next."""
    agents = list(agents)
    if agents and settings.enabled and settings.source != Source.AUTOMATIC:
        shared = route_of(agents[0], settings)
        return [(agent, shared) for agent in agents]
    routes = wait_for(lambda: asyncio.gather(*(_describe(agent, settings) for agent in agents)))
    return list(zip(agents, routes, strict=True))


def route_of(agent: Agent, settings: DecisionSettings) -> EffectiveRoute:
    return wait_for(lambda: _describe(agent, settings))


def known_not_to_serve(model: str) -> list[Agent]:
    """Returns the active agents whose provider lists its models, and not this one."""
    agents = list(Agent.objects.filter(archived=False).exclude(provider_url=""))
    lacking = wait_for(lambda: asyncio.gather(*(_lacks(agent, model) for agent in agents)))
    return [agent for agent, lacks in zip(agents, lacking, strict=True) if lacks]


async def _describe(agent: Agent, settings: DecisionSettings) -> EffectiveRoute:
    try:
        route = await route_for(agent.asker, role=settings)
    except DecisionError as error:
        return replace(_intended(settings), problem=str(error))
    found = EffectiveRoute("native" if route.native else "text", route.source, route.provider, route.model, route.payer)
    if not route.native and settings.text_model and await _lacks(agent, settings.text_model):
        return replace(found, problem=f"{agent.name}'s provider does not list the text classification model.")
    return found


def _intended(settings: DecisionSettings) -> EffectiveRoute:
    """Describes a route that could not be found, as far as the settings alone tell."""
    source = Source(settings.source)
    if not settings.enabled or source is Source.AUTOMATIC:
        return EffectiveRoute("none")
    if source is Source.BUILTIN:
        return EffectiveRoute("native", source, source.entry.provider, source.entry.default_model, NOBODY)
    return EffectiveRoute("native", source, source.entry.provider)


async def _lacks(agent: Agent, model: str) -> bool:
    """Whether the agent's provider lists its models and this is not among them."""
    try:
        listing = await listed_models(agent.provider_url, unseal(agent.sealed_provider_key))
    except DecisionError:
        return False
    # Ollama adds a tag to a name, OpenRouter takes variants that it does not list, and Gemini lists with a prefix.
    spellings = {model, f"{model}:latest", model.partition(":")[0], f"models/{model}"}
    return bool(listing.other_models or listing.decision_models) and spellings.isdisjoint(listing.other_models)
