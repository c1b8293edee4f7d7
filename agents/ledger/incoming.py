"""A System One request written outside Meshsite, read strictly into typed questions."""

import json
import math
from collections import Counter
from typing import Any

from agents.ledger.recorded import Asked, question_from
from decisions.questions import Choice, Question, Score, YesNo

MAX_BYTES = 2_621_440
MAX_DEPTH = 64
FIELDS = {
    Choice.kind: {"type", "instructions", "criteria"},
    Score.kind: {"type", "instructions", "criteria"},
    YesNo.kind: {"type", "instructions", "criteria", "topic", "topic_part"},
}

Path = tuple[str | int, ...]


class InvalidRequest(ValueError):
    """`path` leads to the field at fault, and is empty for the request as a whole."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{'.'.join(map(str, path)) or 'The request'} {reason}.")
        self.path, self.reason = path, reason


class _Repeated(dict[str, Any]):
    """An object that gave a key twice. The parser does not know where it is, so the walk reports it."""

    key: str


def parse_request(body: bytes | str) -> Asked:
    """How many questions and options are too many is for the route to say, when the call is admitted."""
    return read_request(parse_json(body))


def parse_json(body: bytes | str) -> Any:
    """JSON that means one thing to every reader. Keys keep their order."""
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
        raise InvalidRequest((), f"is nested more than {MAX_DEPTH} levels deep") from None
    _check_value(document, ())
    return document


def read_request(document: object) -> Asked:
    """`model` selects nothing, and other providers' own top-level fields are left out of what is sent."""
    if not isinstance(document, dict):
        raise InvalidRequest((), "must be a JSON object")
    if document.get("assets"):
        raise InvalidRequest(("assets",), "cannot be used: images are not supported")
    _require_readable(document.get("state"), ("state",))
    questions = document.get("questions")
    if not (isinstance(questions, dict) and questions):
        raise InvalidRequest(("questions",), "must be an object with at least one question")
    return Asked(document["state"], {name: _question(asked, ("questions", name)) for name, asked in questions.items()})


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    repeated = _Repeated(members)
    ((repeated.key, _),) = Counter(key for key, _ in pairs).most_common(1)
    return repeated


def _check_value(value: object, path: Path) -> None:
    if isinstance(value, str):
        if not value.isascii() and value.encode(errors="ignore").decode() != value:
            raise InvalidRequest(path, "holds half a surrogate pair")
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidRequest(path, "is not a finite number")
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise InvalidRequest(path[:1], f"is nested more than {MAX_DEPTH} levels deep")
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check_value(key, path)
            _check_value(member, (*path, key))
        if isinstance(value, _Repeated):
            raise InvalidRequest((*path, value.key), "is given twice")


def _question(document: object, path: Path) -> Question:
    if not isinstance(document, dict):
        raise InvalidRequest(path, "must be an object")
    kind = document.get("type")
    if not (isinstance(kind, str) and kind in FIELDS):
        raise InvalidRequest((*path, "type"), "must be choice, noul or score")
    if unknown := document.keys() - FIELDS[kind]:
        raise InvalidRequest((*path, min(unknown)), f"is not a field of a {kind} question")
    _allow_readable(document.get("instructions"), (*path, "instructions"))
    if kind == YesNo.kind:
        _check_yes_no(document, path)
    else:
        (_check_options if kind == Choice.kind else _check_levels)(document.get("criteria"), (*path, "criteria"))
    return question_from(document)


def _check_options(options: object, path: Path) -> None:
    if not (isinstance(options, dict) and options):
        raise InvalidRequest(path, "must be an object with at least one option")
    for name, meaning in options.items():
        _allow_readable(meaning, (*path, name))


def _check_levels(levels: object, path: Path) -> None:
    if not (isinstance(levels, list) and levels):
        raise InvalidRequest(path, "must be an array with at least one level")
    for position, level in enumerate(levels):
        _require_readable(level, (*path, position))


def _check_yes_no(document: dict[str, Any], path: Path) -> None:
    sides = {} if document.get("criteria") is None else document["criteria"]
    if not isinstance(sides, dict) or sides.keys() - {"true", "false"}:
        raise InvalidRequest((*path, "criteria"), 'must be an object with "true", "false" or both')
    for side, meaning in sides.items():
        _allow_readable(meaning, (*path, "criteria", side))
    if not (document.get("instructions") or any(sides.values())):
        raise InvalidRequest((*path, "instructions"), "must be given when there are no criteria")
    for field in ("topic", "topic_part"):
        if not isinstance(document.get(field), str | None):
            raise InvalidRequest((*path, field), "must be a string")


def _require_readable(value: object, path: Path) -> None:
    if not isinstance(value, str | dict | list):
        raise InvalidRequest(path, "must be a string, an object or an array")


def _allow_readable(value: object, path: Path) -> None:
    if value is not None:
        _require_readable(value, path)
