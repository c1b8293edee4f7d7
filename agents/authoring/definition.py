"""A thinker as its author declares it, checked for mistakes, and made into a goal, tools and a history for each run."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agents.authoring.calling import Caller
from agents.authoring.errors import ThinkerError
from agents.authoring.tools import DEFAULT_TIMEOUT, DeclaredTool, FunctionTool, annotations_of, can_be_called_with
from agents.authoring.values import (
    RESERVED,
    AuthoredValue,
    ValueClass,
    has_attribute,
    noun_of,
    prefixes_for,
    require_frozen_dataclass,
)
from agents.authoring.words import INPUT, filled, names_input, one_line
from agents.documents import estimate_tokens
from agents.thinker.artifacts import ArtifactType
from agents.thinker.goal import MAX_CONDITIONS, MAX_QUESTION_TOKENS, MAX_TURN_BUDGET, Goal, floor_for
from agents.thinker.history import History
from agents.thinker.thinker import DecisionThinker
from agents.thinker.tools import Refused
from decisions.providers.strict_json import UNSTORABLE
from decisions.questions import BACKTICKED

MAX_INPUT_CHARACTERS = 10_000
MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True, kw_only=True)
class Thinker:
    """
    An agent of one's own. A run begins with the value that `start` makes of the run's input. The model then picks
    `tools` and values to run them on, and the values of the class `answer` that meet the `conditions` are the answer.

    Raises ThinkerError for a mistake. docs/thinkers.md describes every argument.
    """

    objective: str
    start: Callable[..., Any]
    tools: Sequence[Callable[..., Any]]
    answer: type
    conditions: Sequence[str] = ()
    name: str = ""
    input_label: str = "Input"
    topic: str = ""
    threshold: float = 0.5
    finish_threshold: float | None = None
    turn_budget: int = 100
    stop_at_first: bool = False

    compiled: "Compiled" = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        _check_arguments(self)
        object.__setattr__(self, "compiled", Compiled(self))

    def begin(self, text: str = "") -> DecisionThinker:
        """Returns the loop for one run on this input, for a caller that asks a model itself. Raises Refused."""
        compiled = self.compiled
        history = History(compiled.start_from(text), compiled.types)
        return DecisionThinker(compiled.goal_for(text), compiled.tools_for(text, Caller()), history)


class Compiled:
    """What a thinker's annotations come to: its tools, and a type of artifact for each of its classes."""

    def __init__(self, thinker: Thinker) -> None:
        self._thinker = thinker
        self.tools = [DeclaredTool.of(function) for function in thinker.tools]
        self._starts = _start_classes(thinker.start, self.tools)
        answer = require_frozen_dataclass(thinker.answer, "The answer is")
        named = [cls for one in self.tools for cls in (one.takes, *one.gives)]
        classes = list(dict.fromkeys([*self._starts, *named]))
        _check_names_differ("tools", (one.name for one in self.tools))
        _check_names_differ("classes", map(noun_of, classes))
        _check_paths(self._starts, self.tools, answer)

        taken, viewed = {one.takes for one in self.tools}, self._views_named()
        self.classes = {
            cls: ValueClass(cls, prefix=prefix, is_option=cls in taken, viewed=viewed if cls is answer else ())
            for cls, prefix in prefixes_for(classes).items()
        }
        _check_names_differ("parts of the state", [*(kind.plural for kind in self.types), *viewed])
        self.answer_type = self.classes[answer].type

    @property
    def types(self) -> list[ArtifactType]:
        return [one.type for one in self.classes.values()]

    @property
    def shape(self) -> dict[str, Any]:
        """What must stay the same for a stored run to go on, as JSON."""
        answer = self.answer_type
        return {
            "answer": [answer.noun, answer.plural, answer.prefix],
            "classes": [[kind.noun, kind.prefix] for kind in self.types],
            "tools": [[one.name, noun_of(one.takes)] for one in self.tools],
            "views": self._views_named(),
        }

    @property
    def takes_input(self) -> bool:
        return self._model_reads_input or can_be_called_with(self._thinker.start, arguments=1)

    def start_from(self, text: str) -> AuthoredValue:
        """Checks a run's input, and returns its first value. Raises Refused, or ThinkerError for a mistake."""
        self._check_input(text)
        start = self._thinker.start
        given = Caller().call(start, *[text] * can_be_called_with(start, arguments=1), timeout=DEFAULT_TIMEOUT)
        if len(given) != 1 or type(given[0]) not in self._starts:
            gave = type(given[0]).__name__ if len(given) == 1 else f"{len(given):,} values"
            wanted = " or ".join(cls.__name__ for cls in self._starts)
            raise ThinkerError(f"`start` gave {gave}, and must give one {wanted}.")
        try:
            return self.classes[type(given[0])].wrap(given[0], text)
        except Refused as refusal:
            raise ThinkerError(str(refusal)) from None

    def goal_for(self, text: str) -> Goal:
        thinker = self._thinker
        return Goal(
            objective=filled(thinker.objective, text),
            answer_type=self.answer_type,
            conditions=tuple(filled(one, text, keep_reference=True) for one in thinker.conditions),
            topic=filled(thinker.topic, text),
            threshold=thinker.threshold,
            finish_threshold=_finish_threshold(thinker),
            turn_budget=thinker.turn_budget,
            floor=floor_for(thinker.threshold),
            stop_at_first=thinker.stop_at_first,
            offers_finish=_finish_threshold(thinker) < 1,
        )

    def tools_for(self, text: str, caller: Caller) -> list[FunctionTool]:
        return [FunctionTool(declared, self.classes, text, caller) for declared in self.tools]

    @cached_property
    def _model_reads_input(self) -> bool:
        thinker, declared = self._thinker, [one.declaration for one in self.tools]
        words = [thinker.objective, thinker.topic, *thinker.conditions]
        words += [text for one in declared for text in (one.description, one.question)]
        return any(map(names_input, words))

    def _check_input(self, text: str) -> None:
        if UNSTORABLE.search(text):
            raise Refused("The input must be text, without a NUL or half a surrogate pair.")
        if len(text) > MAX_INPUT_CHARACTERS:
            raise Refused(f"Keep the input to {MAX_INPUT_CHARACTERS:,} characters.")
        if self._model_reads_input and not one_line(text):
            raise Refused("This thinker needs an input.")
        if self._model_reads_input and estimate_tokens(text) > MAX_QUESTION_TOKENS:
            raise Refused(f"Keep the input to {MAX_QUESTION_TOKENS} tokens, about 50 plain words.")

    def _views_named(self) -> list[str]:
        """Returns what the conditions name in backticks: the input, and fields and properties of the answer's class."""
        answer = self._thinker.answer
        names = dict.fromkeys(name for one in self._thinker.conditions for name in BACKTICKED.findall(one))
        viewed = [name for name in names if name != noun_of(answer) and has_attribute(answer, name)]
        if reserved := next((name for name in viewed if name in RESERVED), None):
            raise ThinkerError(
                f"`{reserved}` has a meaning of its own in a condition. Rename {answer.__name__}.{reserved}."
            )
        return viewed + [INPUT] * (INPUT in names)


