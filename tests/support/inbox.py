"""
A thinker that is not the finder, as an author would write it. Its tickets refer to each other in a circle, and one
cannot be opened. If the working folder has a file called openings.log, each opening adds a line to it.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from meshsite.thinker import Refused, Thinker, tool

OPENINGS = Path("openings.log")
MESSAGES = {
    "Late parcel": ["Where is my parcel?", "Thanks, it came."],
    "Billed twice": ["You billed me twice.", "Refund it or I will cancel."],
    "New address": ["Please note my new address."],
}
SEE_ALSO = {"Late parcel": "Billed twice", "Billed twice": "New address", "New address": "Late parcel"}


@dataclass(frozen=True)
class Inbox:
    name: str

    def __post_init__(self) -> None:
        if self.name == "nobody":
            raise Refused("Nobody has no inbox.")

    def __str__(self) -> str:
        return f"The inbox {self.name}"


@dataclass(frozen=True)
class Ticket:
    subject: str

    def __str__(self) -> str:
        return self.subject


@dataclass(frozen=True)
class Message:
    text: str
    subject: str
    sent: date = date(2026, 3, 1)

    def __str__(self) -> str:
        return self.text


@tool("List the tickets")
def list_tickets(inbox: Inbox) -> list[Ticket]:
    return [Ticket("Late parcel"), Ticket("Archived")]


@tool("Open a ticket")
async def open_ticket(ticket: Ticket) -> list[Message | Ticket]:
    _log(ticket.subject)
    return [*(Message(text, ticket.subject) for text in MESSAGES[ticket.subject]), Ticket(SEE_ALSO[ticket.subject])]


def _log(line: str) -> None:
    if OPENINGS.exists():
        with OPENINGS.open("a") as file:
            print(line, file=file)


thinker = Thinker(
    name="Angry customers",
    objective="Find the messages that threaten to cancel.",
    start=Inbox,
    tools=[list_tickets, open_ticket],
    answer=Message,
    conditions=["Does `message` threaten to cancel?"],
)
