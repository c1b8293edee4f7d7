"""Works out an agent's route: which server answers its questions, with which model, and who pays."""

import asyncio
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error

from decisions.askers import Asker
from decisions.database import in_db_thread
from decisions.errors import CallFailed, ErrorKind, ModelLoading, NoRoute
from decisions.limits import (
    DEADLINE_SECONDS,
    PATIENT_DEADLINE_SECONDS,
    TEXT_DEADLINE_SECONDS,
    TEXT_LIMITS,
    Limits,
    passes_within,
)
from decisions.models import BuiltinServer, DecisionSettings
from decisions.openrouter import terms_on_openrouter
from decisions.providers.dialects import OTHER, Dialect, dialect_for
from decisions.providers.listing import listed_models
from decisions.providers.network import is_local
from decisions.providers.wires import CLASSIFIER, SYSTEM_ONE, Wire
from decisions.secrets import builtin_key, unseal
from decisions.servers import Server, server_of
from decisions.sources import FREE, HOSTED_SOURCES, Source

TURNED_OFF_BECAUSE = "Meshsite was started with MESHSITE_MODEL=off."
NOBODY = "Nobody: it is free"
MODEL_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Route:
    """Where a call is sent, and on what terms."""

    source: Source | None  # None for a text classifier: an ordinary chat model, prompted to pick an option.
    provider: str
    payer: str
    model: str
    url: str
    key: str = field(repr=False)
    declared_limits: Limits
    price: Decimal | None  # Dollars per million input tokens.
    local: bool = False  # The model runs on the operator's own hardware.
    deadline: float = DEADLINE_SECONDS
    logprobs: bool = False
    # On the built-in model, `DecisionSettings.lessons` as it was when the route was found.
    lessons: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    dialect: Dialect = field(default=OTHER, repr=False)  # How a text classifier's requests must be written.
    native_wire: Wire = field(default=SYSTEM_ONE, repr=False)
    # What this server needs in each request, beyond the format's own fields.
    extra_fields: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def wire(self) -> Wire:
        """The format in which calls are sent."""
        return self.native_wire if self.source else CLASSIFIER

    @property
    def native(self) -> bool:
        """Whether a decision model answers, and not a text classifier."""
        return self.source is not None

    @property
    def builtin(self) -> bool:
        return self.source is Source.BUILTIN

    @property
    def limits(self) -> Limits:
        """The declared limits and, on the built-in model, the number of passes that fit the deadline."""
        if not self.builtin:
            return self.declared_limits
        return replace(self.declared_limits, passes=passes_within(self.deadline))

    def patient(self) -> "Route":
        """Returns this route with the long deadline if its model is local. For work in the background."""
        return replace(self, deadline=max(self.deadline, PATIENT_DEADLINE_SECONDS)) if self.local else self

    def within(self, seconds: float) -> "Route":
        """Returns this route with a deadline of at most `seconds`."""
        return replace(self, deadline=min(self.deadline, seconds))


def destination_of(route: Route) -> str:
    """Returns a digest of where a route leads, to notice a change. The built-in model's port is no part of it."""
    place = f"{route.provider} {route.payer} {route.model} {'' if route.builtin else route.url}"
    return hashlib.sha256(place.encode()).hexdigest()


async def route_for(
    asker: Asker,
    *,
    role: DecisionSettings | None = None,
    native_for: str = "",
    patient: bool = False,
    wait: bool = False,
) -> Route:
    """
    Returns the route that answers for an agent: its decision model, else its text classifier.

    `role` stands in for the saved settings. `native_for` names work that a text classifier cannot do, such as
    "A finder", for the error. `patient` asks for the long deadline on a local model. While the built-in model is
    loading this raises ModelLoading, unless told to `wait`.

    Raises NoRoute for what an operator must set up, and CallFailed when the chosen source cannot be reached.
    """
    while True:
        chosen = role or await DecisionSettings.aload()
        try:
            route = await _native_route(asker, chosen) or text_route(asker, chosen)
            break
        except ModelLoading:
            if not wait:
                raise
            await asyncio.sleep(MODEL_POLL_SECONDS)
    if native_for and not route.native:
        raise NoRoute(
            f"{native_for} needs a decision model, and {asker.name} has only a text classifier. "
            "Choose a source under Settings, Models."
        )
    return route.patient() if patient else route


