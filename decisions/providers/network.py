"""Decides whether a request goes through a proxy, by its host and the environment's usual variables."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

from decisions.errors import CallFailed, ErrorKind

LOCAL_ENDINGS = (".local", ".internal", ".localhost", ".lan", ".home.arpa")
PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
USUAL_PORTS = {"http": 80, "https": 443}
# An entry of NO_PROXY, such as "example.org", "https://*.example.org:8443/" or "[2001:db8::1]:8080".
EXEMPTION = re.compile(r"(?:(?P<scheme>\w+)://)?\[?(?P<host>(?<=\[)[^\]]+|[^:/]+)\]?(?::(?P<port>[0-9]{1,5}))?/?")


def is_local(host: str) -> bool:
    """Says whether a name or address is on this machine or a private network. Names are not looked up."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        name = host.removesuffix(".")
        return "." not in name or name.endswith(LOCAL_ENDINGS)


def proxy_for(url: httpx.URL) -> str:
    """
    Returns the URL of the proxy to go through, or a blank for none. Raises CallFailed if that proxy cannot be used.

    httpx can read the variables itself, but it knows no ranges of addresses, and one odd entry fails every request.
    """
    if is_local(url.host):
        return ""
    variables = getproxies()
    scheme = url.scheme if variables.get(url.scheme) else "all"
    proxy, exemptions = variables.get(scheme, "").strip(), re.findall(r"[^\s,;\"']+", variables.get("no", "").lower())
    if not proxy or any(_exempts(entry, url) for entry in exemptions):
        return ""
    # Desktops write SOCKS 5 as socks://.
    proxy = re.sub(r"^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"
    with suppress(httpx.InvalidURL):
        if (parsed := httpx.URL(proxy)).scheme in PROXY_SCHEMES and parsed.host:
            return proxy
    # Its value can hold a password, so the message leaves it out.
    raise CallFailed(ErrorKind.UNREACHABLE, f"{scheme.upper()}_PROXY is not the URL of an HTTP or a SOCKS 5 proxy.")


def _exempts(entry: str, url: httpx.URL) -> bool:
    """Says whether one entry of NO_PROXY covers the URL. An entry that means nothing covers nothing."""
    host, parts = url.host.removesuffix("."), EXEMPTION.fullmatch(entry)
    name = parts["host"] if parts else entry.replace("[", "").replace("]", "")
    if parts and parts["scheme"] not in (None, "all", url.scheme):
        return False
    if parts and parts["port"] and int(parts["port"]) != (url.port or USUAL_PORTS.get(url.scheme)):
        return False
    with suppress(ValueError):
        return ip_address(host) in ip_network(name, strict=False)
    name = name.removeprefix("*.").strip(".")
    return fnmatchcase(host, name) or fnmatchcase(host, f"*.{name}")
