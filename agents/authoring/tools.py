"""An author's typed functions as tools."""

import collections.abc
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from agents.authoring.calling import Caller
from agents.authoring.errors import ThinkerError, in_words
from agents.authoring.values import MAX_VALUES, AuthoredValue, ValueClass, require_frozen_dataclass
from agents.authoring.words import filled, one_line
from agents.thinker.artifacts import Artifact
from agents.thinker.thinker import FINISH
from agents.thinker.tools import Refused, Tool

DEFAULT_TIMEOUT = 30
LONGEST_TIMEOUT = 24 * 3600
DECLARATION = "__meshsite_tool__"
# A set is not among them, since its order would differ from run to run.
SEVERAL = {
    list,
    *(getattr(collections.abc, name) for name in ("Sequence", "Iterable", "Iterator", "Generator")),
    *(getattr(collections.abc, name) for name in ("AsyncIterable", "AsyncIterator", "AsyncGenerator")),
}

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    description: str
    question: str
    timeout: float


def tool(description: str, *, question: str = "", timeout: float = DEFAULT_TIMEOUT) -> Callable[[F], F]:
    """
    Makes a function a tool, and leaves it callable as it was. Its annotations say what it takes and gives.

    The model reads `description` when it picks a tool, and `question` when it picks the value to run this one on.
    """
    if not isinstance(description, str) or not description.strip():
        name = getattr(description, "__name__", "A tool")
        raise ThinkerError(f'{name} has no description. Give it one, as in @tool("Open a ticket").')
    if not isinstance(timeout, int | float) or not 0 < timeout <= LONGEST_TIMEOUT:
        raise ThinkerError(f"A tool's timeout is a number of seconds, above 0 and at most {LONGEST_TIMEOUT:,}.")

    def declare(function: F) -> F:
        setattr(function, DECLARATION, Declaration(description, str(question), timeout))
        return function

    return declare


@dataclass(frozen=True)
class DeclaredTool:
    """A function under `@tool`, with the classes that its annotations name."""

    function: Callable[..., Any]
    name: str
    declaration: Declaration
    takes: type
    gives: tuple[type, ...]

    @classmethod
    def of(cls, function: Any) -> "DeclaredTool":
        """Reads a function's annotations. Raises ThinkerError if they do not describe a tool."""
        name = getattr(function, "__name__", None) or one_line(repr(function))
        if not hasattr(function, DECLARATION):
            raise ThinkerError(f'{name} is not a tool. Put @tool("What it does") above it.')
        if name == FINISH:
            raise ThinkerError(f"A tool cannot be called {FINISH}, which is the move that ends a run. Rename it.")
        if not can_be_called_with(function, arguments=1):
            raise ThinkerError(f"{name} must take exactly one argument: the value that it runs on.")
        hints, parameter = annotations_of(function, name), next(iter(inspect.signature(function).parameters))
        if parameter not in hints:
            raise ThinkerError(f"{name} has no annotation on `{parameter}`. Annotate it with the class that it takes.")
        if "return" not in hints:
            raise ThinkerError(f"{name} has no return annotation. Add what it gives, as in `-> list[Message]`.")
        if not (gives := tuple(dict.fromkeys(_classes_in(hints["return"])))):
            raise ThinkerError(f"{name} is annotated to give nothing. A tool gives a value, or a list of values.")
        takes = require_frozen_dataclass(hints[parameter], f"{name} takes")
        gives = tuple(require_frozen_dataclass(one, f"{name} gives") for one in gives)
        return cls(function, name, getattr(function, DECLARATION), takes, gives)


class FunctionTool(Tool[AuthoredValue]):
    """A declared tool in one run. `text` is the run's input."""

    def __init__(self, declared: DeclaredTool, classes: Mapping[type, ValueClass], text: str, caller: Caller) -> None:
        self._declared, self._input, self._caller = declared, text, caller
        self._gives = {cls: classes[cls] for cls in declared.gives}
        self.name, self.takes = declared.name, classes[declared.takes].type
        self.gives, *others = (one.type for one in self._gives.values())
        self.also_gives = tuple(others)
        self.description = filled(declared.declaration.description, text)
        usual = f"Which {self.takes.one} is most likely to help with `objective`?"
        self.question = filled(declared.declaration.question, text) or usual

    def run(self, artifact: Artifact[AuthoredValue]) -> list[AuthoredValue]:
        declared = self._declared
        given = self._caller.call(declared.function, artifact.value.original, timeout=declared.declaration.timeout)
        if len(given) > MAX_VALUES:
            raise Refused(f"It gave more than {MAX_VALUES:,} values.")
        if stray := next((type(value) for value in given if type(value) not in self._gives), None):
            promised = " or ".join(cls.__name__ for cls in self._gives)
            raise Refused(f"It gave {stray.__name__}, where its annotation says {promised}.")
        return [self._gives[type(value)].wrap(value, self._input) for value in given]


def can_be_called_with(function: Callable[..., Any], *, arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except (TypeError, ValueError):
        return False
    return True


def annotations_of(function: Callable[..., Any], name: str) -> dict[str, Any]:
    try:
        return get_type_hints(function) if inspect.isroutine(function) else {}
    except Exception as error:
        raise ThinkerError(f"The annotations of {name} cannot be read ({in_words(error)}).") from None


def _classes_in(annotation: Any) -> Iterable[Any]:
    """Returns the classes in an annotation such as `list[Link | Sentence] | None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType, tuple) or origin in SEVERAL:
        inside = arguments[:1] if origin in SEVERAL else arguments
        return [cls for one in inside for cls in _classes_in(one)]
    return [] if annotation in (NoneType, None, ...) else [annotation]