async def route_if_reachable(asker: Asker, *, role: DecisionSettings | None, native_only: bool) -> Route | None:
    """Returns the route ahead of a call, or None on a failure that `decide` will then meet and record itself."""
    with suppress(CallFailed, Error):
        return await route_for(asker, role=role, native_for="This call" if native_only else "")
    return None


async def resolve_route(asker: Asker, role: DecisionSettings | None = None) -> Route:
    return await route_for(asker, role=role)  # A released name.


async def resolve_native_route(asker: Asker, *, needed_by: str) -> Route:
    return await route_for(asker, native_for=needed_by)  # A released name.


async def explicit_route(role: DecisionSettings) -> Route:
    """Returns the route to the chosen source. Every source but Automatic has one route for all agents."""
    match source := Source(role.source):
        case Source.BUILTIN:
            return replace(await _builtin_route(), lessons=role.lessons)
        case Source.SELF_HOSTED:
            return await _self_hosted_route(role)
        case Source.AUTOMATIC:
            raise NoRoute("Automatic uses each agent's own account, so it has no single route.")
    return await _hosted_route(source, getattr(role, source.model_setting), getattr(role, source.key_setting))


def builtin_status() -> BuiltinServer:
    """Returns the built-in model's server or, if none is running, an unsaved one whose `detail` says why."""
    if server := BuiltinServer.objects.current():
        return server
    if settings.BUILTIN_MODEL == "off":
        return BuiltinServer(state=BuiltinServer.State.OFF, detail=TURNED_OFF_BECAUSE)
    if not DecisionSettings.load().uses_builtin:
        return BuiltinServer(state=BuiltinServer.State.OFF, detail="Built-in is not the source.")
    return BuiltinServer(state=BuiltinServer.State.LOADING, detail="Waiting for the model server to start")


def forget_builtin_server(route: Route) -> None:
    """Deletes the row of a server that stopped answering, so that callers wait. A live one writes its row again."""
    with suppress(Error):
        BuiltinServer.objects.filter(url=route.url.removesuffix("/v1/systemone")).delete()


async def _native_route(asker: Asker, role: DecisionSettings) -> Route | None:
    if not role.enabled:
        return None
    return await (_automatic_route(asker) if role.source == Source.AUTOMATIC else explicit_route(role))


def _route_to(source: Source, base_url: str, *, model: str, key: str, payer: str) -> Route:
    """Builds a route from the source's row in the table."""
    entry = source.entry
    model = model or entry.default_model
    return Route(
        source=source,
        provider=entry.provider,
        payer=payer,
        model=model,
        url=f"{base_url}/{entry.wire.path}",
        native_wire=entry.wire,
        key=key,
        declared_limits=entry.limits,
        price=entry.price(model),
        local=source not in HOSTED_SOURCES,
    )


async def _builtin_route() -> Route:
    server = await in_db_thread(builtin_status)()
    if server.state == BuiltinServer.State.OFF and (not server.pk or settings.BUILTIN_MODEL == "off"):
        raise NoRoute(f"The built-in model is off. {server.detail}")
    if server.state == BuiltinServer.State.FAILED:
        raise CallFailed(ErrorKind.UNREACHABLE, f"The built-in model could not be loaded. {server.detail}")
    # A running server that is off has not noticed yet that it has become the source.
    if server.state != BuiltinServer.State.READY:
        raise ModelLoading("The built-in model is still loading.")
    return _route_to(Source.BUILTIN, f"{server.url}/v1", model="", key=builtin_key(), payer=NOBODY)


async def _hosted_route(source: Source, model: str, sealed_key: str, *, owner: str = "The installation") -> Route:
    key_name = f"{source.entry.provider} key"
    if not sealed_key:
        raise NoRoute(f"{owner} has no {key_name} yet.")
    base_url = _base_url(source)
    route = _route_to(source, base_url, model=model, key=unseal(sealed_key), payer=f"{owner}'s {key_name}")
    if source is not Source.OPENROUTER:
        return route
    terms = await terms_on_openrouter(base_url, route.key, route.model)
    return replace(route, url=terms.url or route.url, declared_limits=terms.limits, price=terms.price)


