"""The agent that answers questions from the handbook. It is written with `meshsite.thinker` alone, as yours can be."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshsite.handbook.book import FRONT_PAGE, PAGES
from meshsite.thinker import Thinker, tool


@dataclass(frozen=True)
class Link:
    label: str
    summary: str

    def __str__(self) -> str:
        return f"{self.label}: {self.summary}"


@dataclass(frozen=True)
class Sentence:
    text: str
    label: str
    url: str

    def __str__(self) -> str:
        return self.text


@tool("Open a page", question="What is `objective` about?")
def open_page(link: Link) -> Iterator[Link | Sentence]:
    page = PAGES[link.label]
    for number, text in page.sentences.items():
        yield Sentence(text, page.title, f"/handbook/{page.slug}/?quote={number}#quote")
    for linked in page.links:
        yield Link(linked.title, linked.summary)


thinker = Thinker(
    name="Ask the handbook",
    input_label="Your question about the hotel on the Moon",
    objective="{input}",
    start=lambda: Link(FRONT_PAGE.title, FRONT_PAGE.summary),
    tools=[open_page],
    answer=Sentence,
    topic="{input}",
    # The two wordings err on different sentences. A match is their product, which is why the threshold is low.
    conditions=[
        'Is `sentence` a helpful reply to the question "{input}"?',
        'A hotel guest asks: "{input}" Does `sentence` tell the guest what they want to know?',
    ],
    threshold=0.1,
    stop_at_first=True,
    finish_threshold=0.5,
    turn_budget=11,
)
