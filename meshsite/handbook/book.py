"""Reads handbook.md. Each page there is a heading, a summary after ">", and then one sentence to a line."""

import re
from dataclasses import dataclass
from pathlib import Path

LINK = re.compile(r"\[([^]]+)\]\(#([^)]+)\)")


@dataclass(frozen=True)
class Page:
    title: str
    summary: str
    lines: tuple[str, ...]

    @property
    def slug(self) -> str:
        return re.sub(r"\W+", "-", self.title.lower())

    @property
    def sentences(self) -> dict[int, str]:
        """Its sentences by number, as plain text. On a page of contents, one with a link is only a signpost."""
        contents = self == FRONT_PAGE or self in FRONT_PAGE.links
        numbered = enumerate(self.lines, 1)
        return {number: LINK.sub(r"\1", line) for number, line in numbered if not (contents and LINK.search(line))}

    @property
    def links(self) -> list["Page"]:
        return [BY_SLUG[slug] for line in self.lines for _, slug in LINK.findall(line)]


def _page(text: str) -> Page:
    title, summary, *lines = filter(None, text.splitlines())
    return Page(title, summary.removeprefix("> "), tuple(lines))


_TEXT = Path(__file__).with_name("handbook.md").read_text(encoding="utf-8")
PAGES = {page.title: page for page in map(_page, re.split(r"^# ", _TEXT, flags=re.MULTILINE)[1:])}
BY_SLUG = {page.slug: page for page in PAGES.values()}
FRONT_PAGE = next(iter(PAGES.values()))