def _base_url(hosted: Source) -> str:
    """Returns the service's URL with /v1. A Django setting such as TYPESAFE_URL replaces the table's, as in tests."""
    return f"{getattr(settings, f'{hosted.name}_URL', hosted.entry.url)}/v1"


async def _self_hosted_route(role: DecisionSettings) -> Route:
    if not role.self_hosted_url:
        raise NoRoute("The self-hosted source has no URL yet.")
    base_url, key = f"{role.self_hosted_url}/v1", unseal(role.sealed_self_hosted_key)
    model = role.self_hosted_model or await _first_listed(base_url, key, role)
    price = role.self_hosted_price or FREE
    payer = f"The installation's account at {urlsplit(base_url).hostname}" if price else "Nobody: your own server"
    route = _route_to(Source.SELF_HOSTED, base_url, model=model, key=key, payer=payer)
    route = _on_server(route, server_of(role.self_hosted_server, model), role.self_hosted_context_tokens)
    return replace(route, deadline=role.self_hosted_deadline, price=price)


def _on_server(route: Route, server: Server, context_tokens: int | None = None) -> Route:
    limits = server.limits_with(context_tokens)
    return replace(route, declared_limits=limits, extra_fields=server.extra_fields(limits))


async def _first_listed(base_url: str, key: str, role: DecisionSettings) -> str:
    listing = await listed_models(base_url, key, deadline=role.self_hosted_deadline)
    if server_of(role.self_hosted_server).any_model_decides and len(listing.other_models) == 1:
        return listing.other_models[0]
    if listing.missing_status:
        raise NoRoute(
            f"The self-hosted endpoint has no list of models (HTTP {listing.missing_status}), so check the URL. "
            "Enter the model's name if the URL is right."
        )
    if not listing.first_decision_model:
        raise NoRoute("The self-hosted endpoint lists no decision model. Enter the model's name.")
    return listing.first_decision_model


async def _automatic_route(asker: Asker) -> Route | None:
    """Returns a route through the agent's own provider, if that serves a decision model."""
    if not asker.provider_url:
        return None
    hosted = next((source for source in HOSTED_SOURCES if _base_url(source) == asker.provider_url), None)
    if hosted is Source.OPENROUTER:
        route = await _hosted_route(hosted, "", asker.sealed_provider_key, owner=asker.name)
        return replace(route, source=Source.AUTOMATIC)
    account = _own_account(asker)
    listing = await listed_models(asker.provider_url, account.key)
    # OpenAI's list does not say which of its models decide.
    decides = hosted is not None and hosted.entry.default_model in listing.other_models
    if not (listing.decision_models or decides):
        return None
    model = listing.first_decision_model
    if hosted is None:
        return _on_server(replace(account, model=model), server_of("", model))
    route = _route_to(hosted, asker.provider_url, model=model, key=account.key, payer=account.payer)
    return replace(route, source=Source.AUTOMATIC, provider=account.provider, local=account.local)


def text_route(asker: Asker, role: DecisionSettings) -> Route:
    """Returns the route to the agent's text classifier, whether or not it has a decision model."""
    because = "Automatic found no decision model" if role.enabled else "The Decision role is off"
    if not asker.provider_url:
        raise NoRoute(f"{because}, and {asker.name} has no provider for a text classifier.")
    model = role.text_model or asker.fast_model
    if not model:
        raise NoRoute(f"{because}, and {asker.name} has no fast model for a text classifier.")
    dialect = dialect_for(
        asker.provider_url, model, provider_type=asker.provider_type, effort=asker.reasoning_effort, classifying=True
    )
    return replace(
        _own_account(asker),
        source=None,
        model=model,
        url=asker.provider_url + dialect.path,
        declared_limits=TEXT_LIMITS,
        deadline=TEXT_DEADLINE_SECONDS,
        logprobs=asker.logprobs and dialect.logprobs,
        dialect=dialect,
    )


def _own_account(asker: Asker) -> Route:
    """Returns a route to the agent's own provider, with no model or price yet."""
    host, key = urlsplit(asker.provider_url).hostname or "", unseal(asker.sealed_provider_key)
    route = _route_to(Source.AUTOMATIC, asker.provider_url, model="", key=key, payer=f"{asker.name}'s own account")
    return replace(route, provider=host, local=is_local(host))
