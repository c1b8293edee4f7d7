"""An author's frozen dataclasses as types of artifact: their names, their lines, and how they are stored."""

import re
import string
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from itertools import product
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from agents.authoring.errors import ThinkerError, in_words
from agents.authoring.words import INPUT, one_line
from agents.documents import MAX_STATEMENT_TOKENS, clip
from agents.thinker.artifacts import ArtifactType, Value
from agents.thinker.tools import Refused

MAX_VALUES = 10_000
MAX_VALUE_BYTES = 1_000_000
# A value that a tool takes is an option of a choice, and the built-in model reads four of those at once.
OPTION_TOKENS = 100
LABEL_TOKENS = 40
# The loop's own parts of the state, and the names to which it gives a meaning in a condition.
RESERVED = frozenset({"objective", "progress", "moves", "counts", "context", "outcome", "next", INPUT})

BETWEEN_WORDS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
WEB_ADDRESS = re.compile(r"(?:https?://|/(?![/\\]))\S*", re.IGNORECASE)
AS_JSON = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


@dataclass(frozen=True)
class AuthoredValue(Value):
    """One of an author's values, as `original`, with all that a run shows and stores of it."""

    type: ArtifactType = field()
    # What the model sees. `text` is the same line, whole.
    line: str
    shown: Mapping[str, str] = field(default_factory=dict)
    text: str = ""
    title: str = ""
    url: str = ""
    json: str = ""
    original: Any = None

    @property
    def digest(self) -> str:
        return self.line

    @property
    def label(self) -> str:
        return self.title or self.line

    @property
    def views(self) -> Mapping[str, str]:
        return self.shown

    @property
    def identity(self) -> Hashable:
        try:
            hash(self.original)
        except TypeError:  # It holds a list or a dict.
            return _EqualTo(self.original)
        return self.original  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _EqualTo:
    """Lets a dataclass that cannot be hashed be in a set. It hashes by those of its fields that can."""

    value: Any

    def __hash__(self) -> int:
        compared = (getattr(self.value, one.name) for one in fields(self.value) if one.compare)
        return hash(tuple(part for part in compared if isinstance(part, str | int)))


class ValueClass:
    """One of a thinker's dataclasses. `viewed` is what conditions read beside its line: attributes, or the input."""

    def __init__(self, cls: type, *, prefix: str, is_option: bool, viewed: Iterable[str] = ()) -> None:
        noun = noun_of(cls)
        self.cls = cls
        self.type = artifact_type(noun, _plural(noun), prefix)
        self._tokens = OPTION_TOKENS if is_option else MAX_STATEMENT_TOKENS
        self._viewed = tuple(viewed)
        self._adapter = _adapter_for(cls)

    def wrap(self, value: object, run_input: str) -> AuthoredValue:
        """Returns the value as it will read back once stored, so that a resumed run has the same. Raises Refused."""
        try:
            stored = self._adapter.dump_json((value,), warnings=False)[1:-1]
            if len(stored) > MAX_VALUE_BYTES:
                raise Refused(f"One {self.cls.__name__} is larger than {MAX_VALUE_BYTES:,} bytes as JSON.")
            return self.load(stored.decode(), run_input)
        except Refused:
            raise
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, [self.cls.__name__, *problem["loc"][1:2]]))
            raise Refused(f"{place} does not fit its annotation. {one_line(problem['msg'])}.") from None
        except Exception as error:
            raise Refused(f"One {self.cls.__name__} cannot be stored or shown ({in_words(error)}).") from None

    def load(self, stored: str, run_input: str) -> AuthoredValue:
        (value,) = self._adapter.validate_json(f"[{stored}]")
        text = one_line(str(value)) or self.type.noun
        viewed = {name: run_input if name == INPUT else str(getattr(value, name)) for name in self._viewed}
        shown = {name: clip(one_line(words), MAX_STATEMENT_TOKENS) for name, words in viewed.items()}
        label, url = _optional_text(value, "label"), _optional_text(value, "url")
        url = url if WEB_ADDRESS.fullmatch(url) else ""
        line, title = clip(text, self._tokens), clip(label, LABEL_TOKENS)
        return AuthoredValue(self.type, line, shown, text, title, url, stored, value)


def artifact_type(noun: str, plural: str, prefix: str) -> ArtifactType:
    return ArtifactType(noun, plural, prefix, limit=MAX_VALUES, unit=plural.replace("_", " "))


def noun_of(cls: type) -> str:
    """Returns what conditions and the state call a class's values: `help_page` for HelpPage."""
    return BETWEEN_WORDS.sub("_", cls.__name__.strip("_")).lower()


def prefixes_for(classes: Iterable[type]) -> dict[type, str]:
    """Gives each class the letters that its values' ids begin with: its initial or, if that is taken, two letters."""
    prefixes: dict[type, str] = {}
    for cls in classes:
        first, *rest = re.findall("[a-z]", noun_of(cls)) or ["x"]
        pairs = ("".join(pair) for pair in product(first + string.ascii_lowercase, [*rest, *string.ascii_lowercase]))
        prefixes[cls] = next(one for one in (first, *pairs) if one not in prefixes.values())
    return prefixes


def has_attribute(cls: type, name: str) -> bool:
    return name in {one.name for one in fields(cls)} or isinstance(getattr(cls, name, None), property)


def require_frozen_dataclass(cls: Any, role: str) -> type:
    """Returns the class. `role` begins the error, as in "open_ticket takes"."""
    if not (isinstance(cls, type) and is_dataclass(cls)):
        name = cls.__name__ if isinstance(cls, type) else one_line(repr(cls))
        raise ThinkerError(f"{role} {name}, which is not a dataclass. Wrap it in a @dataclass(frozen=True).")
    if not cls.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        raise ThinkerError(f"{role} {cls.__name__}, which is not frozen. Declare it with @dataclass(frozen=True).")
    return cls


def _optional_text(value: object, attribute: str) -> str:
    return one_line(text) if isinstance(text := getattr(value, attribute, None), str) else ""


def _plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    plural = f"{noun}es" if noun.endswith(("s", "x", "z", "ch", "sh")) else f"{noun}s"
    return f"{noun}_values" if plural in RESERVED else plural


def _adapter_for(cls: type) -> TypeAdapter[Any]:
    """Returns what writes a 1-tuple of the class as JSON and reads it back. The tuple carries the configuration."""
    try:
        hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    except Exception as error:
        raise ThinkerError(f"The annotations of {cls.__name__} cannot be read ({in_words(error)}).") from None
    for one in fields(cls):
        if hints[one.name] in (Any, object) or not _describes_json(hints[one.name]):
            raise ThinkerError(
                f"{cls.__name__}.{one.name} cannot be stored. Annotate it as text, a number, a date, a path, an enum, "
                "another dataclass, or a tuple, list or dict of those."
            )
    return TypeAdapter(tuple[cls], config=AS_JSON)  # type: ignore[valid-type]


def _describes_json(annotation: Any) -> bool:
    try:
        TypeAdapter(tuple[annotation]).json_schema()
    except PydanticUserError:
        return False
    return True
