"""The receipt of an erasure, which is kept. It gives counts and ids, and nothing of the text."""

from dataclasses import dataclass, field

from agents.erasure.matching import Certainty
from agents.erasure.models import Erasure
from agents.erasure.places import PLACES
from agents.models import Event
from agents.review.lessons.state import Changes, lessons_in_use
from agents.review.lessons.teachables import examples_of
from agents.review.subjects import find_teachable
from decisions.models import DecisionSettings

# For the pages and the command. docs/erasure.md says more of each.
NEVER_REACHED = (
    "Backups, and the exports and downloads that people have already made.",
    "What providers and other programs were sent, and the files on the server that runs were started from.",
    "The names of accounts, agents and decisions, also on events, labels and calls.",
    "Words in pictures and in encrypted files, other spellings, and text that is about a person without naming them.",
    "The database’s disk, until PostgreSQL reuses the space.",
)


@dataclass(frozen=True)
class Receipt:
    """What `Erasure.counts` holds."""

    erased: dict[str, int] = field(default_factory=dict)  # Matches, by the name of their place.
    calls: int = 0  # That lost their bodies, whether they matched or went with a match.
    replies: int = 0
    models_cleared: int = 0
    models_missed: int = 0
    left: int = 0  # Matches that were not ticked, and that the last search found again.
    unread: int = 0
    lessons: list[int] = field(default_factory=list)  # In use, and in need of being taught again.

    @classmethod
    def of(cls, erasure: Erasure) -> "Receipt | None":
        """Returns None until something has been erased."""
        return cls(**erasure.counts) if erasure.counts else None

    @property
    def by_place(self) -> list[tuple[str, int]]:
        return [(place.title, self.erased[name]) for name, place in PLACES.items() if name in self.erased]

    @property
    def totals(self) -> list[tuple[str, int]]:
        return [
            ("Matches erased", sum(self.erased.values())),
            ("Calls that lost their bodies", self.calls),
            ("Kept replies emptied", self.replies),
            ("Built-in models whose memory was emptied", self.models_cleared),
            *[("Built-in models that did not answer, and need a restart", self.models_missed)]
            * (self.models_missed > 0),
            ("Lessons to teach again", len(self.lessons)),
            ("Matches left unticked", self.left),
            ("Files that could not be searched through", self.unread),
        ]


def close_as_erased(erasure: Erasure) -> None:
    """Completes the receipt of a locked erasure, closes it without saving, and logs that."""
    unread = erasure.matches.filter(certainty=Certainty.UNREAD).count()
    erasure.counts |= {"left": erasure.matches.count() - unread, "unread": unread, "lessons": _to_teach_again()}
    erasure.close(Erasure.Stage.ERASED)
    totals = ", ".join(f"{title.lower()} {count:,}" for title, count in Receipt(**erasure.counts).totals if count)
    Event.log(erasure.erased_by, "erased a text", f"{erasure}: {totals or 'nothing matched'}")


def _to_teach_again() -> list[int]:
    """Returns the lessons in use that are stale, or were taught from examples that have gone."""
    found = set()
    for teachable in filter(None, map(find_teachable, DecisionSettings.load().lessons)):
        examples = examples_of(teachable)
        for in_use in lessons_in_use(teachable).values():
            if in_use.taught and (in_use.stale or Changes.since(in_use.taught, examples).deleted):
                found.add(in_use.taught.teaching_id)
    return sorted(found)
