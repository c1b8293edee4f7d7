"""Reads and writes the list of the lessons that come with Meshsite. `meshsite teachpurposes` makes them."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

LIST = Path(__file__).with_name("shipped.json")


class Shipped(BaseModel, frozen=True):
    """One purpose's lessons, and the default threshold that was chosen for them."""

    lessons: dict[str, str]  # Each lesson's digest, by the name of its question.
    threshold: float
    taught_from: str  # A digest of the tuning cases, as they were worded for the model.


_BY_PURPOSE = TypeAdapter(dict[str, Shipped])


@cache
def shipped() -> dict[str, Shipped]:
    return _BY_PURPOSE.validate_json(LIST.read_bytes())


def shipped_lessons(name: str) -> dict[str, str]:
    return shipped()[name].lessons if name in shipped() else {}


def write_list(entries: dict[str, Shipped]) -> None:
    LIST.write_bytes(_BY_PURPOSE.dump_json(entries, indent=2) + b"\n")
    shipped.cache_clear()
