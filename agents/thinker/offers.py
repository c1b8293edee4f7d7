"""Which artifacts each tool could run on, how many it takes in one turn, and which of them the model is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import Ask, passes_over
from agents.thinker.history import History
from agents.thinker.tools import Tool
from decisions.limits import Limits
from decisions.questions import Answers, Choice
from decisions.tokens import start_of, tokens_in

Tools = Sequence[Tool[Any]]
Candidates = Mapping[Tool[Any], list[AnyArtifact]]

# The model picks from at least twice as many candidates as it takes, so that its choice still matters.
OFFERED_PER_TAKEN = 2
FEWEST_WINDOWS = 2
# With at most three to a window, an even split leaves none with a single option.
SMALLEST_WINDOW = 3
# The JSON around a window's question and lines, and around each line with its id.
WINDOW_TOKENS, OPTION_TOKENS = 32, 8


@dataclass(frozen=True)
class Offer:
    """
    The artifacts that a tool could run on in one turn, of which it will take `batch`.

    They are split into `windows`, each small enough to be the options of one question. Nothing is asked when all of
    them would be taken anyway. With `line_tokens`, the model is shown only so much of each one's line.
    """

    tool: Tool[Any]
    windows: tuple[tuple[AnyArtifact, ...], ...]
    batch: int
    line_tokens: int | None = None

    @property
    def candidates(self) -> list[AnyArtifact]:
        return [artifact for window in self.windows for artifact in window]

    @property
    def questions(self) -> dict[str, tuple[AnyArtifact, ...]]:
        if len(self.candidates) <= self.batch:
            return {}
        return {f"{self.tool.name}_{number}": window for number, window in enumerate(self.windows, 1)}

    def asks(self) -> list[Ask]:
        asks = []
        for name, window in self.questions.items():
            digests = {artifact.id: artifact.value.digest for artifact in window}
            if self.line_tokens:
                digests = {name: start_of(line, self.line_tokens) for name, line in digests.items()}
            question = Choice(self.tool.question, digests)
            passes = passes_over(max(digests.values(), key=len), question)
            asks.append(Ask({self.tool.takes.plural: digests}, {name: question}, passes=passes))
        return asks

    def chosen(self, answers: Answers) -> list[AnyArtifact]:
        """Returns the best `batch` candidates, oldest first. Probabilities are scaled by their window's size."""
        merit: dict[str, float] = {}
        for name, window in self.questions.items():
            answer = answers[name]
            # The model's own choice comes first, even where rounding left it just under another option.
            descending = sorted(answer.probabilities.values(), reverse=True)
            merit |= {option: p * len(window) for option, p in zip(answer.ranked(), descending, strict=True)}
        if not merit:
            return self.candidates
        best = set(sorted(merit, key=merit.__getitem__, reverse=True)[: self.batch])
        return [artifact for artifact in self.candidates if artifact.id in best]


def candidates_of(tools: Tools, history: History) -> Candidates:
    """Returns, for each tool that has any, the artifacts that it accepts and has not yet run on."""
    waiting = {
        tool: [
            artifact
            for artifact in history.artifacts[tool.takes]
            if not history.has_run(tool.name, artifact) and tool.accepts(artifact.value)
        ]
        for tool in tools
    }
    return {tool: artifacts for tool, artifacts in waiting.items() if artifacts}


def batch_size(candidates: Candidates, tools: Tools, *, turns_left: int) -> int:
    """Returns how many artifacts a tool takes in a turn: one, or enough to finish in time whatever the model picks."""
    moves = sum(len(artifacts) * _moves_from(tool, tools) for tool, artifacts in candidates.items())
    if moves <= turns_left:
        return 1
    # A turn can be spent on a tool with few candidates, so the last turns are kept for taking all that is left.
    return ceil(moves / max(1, turns_left - 2 * len(tools)))


def full_offer(tool: Tool[Any], candidates: list[AnyArtifact], batch: int, limits: Limits) -> Offer:
    return Offer(tool, _windows(candidates, limits.options), batch)


def rotating_offer(
    tool: Tool[Any], candidates: list[AnyArtifact], batch: int, limits: Limits, *, uses: int, head_tokens: int = 0
) -> Offer:
    """
    Offers only a few windows, and the next few each time the tool is used, so that every candidate comes up.
    `head_tokens` of the model's context are taken by what heads every call.
    """
    # A digest is sent twice, as a line and as an option, and a window may fill two thirds of a call.
    longest = max(len(artifact.value.digest.encode()) for artifact in candidates) + 16
    most, line_tokens = min(limits.options, limits.split_bytes // (3 * longest)), None
    if limits.context_tokens:
        room = int(limits.room_tokens - head_tokens - tokens_in(tool.question) - WINDOW_TOKENS) // 2
        longest = max(tokens_in(artifact.value.digest) for artifact in candidates) + OPTION_TOKENS
        most = min(most, room // longest)
        line_tokens = max(1, room // SMALLEST_WINDOW - OPTION_TOKENS) if most < SMALLEST_WINDOW else None
    windows = _windows(candidates, max(SMALLEST_WINDOW, most))
    wanted = max(FEWEST_WINDOWS, ceil(OFFERED_PER_TAKEN * batch / min(map(len, windows))))
    shown = {(uses * wanted + step) % len(windows) for step in range(wanted)}
    return Offer(tool, tuple(windows[place] for place in sorted(shown)), batch, line_tokens)


def _windows(candidates: list[AnyArtifact], most: int) -> tuple[tuple[AnyArtifact, ...], ...]:
    """Splits candidates into groups of even size, so that no question is left with a single option."""
    total, count = len(candidates), ceil(len(candidates) / most)
    return tuple(tuple(candidates[total * n // count : total * (n + 1) // count]) for n in range(count))


def _moves_from(tool: Tool[Any], tools: Tools) -> int:
    """Counts the tools that an input of this one can lead through. Each counts once, since they may form a circle."""
    reached, moves = {tool.name}, 0
    layer = [tool]
    while layer:
        later = [one for one in tools if any(earlier.may_give(one.takes) for earlier in layer)]
        layer, moves = [one for one in later if one.name not in reached], moves + 1
        reached |= {one.name for one in layer}
    return moves
