"""Proxies and certificates. Every server is on loopback, and every name is made to lead there."""

import gc
import os
import re
import socket
import ssl
import sys
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np
import pytest
import trustme
from asgiref.sync import async_to_sync
from django.utils import timezone
from typesafe_sdk import TypeSafeAPIError

from decisions.builtin.client import ModelClient
from decisions.builtin.features import pack
from decisions.errors import CallFailed
from decisions.limits import PATIENT_DEADLINE_SECONDS
from decisions.models import BuiltinServer, Call, DecisionSettings
from decisions.providers import transport
from decisions.providers.network import proxy_for
from tests.decisions.asking import ask
from tests.support.provider import Provider, Response
from tests.support.proxy import Proxy

HOST = "models.example"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, port, *rest, **more: look_up("127.0.0.1", port, type=socket.SOCK_STREAM)
    )
    transport._tls.cache_clear()
    yield
    transport._tls.cache_clear()


@pytest.fixture
def started():
    with ExitStack() as servers:
        yield lambda server: servers.enter_context(closing(server))


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.file = str(tmp_path / "authority.pem")
    authority.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(authority.tls)
    return authority


@pytest.fixture
def hosted(db, authority, started):
    """A provider with a public name, whose certificate is from an authority of the test's own."""
    provider = started(Provider(authority.tls))
    provider.become_the_source(self_hosted_url=f"https://{HOST}:{provider.port}")
    return provider


@pytest.fixture
def proxy(hosted, authority, started, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    return started(Proxy(hosted.port))


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [
        ("HTTPS_PROXY", "http://"),
        ("https_proxy", ""),
        ("ALL_PROXY", "socks5://"),
        ("all_proxy", "socks://"),
        ("HTTPS_PROXY", "socks5h://"),
    ],
)
def test_a_hosted_provider_is_reached_through_the_proxy(agent, proxy, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, scheme + proxy.address)
    monkeypatch.setenv("NO_PROXY", "localhost,[::1], fd00::/8,<local>,,other.example:port")
    assert ask(agent).answers["next"].choice == "reply"
    assert proxy.asked == [HOST]


def test_a_proxy_may_itself_speak_tls(agent, hosted, authority, started, monkeypatch):
    proxy = started(Proxy(hosted.port, authority.tls))
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    monkeypatch.setenv("HTTPS_PROXY", f"https://{proxy.address}")
    ask(agent)
    assert proxy.asked == [HOST]


def test_a_host_in_no_proxy_is_reached_directly(agent, hosted, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    monkeypatch.setenv("NO_PROXY", f"[::1] *.{HOST}:{hosted.port}")
    ask(agent)
    assert (len(hosted.posts), proxy.asked) == (1, [])


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("Example.org", "https://api.example.org.", "https://badexample.org"),
        (".example.org", "https://example.org", "https://example.org.example"),
        ('"a.example; *.example.org"', "https://a.b.example.org", "https://b.example"),
        ("example.org:443", "https://example.org", "https://example.org:8443"),
        ("https://example.org/", "https://example.org", "http://example.org"),
        ("11.1.2.3/8", "http://11.200.0.1", "http://12.1.2.3"),
        ("11.1.*", "http://11.1.2.3", "http://11.10.2.3"),
        ("11.1.2.3:80", "http://11.1.2.3", "http://111.1.2.3"),
        ("[2a00::1]:8080", "http://[2a00:0::1]:8080", "http://[2a00::1]"),
        ("2a00::1", "http://[2a00::1]", "http://[2a00::2]"),
        ("[2a00::]/16", "http://[2a00::1]", "http://[2a01::1]"),
        *(("", f"https://{host}", "https://a.example") for host in ("192.168.1.5", "100.64.0.9", "[fd00::1]", "[::1]")),
    ],
)
def test_what_an_entry_of_no_proxy_covers(monkeypatch, entry, covered, not_covered):
    monkeypatch.setenv("ALL_PROXY", "http://proxy.example")
    monkeypatch.setenv("NO_PROXY", entry)
    assert [proxy_for(httpx.URL(url)) for url in (covered, not_covered)] == ["", "http://proxy.example"]
    monkeypatch.setenv("NO_PROXY", f"{entry},*")
    assert proxy_for(httpx.URL(not_covered)) == ""


