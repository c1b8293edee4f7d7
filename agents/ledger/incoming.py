"""Former import paths, until their users have moved."""

from decisions.providers.strict_json import MAX_BYTES, InvalidRequest, parse_json
from decisions.providers.systemone import parse_request, read_request

__all__ = ["MAX_BYTES", "InvalidRequest", "parse_json", "parse_request", "read_request"]
