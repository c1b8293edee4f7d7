"""Who answers for an agent, with which model, and who pays."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error

from decisions import catalog
from decisions.askers import Asker
from decisions.catalog import Limits, Source
from decisions.database import in_db_thread
from decisions.errors import CallFailed, ErrorKind, ModelLoading, NoRoute
from decisions.models import BuiltinServer, DecisionSettings
from decisions.providers.listing import listed_models
from decisions.providers.wires import CLASSIFIER, SYSTEM_ONE, Wire
from decisions.secrets import builtin_key, unseal

NOBODY = "Nobody: it is free"
MODEL_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Route:
    source: Source | None  # None for a text classifier.
    provider: str
    payer: str
    model: str
    url: str
    key: str = field(repr=False)
    declared_limits: Limits
    price: Decimal | None  # Dollars per million input tokens.
    local: bool = False
    deadline: float = catalog.DEADLINE_SECONDS
    logprobs: bool = False
    wire: Wire = SYSTEM_ONE

    @property
    def native(self) -> bool:
        return self.source is not None

    @property
    def builtin(self) -> bool:
        return self.source is Source.BUILTIN

    @property
    def limits(self) -> Limits:
        if not self.builtin:
            return self.declared_limits
        return replace(self.declared_limits, passes=catalog.passes_within(self.deadline))

    def patient(self) -> "Route":
        """For work that nobody waits on by the second: a model on one's own hardware gets the long deadline."""
        return replace(self, deadline=max(self.deadline, catalog.PATIENT_DEADLINE_SECONDS)) if self.local else self

    def within(self, seconds: float) -> "Route":
        """A caller may tighten the deadline, never widen it."""
        return replace(self, deadline=min(self.deadline, seconds))


async def route_for(
    asker: Asker,
    *,
    role: DecisionSettings | None = None,
    native_for: str = "",
    patient: bool = False,
    wait: bool = False,
    while_waiting: Callable[[], Awaitable[object]] | None = None,
) -> Route:
    """
    Returns the route that answers for an agent: its decision model, else its text classifier.

    `role` stands in for the saved settings. `native_for` names work that a text classifier cannot do, such as
    "A finder", for the error. `patient` asks for the long deadline on a local model. While the built-in model is
    loading this raises ModelLoading, unless told to `wait`; it then awaits `while_waiting` before each pause.

    Raises NoRoute for what an operator must set up, and CallFailed when the chosen source cannot be reached.
    """
    while True:
        try:
            route = await resolve_route(asker, role)
            break
        except ModelLoading:
            if not wait:
                raise
            if while_waiting:
                await while_waiting()
            await asyncio.sleep(MODEL_POLL_SECONDS)
    if native_for and not route.native:
        raise NoRoute(
            f"{native_for} needs a decision model, and {asker.name} has only a text classifier. "
            "Choose a source under Settings, Models."
        )
    return route.patient() if patient else route


async def resolve_route(asker: Asker, role: DecisionSettings | None = None) -> Route:
    """
    The agent's native route, else its text classifier. `role` stands in for the saved settings, for a preview.
    Raises NoRoute for what an operator must set up, and CallFailed when the chosen source cannot be reached.
    """
    role = role or await DecisionSettings.aload()
    if not role.enabled:
        return _text_route(asker, role, because="The Decision role is off")
    if role.source != Source.AUTOMATIC:
        return await explicit_route(role)
    return await _automatic_route(asker) or _text_route(asker, role, because="Automatic found no decision model")


async def resolve_native_route(asker: Asker, *, needed_by: str) -> Route:
    return await route_for(asker, native_for=needed_by)


async def explicit_route(role: DecisionSettings) -> Route:
    """The route of a source that is the same for every agent."""
    match Source(role.source):
        case Source.BUILTIN:
            return await _builtin_route()
        case Source.TYPESAFE:
            return _hosted_route(Source.TYPESAFE, role.typesafe_model, role.sealed_typesafe_key)
        case Source.OPENROUTER:
            return _hosted_route(Source.OPENROUTER, role.openrouter_model, role.sealed_openrouter_key)
        case Source.SELF_HOSTED:
            return await _self_hosted_route(role)
        case Source.AUTOMATIC:
            raise NoRoute("Automatic uses each agent's own account, so it has no single route.")


def builtin_status() -> BuiltinServer:
    """The announced server, or an unsaved stand-in that says why there is none."""
    if server := BuiltinServer.objects.current():
        return server
    if settings.BUILTIN_MODEL == "off":
        return BuiltinServer(state=BuiltinServer.State.OFF, detail="MESHSITE_MODEL is set to off.")
    if not DecisionSettings.load().uses_builtin:
        return BuiltinServer(state=BuiltinServer.State.OFF, detail="Built-in is not the source.")
    return BuiltinServer(state=BuiltinServer.State.LOADING, detail="Waiting for the model server to start")


