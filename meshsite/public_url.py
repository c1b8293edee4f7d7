"""Reads the setting for the address that people type."""

import re

from meshsite.home import InstallationError

ORIGIN = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)


def public_url(given: str) -> str:
    """Returns the scheme, host and port in lower case, or nothing if the setting is blank."""
    url = given.strip().lower().rstrip("/")
    origin = ORIGIN.fullmatch(url)
    if given.strip() and not (origin and 0 < int(origin["port"] or 80) <= 65535):
        raise InstallationError(
            "MESHSITE_URL must look like https://mesh.example.org or http://10.0.0.5:8000, with no path. "
            "Meshsite cannot be served from a folder of another site, so give it a host name or a port of its own."
        )
    return url
