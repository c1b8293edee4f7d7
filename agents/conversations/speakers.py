"""Tells apart the people in a conversation. Consent, assent and answers rest on this."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

MAX_NAME = 100


@dataclass(frozen=True)
class Speaker:
    """
    A name, and the account that speaks under it.

    On the site the name is the account's own. A demo room and an operator's token may use any name, but it stays tied
    to the account that typed it, so nobody becomes someone else by typing their name.
    """

    name: str
    account_id: int | None

    @classmethod
    def of(cls, user: User, name: str = "") -> "Speaker":
        """Returns the user under the name that they typed, or else under their own."""
        return cls(" ".join(name.split()) or user.get_username()[:MAX_NAME], user.pk)

    def is_same(self, other: "Speaker") -> bool:
        return self.shares_account(other) and self.name.casefold() == other.name.casefold()

    def shares_account(self, other: "Speaker") -> bool:
        return self.account_id is not None and self.account_id == other.account_id


SEVERAL_PEOPLE = Speaker("", None)


def sole_speaker(speakers: Sequence[Speaker]) -> Speaker:
    """Returns the one person among them, or SEVERAL_PEOPLE, for whom nobody can consent."""
    first, *rest = speakers
    return first if all(map(first.is_same, rest)) else SEVERAL_PEOPLE