def forget_builtin_server(route: Route) -> None:
    """Makes callers wait for a server that went away, not fail on it. One that is alive announces itself again."""
    with suppress(Error):
        BuiltinServer.objects.filter(url=route.url.removesuffix("/v1/systemone")).delete()


async def _builtin_route() -> Route:
    server = await in_db_thread(builtin_status)()
    if server.state == BuiltinServer.State.OFF and (not server.pk or settings.BUILTIN_MODEL == "off"):
        raise NoRoute(f"The built-in model is off. {server.detail}")
    if server.state == BuiltinServer.State.FAILED:
        raise CallFailed(ErrorKind.UNREACHABLE, f"The built-in model could not be loaded. {server.detail}")
    # A running server that is off has not noticed yet that it has become the source.
    if server.state != BuiltinServer.State.READY:
        raise ModelLoading("The built-in model is still loading.")
    entry = catalog.BUILTIN
    return Route(
        source=Source.BUILTIN,
        provider=entry.provider,
        payer=NOBODY,
        model=entry.default_model,
        url=f"{server.url}/v1/systemone",
        key=builtin_key(),
        declared_limits=entry.limits,
        price=catalog.FREE,
        local=True,
    )


def _hosted_route(source: Source, model: str, sealed_key: str, *, owner: str = "The installation") -> Route:
    entry, root = {
        Source.TYPESAFE: (catalog.TYPESAFE, settings.TYPESAFE_URL),
        Source.OPENROUTER: (catalog.OPENROUTER, settings.OPENROUTER_URL),
    }[source]
    if not sealed_key:
        raise NoRoute(f"{owner} has no {entry.provider} key yet.")
    model = model or entry.default_model
    return Route(
        source=source,
        provider=entry.provider,
        payer=f"{owner}'s {entry.provider} key",
        model=model,
        url=f"{root}/v1/systemone",
        key=unseal(sealed_key),
        declared_limits=entry.limits,
        price=entry.price(model),
    )


async def _self_hosted_route(role: DecisionSettings) -> Route:
    if not role.self_hosted_url:
        raise NoRoute("The self-hosted source has no URL yet.")
    base, key = f"{role.self_hosted_url}/v1", unseal(role.sealed_self_hosted_key)
    model = role.self_hosted_model or (await listed_models(base, key)).first_decision_model
    if not model:
        raise NoRoute("The self-hosted endpoint lists no decision model. Enter the model's name.")
    entry = catalog.SELF_HOSTED
    return Route(
        source=Source.SELF_HOSTED,
        provider=entry.provider,
        payer="Nobody: your own server",
        model=model,
        url=f"{base}/systemone",
        key=key,
        declared_limits=entry.limits,
        price=entry.price(model),
        local=True,
        deadline=role.self_hosted_deadline,
    )


async def _automatic_route(asker: Asker) -> Route | None:
    if not asker.provider_url:
        return None
    if asker.provider_url == f"{settings.OPENROUTER_URL}/v1":
        route = _hosted_route(Source.OPENROUTER, "", asker.sealed_provider_key, owner=asker.name)
        return replace(route, source=Source.AUTOMATIC)
    account = _own_account(asker)
    model = (await listed_models(asker.provider_url, account.key)).first_decision_model
    if not model:
        return None
    if asker.provider_url == f"{settings.TYPESAFE_URL}/v1":
        account = replace(account, declared_limits=catalog.TYPESAFE.limits, price=catalog.TYPESAFE.price(model))
    return replace(account, model=model)


def _text_route(asker: Asker, role: DecisionSettings, *, because: str) -> Route:
    if not asker.provider_url:
        raise NoRoute(f"{because}, and {asker.name} has no provider for a text classifier.")
    model = role.text_model or asker.fast_model
    if not model:
        raise NoRoute(f"{because}, and {asker.name} has no fast model for a text classifier.")
    return replace(
        _own_account(asker),
        source=None,
        model=model,
        url=f"{asker.provider_url}/chat/completions",
        declared_limits=catalog.TEXT_LIMITS,
        deadline=catalog.TEXT_DEADLINE_SECONDS,
        logprobs=asker.logprobs,
        wire=CLASSIFIER,
    )


def _own_account(asker: Asker) -> Route:
    """The agent's own provider, still without a model. The catalog has no price for it."""
    host = urlsplit(asker.provider_url).hostname or ""
    return Route(
        source=Source.AUTOMATIC,
        provider=host,
        payer=f"{asker.name}'s own account",
        model="",
        url=f"{asker.provider_url}/systemone",
        key=unseal(asker.sealed_provider_key),
        declared_limits=catalog.PORTABLE_LIMITS,
        price=None,
        local=_is_own_hardware(host),
    )


def _is_own_hardware(host: str) -> bool:
    try:
        return ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".localhost"))
