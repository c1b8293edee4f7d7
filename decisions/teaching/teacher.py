"""Teaches questions: gets the examples' features, tries each kind of lesson by cross-validation, and fits the best."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import ParamSpec, Protocol, TypeVar, cast

import numpy as np

from decisions.builtin.features import Features, Vector
from decisions.builtin.lesson import Calibration, Kind, Lesson, wording_of
from decisions.builtin.parts import as_words, option_texts
from decisions.builtin.store import Identity
from decisions.builtin_limits import MAX_LETTERED
from decisions.errors import CallFailed, ErrorKind
from decisions.limits import passes_for
from decisions.questions import Answer, Question, Questions, Readable, Score
from decisions.teaching import folds
from decisions.teaching.fitting import Case, Recipe, calibrate, fit
from decisions.teaching.results import KINDS, UNTAUGHT, Taught, Trial, choose

P = ParamSpec("P")
R = TypeVar("R")
Progress = Callable[[str, int, int], Awaitable[object]]

MAX_PASSES = 1500
# Near copies count as one example.
LEAST_EXAMPLES, LEAST_OF_AN_OPTION = 8, 2
# The reader is tried on a sample first, and reads more only if it shows promise.
SMALLEST_SAMPLE, LARGEST_SAMPLE, SAMPLED_OF_AN_OPTION = 100, 200, 4
# The same, where an answer takes several passes.
COSTLY_SAMPLE = 40
# With more options, that sample holds too few of each to learn from the hidden state.
MOST_OPTIONS_FOR_HIDDEN = LARGEST_SAMPLE // SAMPLED_OF_AN_OPTION
# An embedding lesson that is right this often leaves the reader too little to gain.
GOOD_ENOUGH = 0.97
EMBEDDED_AT_ONCE, READ_AT_ONCE = 256, 8

NOTES = {
    "embedding": "The lesson answers from the screen's embedding, with no pass of the reader.",
    "rescaled": "The lesson rescales the reader's own answer.",
    "hidden": "The lesson answers from the reader's hidden state, with one pass.",
}


@dataclass(frozen=True)
class Example:
    """
    A state, and the right option for some of the questions, by their ids.

    `questions` holds this example's own wording or options, where they vary. A `group` stays within one fold.
    """

    state: Readable
    labels: Mapping[str, str]
    questions: Questions | None = None
    group: str = ""


class FeatureSource(Protocol):
    """What teaching needs of the built-in model. `decisions.builtin.client.ModelClient` is one."""

    async def identity(self) -> Identity: ...
    async def embed(self, texts: Sequence[str]) -> Vector: ...
    async def features(
        self, cases: Sequence[tuple[Readable, Question]], *, untaught: bool = False, hidden: bool = False
    ) -> list[Features]: ...


async def teach(
    questions: Questions,
    examples: Sequence[Example],
    model: FeatureSource,
    progress: Progress | None = None,
    *,
    kinds: Collection[str] = KINDS,
    max_passes: int = MAX_PASSES,
    any_wording: bool = False,
    any_options: bool = False,
) -> dict[str, Taught]:
    """
    Teaches each question from the examples whose label is one of its options. It stores nothing.

    `progress` is awaited with a stage, and how much of it is done out of a total. To cancel, raise in it or cancel
    the task. `kinds` are the candidates, and `max_passes` bounds the reader's work on each question. A lesson holds
    only for its question's wording and options, unless `any_wording` or `any_options` says that they vary.

    Raises CallFailed if the model does.
    """
    models = await model.identity()
    taught = {}
    for number, (name, question) in enumerate(questions.items(), 1):
        suffix = f" (question {number} of {len(questions)})" if len(questions) > 1 else ""
        teacher = Teacher(question, model, progress, suffix, kinds, max_passes, any_options)
        for position, example in enumerate(examples):
            teacher.add(position, example, (example.questions or {}).get(name, question), example.labels.get(name))
        result = taught[name] = await teacher.teach()
        if result.lesson:
            lesson = replace(
                result.lesson,
                any_options=any_options,
                wording="" if any_wording or any_options else wording_of(question),
                reader="" if result.lesson.kind == "embedding" else models.reader,
                screen=models.screen,
            )
            taught[name] = replace(result, lesson=lesson)
    if await model.identity() != models:
        raise CallFailed(ErrorKind.INTERRUPTED, "The built-in model was changed while it was being taught.")
    return taught


@dataclass(frozen=True)
class Labelled:
    position: int
    example: Example
    question: Question
    label: str


@dataclass
class Teacher:
    """Teaches one question."""

    question: Question
    model: FeatureSource
    progress: Progress | None
    stage_suffix: str
    kinds: Collection[str]
    max_passes: int
    any_options: bool
    # Both in the same order, any start of which is a fair sample.
    labelled: list[Labelled] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    descriptions: dict[str, Vector] = field(default_factory=dict)
    passes: int = 0

    def add(self, position: int, example: Example, question: Question, label: str | None) -> None:
        options = question.option_names
        if label in options and (self.any_options or options == self.question.option_names):
            self.labelled.append(Labelled(position, example, question, label))

    async def teach(self) -> Taught:
        count = len(self.labelled)
        self.labelled = [self.labelled[index] for index in folds.sampling_order(self._labels())]
        if lack := _lack(list(range(count)), self._labels()) or _lack(await self._embed(), self._labels()):
            return Taught("too_few", lack, count)
        trials = await self._try_each_kind()
        candidates = {kind: trial for kind, trial in trials.items() if kind in self.kinds}
        before = trials[UNTAUGHT]
        after = choose(candidates) if candidates else before
        if after is before:
            note = "No lesson did better than the model as it is. More examples may change that."
            return Taught("no_gain", note, count, self.passes, None, before, before, trials)
        lesson = await self._fit_on_all(after)
        note = NOTES[lesson.kind] + self._caveat()
        return Taught("taught", note, count, self.passes, lesson, before, after, trials)

    async def _embed(self) -> list[int]:
        """Makes the cases, and returns a number for each that its near copies share."""
        features = await self._features("Embedding the examples", range(len(self.labelled)))
        embeddings = np.stack([each.embedding for each in features])
        copies = await _in_thread(folds.near_copies, embeddings, [each.example.group for each in self.labelled])
        self.cases = [
            Case(each.position, found, each.question.option_names, each.label, fold)
            for each, found, fold in zip(self.labelled, features, folds.deal(copies, self._labels()), strict=True)
        ]
        texts = {option: as_words(text) for option, text in option_texts(self.question).items() if text}
        self.descriptions = dict(zip(texts, await self.model.embed(list(texts.values())), strict=True))
        return copies

    async def _try_each_kind(self) -> dict[str, Trial]:
        trials = {}
        if "embedding" in self.kinds and not self.any_options:
            trials["embedding"] = await self._cross_validate("embedding", self.cases)
        embedding = trials.get("embedding")
        wants_hidden = self._hidden_is_possible() and not (embedding and embedding.accuracy >= GOOD_ENOUGH)
        # The untaught answers get a share of the passes, unless they come with the hidden state or are all there is.
        shared = wants_hidden and self._one_pass_gives_both
        allowance = 0 if shared else self.max_passes // (3 if wants_hidden or embedding else 1)
        if wants_hidden:
            trials |= await self._try_hidden(self.max_passes - allowance, against_embedding=embedding is not None)
        if not shared:
            await self._ask_untaught(allowance // self._untaught_passes, rivals=list(trials.values()))
        trials[UNTAUGHT] = self._untaught_trial()
        if "rescaled" in self.kinds and _can_be_fitted(read := self._cases_for("rescaled")):
            trials["rescaled"] = await self._cross_validate("rescaled", read)
        return trials

    async def _try_hidden(self, most: int, *, against_embedding: bool) -> dict[str, Trial]:
        """Tries the hidden state on a first sample, and on more if it does better there than the embedding."""
        both = self._one_pass_gives_both
        await self._read(min(self._first_sample(), most), untaught=both, hidden=True)
        read = self._cases_for("hidden")
        if min(len(self.cases), most) > len(read):
            promising = True
            if against_embedding and _can_be_fitted(read):
                embedding = await self._cross_validate("embedding", read)
                promising = (await self._cross_validate("hidden", read)).brier < embedding.brier
            if promising:
                await self._read(most, untaught=both, hidden=True, start=len(read))
                read = self._cases_for("hidden")
        if not _can_be_fitted(read) or not self._covers_the_options(read):
            return {}
        return {"hidden": await self._cross_validate("hidden", read)}

    async def _ask_untaught(self, most: int, rivals: Sequence[Trial]) -> None:
        """Has the model as it is answer a first sample, and more unless a lesson is far ahead of it there."""
        await self._read(
            min(self._first_sample() if self._untaught_passes == 1 else COSTLY_SAMPLE, most), untaught=True
        )
        untaught = self._untaught_trial()
        if not any(rival.is_far_ahead_of(untaught) for rival in rivals):
            await self._read(most, untaught=True, start=untaught.count)

    def _first_sample(self) -> int:
        size = min(max(SMALLEST_SAMPLE, SAMPLED_OF_AN_OPTION * len(self.question.option_names)), LARGEST_SAMPLE)
        # Reading a few more examples costs less than finding out whether it is worth it.
        return len(self.cases) if len(self.cases) <= 1.5 * size else size

    def _untaught_trial(self) -> Trial:
        read = self._cases_for("rescaled")
        return self._trial(UNTAUGHT, read, {case.position: _untaught_answer(case) for case in read})

    def _hidden_is_possible(self) -> bool:
        fixed_and_few = not self.any_options and len(self.question.option_names) <= MOST_OPTIONS_FOR_HIDDEN
        return "hidden" in self.kinds and fixed_and_few and self._covers_the_options(self.cases)

    def _covers_the_options(self, cases: Sequence[Case]) -> bool:
        """A hidden lesson never chooses an option that had no example. Only a scale can do without a level."""
        return isinstance(self.question, Score) or {case.label for case in cases} == set(self.question.option_names)

    @property
    def _one_pass_gives_both(self) -> bool:
        """Whether the pass that gives the hidden state is the one that the untaught answer comes from."""
        return all(len(case.options) <= MAX_LETTERED for case in self.cases)

    @property
    def _untaught_passes(self) -> int:
        return max(passes_for(each.question) for each in self.labelled)

    def _labels(self) -> list[str]:
        return [each.label for each in self.labelled]

    async def _read(self, stop: int, *, untaught: bool = False, hidden: bool = False, start: int = 0) -> None:
        """Adds the reader's features to the cases up to `stop`."""
        indexes = range(start, min(max(stop, 1), len(self.cases)))
        stage = "Reading more examples" if start else "Reading the examples" if hidden else "Asking the model as it is"
        found = await self._features(stage, indexes, untaught=untaught, hidden=hidden)
        for index, features in zip(indexes, found, strict=True):
            case = self.cases[index]
            both = features if hidden else replace(features, hidden=case.features.hidden)
            self.cases[index] = replace(case, features=both)
        self.passes += len(indexes) * (self._untaught_passes if untaught else 1)

    async def _features(
        self, stage: str, indexes: range, *, untaught: bool = False, hidden: bool = False
    ) -> list[Features]:
        asked = [(self.labelled[index].example.state, self.labelled[index].question) for index in indexes]
        step = READ_AT_ONCE if untaught or hidden else EMBEDDED_AT_ONCE
        found: list[Features] = []
        for start in range(0, len(asked), step):
            if not start:
                await self._report(stage, 0, len(asked))
            found += await self.model.features(asked[start : start + step], untaught=untaught, hidden=hidden)
            await self._report(stage, len(found), len(asked))
        return found

    def _cases_for(self, kind: str) -> list[Case]:
        """Returns the cases that have the features for a kind of lesson."""
        needed = {"embedding": "embedding", "rescaled": "untaught", "hidden": "hidden"}[kind]
        return [case for case in self.cases if getattr(case.features, needed) is not None]

    def _recipe(self, kind: Kind) -> Recipe:
        options = self.question.option_names
        if self.any_options:
            options = tuple(option for option in options if all(option in case.options for case in self.cases))
        uses_untaught = kind == "rescaled" or (kind == "hidden" and self._one_pass_gives_both)
        return Recipe(kind, options, self.descriptions, uses_untaught)

    async def _cross_validate(self, kind: Kind, cases: Sequence[Case]) -> Trial:
        """Answers each case by a lesson that was fitted on the other folds."""
        recipe, held_out = self._recipe(kind), list[tuple[Lesson, Case]]()
        numbers = sorted({case.fold for case in cases})
        for done, fold in enumerate(numbers):
            await self._report(f"Trying a lesson of the kind “{kind}”", done, len(numbers))
            lesson = await _in_thread(fit, recipe, [case for case in cases if case.fold != fold])
            held_out += [(lesson, case) for case in cases if case.fold == fold]
        calibration = await _in_thread(calibrate, held_out)
        trial = self._trial(kind, cases, await _in_thread(_answers, held_out, calibration))
        return replace(trial, calibration=calibration)

    async def _fit_on_all(self, chosen: Trial) -> Lesson:
        await self._report("Fitting the lesson", 0, 1)
        lesson = await _in_thread(fit, self._recipe(cast(Kind, chosen.kind)), self._cases_for(chosen.kind))
        await self._report("Fitting the lesson", 1, 1)
        return lesson.calibrated(chosen.calibration)

    def _trial(self, kind: str, cases: Sequence[Case], answers: Mapping[int, Answer]) -> Trial:
        passes = {"embedding": 0, "hidden": 1}.get(kind, self._untaught_passes)
        seconds = median(case.features.seconds_to_embed + passes * case.features.seconds_a_pass for case in cases)
        labels = {case.position: case.label for case in cases}
        return Trial(kind, dict(sorted(answers.items())), labels, passes, seconds)

    def _caveat(self) -> str:
        counts = Counter(self._labels())
        scarce = sum(counts[option] < LEAST_OF_AN_OPTION for option in self.question.option_names)
        if self.any_options or not scarce:
            return ""
        return f" The figures say little about options with under {LEAST_OF_AN_OPTION} examples, which are {scarce}."

    async def _report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            await self.progress(stage + self.stage_suffix, done, total)


