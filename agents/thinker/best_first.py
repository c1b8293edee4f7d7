"""
Plans the turns of a large run, so that the model judges the likeliest artifacts first and leaves the rest.

The tools run first, on everything. Then each turn is a *round*: it judges the unread artifacts that are most like the
finds so far. When a stretch of reading finds little, one round checks a sample of the rest, and if that finds
nothing, the run ends. Nothing here knows what is being looked for, or what the artifacts are.

Like the thinker, this does no I/O. Before each `plan()`, its caller embeds `texts_to_embed()` until there are none.
"""

import hashlib
import re
from collections import defaultdict
from functools import cached_property
from math import ceil

import numpy as np

from agents.thinker import offers, state
from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import pack
from agents.thinker.history import Round
from agents.thinker.offers import Candidates, Offer
from agents.thinker.ranking import Ranking, Vectors, finds_expected
from agents.thinker.thinker import FINISH, FINISH_DESCRIPTION, DecisionThinker, Ending, Plan
from decisions.limits import Limits

# A run that is expected to have no more artifacts to judge than this goes turn by turn, and judges them all.
TURN_BY_TURN_UP_TO = 300
JUDGE, SAMPLE = "judge_likeliest", "sample_the_rest"

# The tools may have a quarter of the turns, and take at least so many inputs in each.
TOOLS_SHARE_OF_TURNS = 4
FEWEST_INPUTS = 50
# Rounds start small, so that the first find comes soon and teaches the next round, and grow with what has been read.
FIRST_ROUND, USUAL_ROUND, ROUND_GROWTH = 4, 16, 1.1
# The first round need not wait for every embedding. Each round chooses among twice as many texts as the last.
FIRST_EMBEDDED, MOST_EMBEDDED_A_ROUND, EMBEDDED_AT_ONCE = 400, 16_000, 1000
# The finds have dried up when the latest quarter of the reading, and at least so many texts, gave few of them.
DRY_TEXTS, DRY_SHARE = 64, 0.25
FEW_OF_THE_FINDS = 0.1
SAMPLE_SIZE = 16

BETWEEN_SENTENCES = re.compile(r"(?<=[.?!;]) ")


