"""Finds a client's address behind reverse proxies."""

from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest

from meshsite.home import InstallationError


def proxy_networks(listed: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(entry, strict=False) for entry in listed.replace(",", " ").split()]
    except ValueError as error:
        raise InstallationError(
            f"MESHSITE_PROXIES takes addresses and networks such as 10.0.0.0/24: {error}."
        ) from None


def client_address(request: HttpRequest) -> str:
    """Returns the nearest address that is not a trusted proxy. Earlier ones in X-Forwarded-For could be forged."""
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    client = ""
    for hop in [request.META.get("REMOTE_ADDR", ""), *reversed(forwarded)]:
        try:
            address = ip_address(hop.strip().partition("%")[0])
        except ValueError:
            break
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        client = str(address)
        if not any(address in network for network in settings.PROXIES):
            break
    return client