def _lack(copies: Sequence[int], labels: Sequence[str]) -> str:
    """Returns a sentence on why these examples are too few to teach from, or "" if they are enough."""
    distinct = len(set(copies))
    counting = ", counting near copies as one" if distinct < len(copies) else ""
    if distinct < LEAST_EXAMPLES:
        return f"Teaching needs at least {LEAST_EXAMPLES} examples, and has {distinct}{counting}."
    counts = Counter(label for _, label in set(zip(copies, labels, strict=True)))
    if sum(count >= LEAST_OF_AN_OPTION for count in counts.values()) < 2:
        return f"Teaching needs at least {LEAST_OF_AN_OPTION} examples each of two different answers{counting}."
    return ""


def _can_be_fitted(cases: Sequence[Case]) -> bool:
    return len(cases) >= LEAST_EXAMPLES and len({case.fold for case in cases}) > 1


def _untaught_answer(case: Case) -> Answer:
    weights = np.exp(np.asarray(case.features.untaught, np.float64))
    return Answer.likeliest(dict(zip(case.options, (weights / weights.sum()).tolist(), strict=True)))


def _answers(held_out: Sequence[tuple[Lesson, Case]], calibration: Calibration) -> dict[int, Answer]:
    return {
        case.position: Answer.likeliest(lesson.calibrated(calibration).probabilities(case.features, case.options))
        for lesson, case in held_out
    }


async def _in_thread(work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Computes beside the event loop and on one core, so that the model server keeps the others."""

    def on_one_core() -> R:
        # Only the libraries that are loaded by now can be limited, and this loads them all.
        import sklearn.linear_model  # noqa: F401
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
        return work(*args, **kwargs)

    return await asyncio.to_thread(on_one_core)