def _finish_threshold(thinker: Thinker) -> float:
    if thinker.finish_threshold is None:
        # The model cannot know what an untried move would give, and the built-in one is often sure that it is done.
        return 0 if thinker.stop_at_first else 1
    return thinker.finish_threshold


def _check_arguments(thinker: Thinker) -> None:
    for name in ("objective", "topic", "name", "input_label"):
        if not isinstance(getattr(thinker, name), str):
            raise ThinkerError(f"`{name}` must be text.")
    if not one_line(thinker.objective):
        raise ThinkerError("`objective` is blank. Say in one sentence what the thinker looks for.")
    if not isinstance(thinker.tools, list | tuple) or not thinker.tools:
        raise ThinkerError("`tools` must be a list of at least one tool.")
    conditions = thinker.conditions
    if not isinstance(conditions, list | tuple) or not all(isinstance(one, str) and one.strip() for one in conditions):
        raise ThinkerError("`conditions` must be a list of yes/no questions, each of them text.")
    if len(conditions) > MAX_CONDITIONS:
        raise ThinkerError(f"A thinker can have at most {MAX_CONDITIONS} conditions.")
    if max(map(estimate_tokens, [thinker.objective, thinker.topic, *conditions])) > MAX_QUESTION_TOKENS:
        raise ThinkerError(
            f"Keep the objective, the topic and each condition to {MAX_QUESTION_TOKENS} tokens, about 50 plain words."
        )
    if max(len(thinker.name), len(thinker.input_label)) > MAX_NAME_CHARACTERS:
        raise ThinkerError(f"Keep `name` and `input_label` to {MAX_NAME_CHARACTERS} characters.")
    for name, value in (("threshold", thinker.threshold), ("finish_threshold", _finish_threshold(thinker))):
        if not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ThinkerError(f"`{name}` must be a number from 0 to 1.")
    if not isinstance(thinker.turn_budget, int) or not 1 <= thinker.turn_budget <= MAX_TURN_BUDGET:
        raise ThinkerError(f"`turn_budget` must be a whole number from 1 to {MAX_TURN_BUDGET:,}.")


def _start_classes(start: Any, tools: list[DeclaredTool]) -> list[type]:
    """Returns what `start` may give: the class that it is or is annotated with, or else any that a tool takes."""
    if not callable(start):
        raise ThinkerError("`start` must be a class or a function, which is called with the run's input.")
    declared = start if isinstance(start, type) else annotations_of(start, "`start`").get("return")
    classes = [require_frozen_dataclass(declared, "`start` gives")] if declared else [one.takes for one in tools]
    if not (can_be_called_with(start, arguments=1) or can_be_called_with(start, arguments=0)):
        name = getattr(start, "__name__", "it")
        raise ThinkerError(f"`start` is called with the run's input alone, and {name} needs more arguments.")
    return list(dict.fromkeys(classes))


def _check_names_differ(what: str, names: Iterable[str]) -> None:
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
        raise ThinkerError(f"Two {what} are called {twice}. Rename one of them.")


def _check_paths(starts: list[type], tools: list[DeclaredTool], answer: type) -> None:
    """Raises ThinkerError unless a run can come to use every tool, and to have a value of the answer's class."""
    if not any(answer in one.gives for one in tools):
        raise ThinkerError(
            f"No tool gives {answer.__name__}, so there could be no answer. Add one, or change `answer`."
        )
    reached = set(starts)
    for _ in tools:
        reached |= {cls for one in tools if one.takes in reached for cls in one.gives}
    if idle := next((one for one in tools if one.takes not in reached), None):
        raise ThinkerError(f"{idle.name} takes {idle.takes.__name__}, which nothing leads to from `start`.")