@pytest.mark.parametrize("route", ["built-in", "self-hosted", "gpu-box", "gpu.local", HOST])
def test_local_routes_never_go_through_a_proxy(agent, provider, started, monkeypatch, route):
    proxy, url = started(Proxy(provider.port)), f"http://{HOST}:{provider.port}"
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    if route == "built-in":
        DecisionSettings(source="builtin").save()
        BuiltinServer.objects.create(url=url, state="ready", seen_at=timezone.now() + timedelta(hours=1))
        provider.routes["/v1/embed"] = lambda request: Response({"embeddings": [pack(np.ones(2, np.float32))]})
        async_to_sync(ModelClient(url).embed)(["Hello"])
    elif route == "self-hosted":
        provider.become_the_source(self_hosted_url=url.replace(HOST, "kev.lan"), self_hosted_model="")
    else:
        DecisionSettings(enabled=False).save()
        agent.provider_url, agent.fast_model = f"http://{route}:{provider.port}/v1", "small"
        provider.will_send({"choices": [{"message": {"content": '{"label": "A"}'}}]})
    assert ask(agent).answers["next"].choice == "reply"
    assert proxy.asked == ([HOST] if route == HOST else [])


@pytest.mark.parametrize(
    ("setting", "refusal", "said"),
    [
        ("socks4://me:hunter2@{}", b"", "HTTPS_PROXY is not the URL of an HTTP or a SOCKS 5 proxy"),
        ("http://me:hunter2@127.0.0.1:port", b"", "HTTPS_PROXY is not the URL"),
        ("socks5://me:hunter2@{}", b"HTTP/1.1 400 Bad Request\r\n\r\n", "through the proxy"),
        ("http://me:hunter2@{}", b"HTTP/1.1 407 Who are you\r\n\r\n", "through the proxy"),
    ],
)
# After a failed SOCKS handshake, httpcore leaves its socket to the garbage collector.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_proxy_that_cannot_be_used_is_named_and_closes_the_call(
    request, agent, hosted, proxy, monkeypatch, setting, refusal, said
):
    request.addfinalizer(gc.collect)
    proxy.refusal = refusal
    monkeypatch.setenv("HTTPS_PROXY", setting.format(proxy.address))
    with pytest.raises(CallFailed, match=said) as failure:
        ask(agent)
    assert "hunter2" not in str(failure.value)
    assert Call.objects.values_list("outcome", "error_kind").get() == ("failed", "unreachable")
    assert not hosted.requests


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, the system's store is not OpenSSL's.")
def test_an_authority_is_trusted_once_the_system_trusts_it(agent, hosted, authority, monkeypatch):
    with pytest.raises(CallFailed, match="certificate is not trusted"):
        ask(agent)
    # Stands in for installing it, which a test must not do to the machine.
    monkeypatch.setattr(
        ssl.SSLContext, "set_default_verify_paths", lambda tls: tls.load_verify_locations(authority.file)
    )
    transport._tls.cache_clear()
    assert ask(agent).answers["next"].choice == "reply"

    DecisionSettings.objects.update(self_hosted_url=f"https://other.example:{hosted.port}")
    with pytest.raises(CallFailed, match="certificate is not trusted"):
        ask(agent)
    assert len(hosted.requests) == 1


def test_the_gateways_example_outwaits_the_built_in_model_and_asks_once(provider, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/gateway.md").read_text(), re.DOTALL)[
        1
    ]
    waits, names, settimeout = [], {}, socket.socket.settimeout
    monkeypatch.setattr(
        socket.socket, "settimeout", lambda self, seconds: (waits.append(seconds), settimeout(self, seconds))
    )
    provider.will_send({"detail": "The deadline passed."}, 504)
    with pytest.raises(TypeSafeAPIError):
        exec(example.replace("http://127.0.0.1:8000", provider.url), names)
    names["client"].close()
    assert len(provider.posts) == 1
    assert min(filter(None, waits)) > PATIENT_DEADLINE_SECONDS
