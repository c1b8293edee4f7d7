"""Describes each agent's route for the pages and the API, without its key."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from agents.models import Agent
from decisions.database import wait_for
from decisions.errors import DecisionError
from decisions.models import DecisionSettings
from decisions.providers.listing import listed_models
from decisions.routing import NOBODY, Route, route_for
from decisions.secrets import unseal
from decisions.sources import HOSTED_SOURCES, Source
from decisions.spending import cap_applies_to, cap_objection, most_it_can_cost


@dataclass(frozen=True)
class EffectiveRoute:
    """
    Where an agent's calls would go now. `problem` says why they would get no answer. `cap_applies` is false for a
    model on the operator's own hardware, which no spend cap limits.
    """

    kind: Literal["native", "text", "none"]
    source: Source | None = None
    provider: str | None = None
    model: str | None = None
    payer: str | None = None
    problem: str | None = None
    cap_applies: bool = True
    context_tokens: int | None = None
    price: float | None = None  # Dollars per million input tokens.


def routes_of(agents: Iterable[Agent], settings: DecisionSettings) -> list[tuple[Agent, EffectiveRoute]]:
    """Pairs each agent with its route. Only Automatic and text classifiers differ from one agent to the next."""
    agents = list(agents)
    if agents and settings.enabled and settings.source != Source.AUTOMATIC:
        found = [wait_for(lambda: _find(agents[0], settings))] * len(agents)
    else:
        found = wait_for(lambda: asyncio.gather(*(_find(agent, settings) for agent in agents)))
    return [(agent, _describe(agent, *pair, settings)) for agent, pair in zip(agents, found, strict=True)]


def route_of(agent: Agent, settings: DecisionSettings) -> EffectiveRoute:
    return routes_of([agent], settings)[0][1]


def known_not_to_serve(model: str) -> list[Agent]:
    """Returns the active agents whose provider lists its models, and not this one."""
    agents = list(Agent.objects.filter(archived=False).exclude(provider_url=""))
    asks = (_lacks(agent.provider_url, agent.sealed_provider_key, model) for agent in agents)
    return [agent for agent, lacks in zip(agents, wait_for(lambda: asyncio.gather(*asks)), strict=True) if lacks]


async def _find(agent: Agent, settings: DecisionSettings) -> tuple[Route | None, str | None]:
    """Returns the agent's route if it has one, and what is wrong with it or stands in its way."""
    try:
        route = await route_for(agent.asker, role=settings)
    except DecisionError as error:
        return None, str(error)
    if not route.native and await _lacks(agent.provider_url, agent.sealed_provider_key, route.model):
        return route, f"{agent.name}'s provider does not list the text classification model."
    if route.source is Source.SELF_HOSTED and await _lacks(
        f"{settings.self_hosted_url}/v1", settings.sealed_self_hosted_key, route.model, deciding=True
    ):
        return route, "The self-hosted endpoint does not list this model. Check its name, or leave it blank."
    return route, None


def _describe(agent: Agent, route: Route | None, problem: str | None, settings: DecisionSettings) -> EffectiveRoute:
    if route is None:
        return replace(_intended(settings), problem=problem)
    if not problem and (objection := cap_objection(agent.asker, route, most_it_can_cost(route, b""))):
        problem = f"Every call is refused. {objection}"
    kind: Literal["native", "text"] = "native" if route.native else "text"
    terms = cap_applies_to(route), route.limits.context_tokens, None if route.price is None else float(route.price)
    return EffectiveRoute(kind, route.source, route.provider, route.model, route.payer, problem, *terms)


def _intended(settings: DecisionSettings) -> EffectiveRoute:
    """Describes a route that could not be found, as far as the settings alone tell."""
    source = Source(settings.source)
    if not settings.enabled or source is Source.AUTOMATIC:
        return EffectiveRoute("none")
    paid = source in HOSTED_SOURCES or (source is Source.SELF_HOSTED and bool(settings.self_hosted_price))
    route = EffectiveRoute("native", source, source.entry.provider, cap_applies=paid)
    return replace(route, model=source.entry.default_model, payer=NOBODY) if source is Source.BUILTIN else route


async def _lacks(base_url: str, sealed_key: str, model: str, *, deciding: bool = False) -> bool:
    """Whether a provider lists its models and this is not among them. Decision models count only if `deciding`."""
    if base_url.endswith("/openai/v1"):  # Azure is asked by a deployment's name, and does not list those.
        return False
    try:
        listing = await listed_models(base_url, unseal(sealed_key))
    except DecisionError:
        return False
    listed = listing.other_models + listing.decision_models
    # Ollama adds a tag to a name, OpenRouter takes variants that it does not list, and Gemini lists with a prefix.
    spellings = {model, f"{model}:latest", model.partition(":")[0], f"models/{model}"}
    return bool(listed) and spellings.isdisjoint(listed if deciding else listing.other_models)
