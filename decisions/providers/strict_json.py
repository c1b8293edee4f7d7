"""Writes the JSON that is sent to models, and reads JSON from outside, refusing what parsers would disagree about."""

import json
import math
import re
from collections import Counter
from typing import Any

MAX_BYTES = 2_621_440
MAX_DEPTH = 64
# UTF-8 cannot hold half a surrogate pair, and PostgreSQL's text cannot hold a NUL either.
UNENCODABLE = re.compile("[\ud800-\udfff]")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

BAD_TEXT = "holds half a surrogate pair"
NOT_FINITE = "is not a finite number"
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"

Path = tuple[str | int, ...]


class InvalidRequest(ValueError):
    """A request that cannot be used. `path` leads to the field at fault, and is empty for the request as a whole."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{'.'.join(map(str, path)) or 'The request'} {reason}.")
        self.path, self.reason = path, reason


class _WithRepeatedKey(dict[str, Any]):
    """An object that gave a key twice. The parser does not know where it is, so `check_json` reports it."""

    key: str


def encode(document: object) -> bytes:
    """Returns compact JSON. Keys keep their order, which is model input. Half a surrogate pair becomes "?"."""
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode(errors="replace")


def parse_json(body: bytes | str) -> Any:
    """Parses and checks JSON, keeping the order of its keys. Raises InvalidRequest."""
    if len(body) > MAX_BYTES:
        raise InvalidRequest((), "is larger than 2.5 MB")
    try:
        document = json.loads(body if isinstance(body, str) else body.decode("utf-8-sig"), object_pairs_hook=_object)
    except UnicodeDecodeError:
        raise InvalidRequest((), "is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise InvalidRequest((), f"is not JSON: see line {error.lineno}, column {error.colno}") from None
    except ValueError:
        raise InvalidRequest((), "holds a number with too many digits") from None
    except RecursionError:
        raise InvalidRequest((), TOO_DEEP) from None
    check_json(document, UNENCODABLE)
    return document


def check_json(value: object, forbidden: re.Pattern[str], path: Path = ()) -> None:
    """Raises InvalidRequest at `forbidden` text, a number that is not finite, a repeated key or too much nesting."""
    if isinstance(value, str):
        if forbidden.search(value):
            raise InvalidRequest(path, BAD_TEXT)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidRequest(path, NOT_FINITE)
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise InvalidRequest(path[:1], TOO_DEEP)
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            check_json(key, forbidden, path)
            check_json(member, forbidden, (*path, key))
        if isinstance(value, _WithRepeatedKey):
            raise InvalidRequest((*path, value.key), "is given twice")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    repeated = _WithRepeatedKey(members)
    ((repeated.key, _),) = Counter(key for key, _ in pairs).most_common(1)
    return repeated