class BestFirst:
    """Plans turns for a thinker, which hears and acts on them as usual. It judges `at_least` so many artifacts."""

    def __init__(self, thinker: DecisionThinker, *, at_least: int = 0) -> None:
        self._thinker = thinker
        self._history = thinker.history
        self._at_least = at_least
        self._ranking: Ranking | None = None

    def texts_to_embed(self) -> list[str]:
        """Returns the next texts whose embeddings the coming turn needs."""
        if self._candidates or self._is_last_turn or not self._unread():
            return []
        if self._ranking is None:
            goal = self._thinker.goal
            return BETWEEN_SENTENCES.split(goal.topic.strip() or goal.wanted or goal.objective)
        wanted = self._texts[self._ranking.known : self._choice_of()]
        return [alike[0].value.digest for alike in wanted[:EMBEDDED_AT_ONCE]]

    def add_embeddings(self, vectors: Vectors) -> None:
        """Takes the embeddings of what `texts_to_embed` last gave."""
        if self._ranking is None:
            self._ranking = Ranking(vectors, len(self._texts))
        else:
            values = (alike[0].value for alike in self._texts[self._ranking.known :][: len(vectors)])
            self._ranking.add(vectors, [f"{value.context.before} {value.digest}" for value in values])

    def plan(self, limits: Limits) -> Plan:
        """Works out the next turn: a tool's, a round, or the closing one."""
        candidates = self._candidates
        if self._is_last_turn or not (candidates or self._unread()):
            # The thinker's own closing turn judges whatever is left.
            return self._thinker.plan(limits)
        if candidates:
            offer = self._offer(candidates)
            return self._plan({offer.tool.name: offer.tool.description}, limits, offer=offer)
        plural = self._thinker.goal.answer_type.plural
        if not self._has_dried_up():
            return self._plan({JUDGE: f"Judge the likeliest {plural}"}, limits, round_=self._round(sample=False))
        if not self._history.rounds[-1].sample:
            moves = {SAMPLE: f"Check a sample of the other {plural}"}
            return self._plan(moves, limits, round_=self._round(sample=True))
        return self._plan({FINISH: FINISH_DESCRIPTION}, limits, ending=Ending.DRIED_UP)

    def finds_left(self) -> float:
        """Estimates how many finds there are among the unjudged artifacts."""
        read, unread = self._finds_by_place(), self._unread()
        places = np.setdiff1d(np.arange(1, len(read) + len(unread) + 1), list(read))
        return finds_expected(read, places[: len(unread)].tolist())

    def expected_judgements(self, artifacts: float) -> float:
        """Guesses how many of so many artifacts will have been judged when the run ends."""
        judged = len(self._history.judgements)
        in_order = [place for place, found in self._finds_by_place(samples=False).items() if found]
        until_dry = max(in_order, default=0) / (1 - DRY_SHARE) + DRY_TEXTS
        return min(artifacts, max(TURN_BY_TURN_UP_TO, self._at_least, until_dry, judged) + SAMPLE_SIZE)

    @property
    def _candidates(self) -> Candidates:
        return offers.candidates_of(self._thinker.tools, self._history)

    @property
    def _turns_left(self) -> int:
        """Counts the coming turn too."""
        return self._thinker.goal.turn_budget - self._history.turns

    @property
    def _is_last_turn(self) -> bool:
        return self._turns_left <= 1

    @cached_property
    def _texts(self) -> list[list[AnyArtifact]]:
        """
        The artifacts grouped by their text, once the tools are done. A footer that is on every page is thus read once
        and counts once. The order is that of their hashes, so that any stretch of it is a fair sample.
        """
        alike = defaultdict(list)
        for artifact in self._history.artifacts[self._thinker.goal.answer_type]:
            alike[hashlib.sha256(artifact.value.digest.encode()).digest()].append(artifact)
        return [alike[digest] for digest in sorted(alike)]

    def _unread(self) -> list[int]:
        judged = self._history.judgements
        return [text for text, alike in enumerate(self._texts) if any(one.id not in judged for one in alike)]

    def _embedded_by(self, rounds: int) -> int:
        """Returns how many texts a round chooses among, after so many others."""
        embedded = FIRST_EMBEDDED
        for _ in range(rounds):
            embedded += min(embedded, MOST_EMBEDDED_A_ROUND)
        return embedded

    def _choice_of(self) -> int:
        """Returns how many texts the coming round chooses among. One that is large, for lack of turns, needs more."""
        enough = len(self._texts) - len(self._unread()) + 4 * self._round_size()
        return min(len(self._texts), max(self._embedded_by(len(self._history.rounds)), enough))

    def _offer(self, candidates: Candidates) -> Offer:
        """Runs the first tool that has inputs. All of them will be taken, so the model is asked nothing."""
        turns = self._thinker.goal.turn_budget // TOOLS_SHARE_OF_TURNS - self._history.turns
        batch = max(FEWEST_INPUTS, offers.batch_size(candidates, self._thinker.tools, turns_left=turns))
        tool, waiting = next(iter(candidates.items()))
        return Offer(tool, (tuple(waiting[:batch]),), batch)

    def _round_size(self) -> int:
        """Returns a size at which the turns that are left would be enough for every text."""
        read = max(1, len(self._texts) - len(self._unread()))
        growth = max(ROUND_GROWTH, (len(self._texts) / read) ** (1 / self._turns_left))
        return max(min(FIRST_ROUND * (len(self._history.rounds) + 1), USUAL_ROUND), ceil(read * (growth - 1)))

    def _round(self, *, sample: bool) -> Round:
        assert self._ranking is not None
        unread = set(self._unread())
        known = range(self._choice_of())
        judged = {text: self._merit(self._texts[text]) for text in known if text not in unread}
        ranked = self._ranking.likeliest([text for text in known if text in unread], judged)
        ranks: list[int] = list(range(min(len(ranked), self._round_size())))
        if sample:
            # Closer together near the top, where a find that was missed is most likely to be.
            spread = np.geomspace(len(judged) + 1, len(judged) + len(ranked), SAMPLE_SIZE) - len(judged) - 1
            ranks = sorted({round(rank) for rank in spread})
        first_place = len(self._finds_by_place(samples=False)) + 1
        places = {
            artifact.number: first_place + rank
            for rank in ranks
            for artifact in self._texts[ranked[rank]]
            if artifact.id not in self._history.judgements
        }
        return Round(places, sample)

    def _merit(self, alike: list[AnyArtifact]) -> float:
        """Returns how far a text that was read was a find, from 0 to 1. Only the nearest misses count for much."""
        best = max(self._history.judgements[artifact.id].probability for artifact in alike)
        return min(1, best / self._thinker.goal.threshold) ** 3 if self._thinker.goal.threshold else 1

    def _finds_by_place(self, *, samples: bool = True) -> dict[int, bool]:
        """Returns whether the text at each place that was read was a find."""
        found: dict[int, bool] = defaultdict(bool)
        for round_ in self._history.rounds:
            if samples or not round_.sample:
                for number, place in round_.places.items():
                    found[place] |= self._is_find(number)
        return found

    def _is_find(self, number: int) -> bool:
        goal = self._thinker.goal
        return self._history.judgements[f"{goal.answer_type.prefix}{number}"].probability >= goal.threshold

    def _has_dried_up(self) -> bool:
        rounds = self._history.rounds
        if len(self._history.judgements) < self._at_least or len(self._unread()) <= DRY_TEXTS:
            return False
        finds = [len({place for number, place in one.places.items() if self._is_find(number)}) for one in rounds]
        sizes = [len(set(one.places.values())) for one in rounds]
        # A sample comes on top of the dry stretch, and must itself be dry.
        sampled = bool(rounds) and rounds[-1].sample
        end = len(rounds) - sampled
        stretch = max(DRY_TEXTS, DRY_SHARE * sum(sizes[:end]))
        start = next((start for start in reversed(range(end)) if sum(sizes[start:end]) >= stretch), None)
        if start is None or self._embedded_by(start) < len(self._texts):
            return False
        if any(one.sample and found for one, found in zip(rounds[start:], finds[start:], strict=True)):
            return False
        return sum(finds[start:]) <= FEW_OF_THE_FINDS * sum(finds)

    def _plan(
        self,
        moves: dict[str, str],
        limits: Limits,
        *,
        offer: Offer | None = None,
        round_: Round | None = None,
        ending: Ending | None = None,
    ) -> Plan:
        thinker = self._thinker
        artifacts = self._history.artifacts[thinker.goal.answer_type]
        judged = [artifacts[number - 1] for number in round_.places] if round_ else []
        # The topic has set the order. To screen by it too would make a dry stretch, or a sample, prove nothing.
        pieces = thinker.questions_on(judged, screen=False)
        asks = pack(pieces, shared=thinker.objective, limits=limits)
        # No call is sent the counts, but a turn that asks nothing shows them.
        counts = thinker.objective.state | state.folded_state(self._history, self._candidates, thinker.goal)
        offered = {offer.tool.name: offer} if offer else {}
        shown = asks[0].state if round_ else counts
        return Plan(self._history.turns + 1, moves, offered, asks if round_ else [], shown, ending, round_)
