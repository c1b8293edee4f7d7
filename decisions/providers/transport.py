"""One HTTP exchange with a provider: one attempt, one deadline, a bounded reply and no redirects."""

import asyncio
import json
import os
import ssl
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
import truststore

from decisions.errors import CallFailed, ErrorKind
from decisions.limits import MAX_RESPONSE_BYTES
from decisions.loops import one_per_loop
from decisions.providers.failures import KEY_REMOVED, failure_for, seconds_to_wait
from decisions.providers.network import proxy_for
from decisions.providers.strict_json import encode as encode  # Its released home.

# Shorter than this, a key is a placeholder such as "none", and blanking it would garble honest replies.
SHORTEST_REAL_KEY = 8
MOST_IDLE_CLIENTS = 32
FOUNDRY_PATH = "/providers/microsoft"


@dataclass(frozen=True)
class Reply:
    """What a provider sent back, with our key removed from it."""

    status: int
    body: bytes
    request_id: str = ""
    retry_after: float | None = None

    def json_object(self) -> dict[str, Any]:
        """Returns the body of a successful reply. Raises CallFailed, naming the cause, for any other."""
        if self.status != 200:
            raise failure_for(self.status, self.body, self.retry_after)
        try:
            document = json.loads(self.body)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise CallFailed(ErrorKind.MALFORMED, "The reply is not a JSON object. Check the URL.")
        if document.get("error") is not None:
            raise failure_for(self.status, self.body, self.retry_after)
        return document


async def exchange(
    url: str,
    *,
    key: str,
    deadline: float,
    body: bytes | None = None,
    max_bytes: int = MAX_RESPONSE_BYTES,
    direct: bool = False,
    headers: Mapping[str, str] | None = None,
    status_only: bool = False,
    peer: str = "provider",
) -> Reply:
    """
    POSTs `body`, or GETs without one. Raises CallFailed unless a whole reply arrives within `deadline` seconds.
    With `direct`, it uses no proxy even if the host's name looks public. With `status_only`, the reply's body is left
    unread. `peer` is what an error calls the other end.
    """
    # A compressed reply could unpack to far more than the cap before it is counted.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", **(headers or {})}
    # Microsoft Foundry takes a bearer for a token of its sign-in service, and a key in a header of its own.
    if key and FOUNDRY_PATH in url and not key.startswith("eyJ"):
        headers["api-key"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
    if body is not None:
        headers.setdefault("Content-Type", "application/json")
    proxy = ""
    try:
        address = httpx.URL(url)
        proxy = "" if direct else proxy_for(address)
        async with (
            _borrowed_client(proxy) as client,
            asyncio.timeout(deadline),
            client.stream("GET" if body is None else "POST", address, content=body, headers=headers) as response,
        ):
            received = b"" if status_only else await _read_bounded(response, max_bytes)
    except TimeoutError:
        raise CallFailed(ErrorKind.TIMEOUT, f"Timeout: no complete answer within {deadline:g} s.") from None
    except CallFailed:
        raise
    except Exception as error:  # httpx lets errors of the SOCKS and TLS libraries through as they are.
        raise CallFailed(ErrorKind.UNREACHABLE, _why_unreachable(error, peer, proxied=bool(proxy))) from None
    request_id = response.headers.get("x-typesafe-request-id") or response.headers.get("x-request-id", "")
    if len(key) >= SHORTEST_REAL_KEY:
        escaped = json.dumps(key)[1:-1]
        for spelling in {key, escaped, escaped.replace("/", r"\/")}:
            received = received.replace(spelling.encode(), KEY_REMOVED.encode())
        request_id = request_id.replace(key, "")
    return Reply(response.status_code, received, request_id, seconds_to_wait(response.headers))


async def _read_bounded(response: httpx.Response, max_bytes: int) -> bytes:
    received = bytearray()
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > max_bytes:
            raise CallFailed(ErrorKind.TOO_LARGE, f"The reply is larger than {max_bytes:,} bytes.")
    return bytes(received)


def _why_unreachable(error: Exception, peer: str, *, proxied: bool) -> str:
    """Explains it in our own words. The library's can quote a header, and so the key."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return (
            "The server's certificate is not trusted. Check that it is in date and for this host, and that the "
            "system trusts the authority that issued it."
        )
    if proxied:
        return (
            f"The {peer} could not be reached through the proxy ({type(error).__name__}). "
            "Check the URL and the proxy's settings, or list the host in NO_PROXY."
        )
    return f"The {peer} could not be reached ({type(error).__name__}). Check the URL."


@asynccontextmanager
async def _borrowed_client(proxy: str) -> AsyncIterator[httpx.AsyncClient]:
    """Lends a client to one exchange. A shared one would poll all its connections for each request, and slow down."""
    idle = _idle_clients().setdefault(proxy, [])
    client = idle.pop() if idle else _new_client(proxy)
    try:
        yield client
    finally:
        if len(idle) < MOST_IDLE_CLIENTS:
            idle.append(client)
        else:
            await client.aclose()


async def _close_clients(by_proxy: dict[str, list[httpx.AsyncClient]]) -> None:
    for clients in list(by_proxy.values()):
        while clients:
            await clients.pop().aclose()


_idle_clients = one_per_loop(dict[str, list[httpx.AsyncClient]], _close_clients)


def _new_client(proxy: str) -> httpx.AsyncClient:
    proxy_tls = _tls() if proxy.lower().startswith("https:") else None
    return httpx.AsyncClient(
        verify=_tls(),
        proxy=httpx.Proxy(proxy, ssl_context=proxy_tls) if proxy else None,
        trust_env=False,
        timeout=None,
        limits=httpx.Limits(keepalive_expiry=2),
        # Accounts share clients, so nothing that one provider reply sets may reach the next request.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


@cache
def _tls() -> ssl.SSLContext:
    """Trusts Mozilla's authorities and the system's, or else only those that OpenSSL's variables name."""
    context = httpx.create_ssl_context()
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return context
    # OpenSSL cannot read the keychain. On Linux, truststore would parse every certificate again for each connection.
    if sys.platform == "darwin":
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    return context
