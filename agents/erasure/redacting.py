"""Puts a marker in place of the searched text, where the rest of a name or a definition has to stay."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model

from agents.erasure.matching import ERASED, Certainty, Needle
from agents.erasure.values import find_in_value


@dataclass(frozen=True)
class Eraser:
    """Erases the occurrences that are at `least` so sure. `by` is None for a command run on the server."""

    needle: Needle
    least: Certainty
    by: User | None = None

    def finds(self, value: object) -> bool:
        hit = find_in_value(self.needle, value)
        return hit is not None and hit.certainty >= self.least

    def redact(self, value: Any, *, keys: bool = False) -> Any:
        """Returns a text or JSON without the searched text. The `keys` of objects count only if someone chose them."""
        if isinstance(value, list):
            return [self.redact(each, keys=keys) for each in value]
        if isinstance(value, dict):
            names = self.new_names(value) if keys else {}
            return {names.get(key, key): self.redact(each, keys=keys) for key, each in value.items()}
        if not (isinstance(value, str) and self.finds(value)):
            return value
        redacted = self.needle.redact(value, self.least)
        # It is still there if it was within base64.
        return ERASED if self.finds(redacted) else redacted

    def redact_row(self, row: Model, *columns: str) -> list[str]:
        """Redacts these fields without saving, and returns those that changed."""
        changed = [column for column in columns if self.finds(getattr(row, column))]
        for column in changed:
            redacted, longest = self.redact(getattr(row, column)), getattr(row._meta.get_field(column), "max_length", 0)
            setattr(row, column, redacted[:longest] if longest else redacted)
        return changed

    def new_names(self, names: Iterable[str]) -> dict[str, str]:
        """Returns a new name for each that holds the text. They differ from each other and from the rest."""
        names = list(dict.fromkeys(names))
        taken, renamed = {name.casefold() for name in names}, {}
        for name in filter(self.finds, names):
            candidates = (self.redact(name) + (f" {number}" if number > 1 else "") for number in count(1))
            renamed[name] = next(one for one in candidates if one.casefold() not in taken)
            taken.add(renamed[name].casefold())
        return renamed
