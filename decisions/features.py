"""Finds the built-in model for work that needs its features and embeddings. These are not decisions, nor recorded."""

import asyncio
import time

from django.conf import settings

from decisions.builtin.client import ModelClient
from decisions.database import in_db_thread
from decisions.errors import ModelLoading, NoRoute
from decisions.models import BuiltinServer, DecisionSettings
from decisions.routing import MODEL_POLL_SECONDS, builtin_status, explicit_route
from decisions.sources import Source

# How long a missing server is given to come back. While another source is chosen, nothing says that one is expected.
RESTART_SECONDS = 60


async def builtin_model(*, wait: bool = False) -> ModelClient:
    """
    Returns a client of the built-in model, whichever source is chosen. Raises NoRoute if it is off, CallFailed if it
    could not be loaded, and ModelLoading while it loads, unless told to `wait`.
    """
    give_up_at = time.monotonic() + (RESTART_SECONDS if wait and settings.BUILTIN_MODEL != "off" else 0)
    while True:
        try:
            route = await explicit_route(DecisionSettings(source=Source.BUILTIN))
            return ModelClient(route.url.removesuffix("/v1/systemone"), route.key)
        except NoRoute:
            if time.monotonic() >= give_up_at:
                raise
        except ModelLoading:
            await _raise_if_not_wanted()
            if not wait:
                raise
        await asyncio.sleep(MODEL_POLL_SECONDS)


async def _raise_if_not_wanted() -> None:
    """A server that is off stays so while another source is chosen, so waiting for it would never end."""
    server = await in_db_thread(builtin_status)()
    if server.state == BuiltinServer.State.OFF and not (await DecisionSettings.aload()).uses_builtin:
        raise NoRoute(f"The built-in model is off. {server.detail}")
