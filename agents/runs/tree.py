"""
Lays out what came from what, as it stood at one turn, as a tree that fits a screen.

A run can have thousands of artifacts. The tree takes them in order of interest, each with what it came from, until it
is full, and counts the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from agents.runs.lineage import Growth, Lineage, Rating, Use, lineage_at, number_of, prefix_of
from agents.runs.models import Turn

# A wide screen has room for this many rows. A phone lists every node.
MOST_ROWS = 18
# A leaf that was taken or found is twice as high as any other, and a branch adds the line that counts the rest.
HIGH_LEAF, BRANCH = 2, 0.5
MOST_NODES = 30
# A longer path is drawn with a gap near its start.
MOST_ANCESTORS = 7
# How many of each sort go ahead of the next sort: the turn's own, then other finds, then earlier moves.
FEW = 3
OTHER_FINDS = 6
EARLIER_USES = 10
MOST_CHARACTERS = 240


@dataclass
class Node:
    """An artifact in the tree. `choice` rates it as a tool's input, and `match` as part of the answer."""

    id: str
    text: str
    uses: list[Use]
    choice: Rating | None
    match: Rating | None
    found: bool
    # Whether it leads to this turn's move or finds, and whether to any find so far.
    on_path: bool = False
    fruitful: bool = False
    # How many artifacts stand between it and the node that it hangs from, and how many of its own are not drawn.
    skipped: int = 0
    more: int = 0
    children: list["Node"] = field(default_factory=list)

    @property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @property
    def words(self) -> tuple[str, str]:
        """Its name and the rest of its line, for a line such as "Pets: bringing animals". A quote stays whole."""
        text = self.text if len(self.text) <= MOST_CHARACTERS else f"{self.text[:MOST_CHARACTERS]}…"
        name, colon, rest = text.partition(": ")
        return (text, "") if self.match else (name, colon + rest)


def tree_at(turn: Turn) -> Node | None:
    """Returns the root, which is the run's start, or None if no tool could take that."""
    return tree_of(lineage_at(turn), turn.run.threshold)


def tree_of(lineage: Lineage, threshold: float) -> Node | None:
    if not lineage.start:
        return None
    drawn = _that_fit(lineage, threshold)
    nodes = {name: _node(lineage, name, threshold) for name in sorted(drawn, key=lambda one: _place(lineage, one))}
    now = lineage.turns[-1]
    current = {use.input for use in now.uses} | set(_finds(now, threshold))
    for node in nodes.values():
        ancestors = list(lineage.ancestors_of(node.id))
        above = [nodes[name] for name in ancestors if name in nodes]
        for one in (node, *above):
            one.on_path |= node.id in current
            one.fruitful |= node.found
        if above:
            node.skipped = ancestors.index(above[0].id)
            above[0].children.append(node)
    for node in nodes.values():
        # What this turn made is named under the node, and branches from it in the next.
        made = sum(sum(use.made.values()) for use in node.uses)
        node.more = max(0, made - len(node.children)) if node.children else 0
    return nodes[lineage.start]


def _by_interest(lineage: Lineage, threshold: float) -> Iterator[str]:
    now, earlier = lineage.turns[-1], lineage.turns[-2::-1]
    passed_over = [name for name in lineage.options if name not in lineage.uses]
    passed_over.sort(key=lambda name: (-lineage.options[name].turn, -(lineage.options[name].probability or 0)))
    finds = _finds(now, threshold)
    other_finds = chain(finds[FEW:], (name for growth in earlier for name in _finds(growth, threshold)))
    earlier_uses = (use.input for growth in earlier for use in growth.uses[:FEW])
    return chain(
        (use.input for use in now.uses[:FEW]),
        finds[:FEW],
        passed_over[:FEW],
        islice(now.matches, 1),
        islice(other_finds, OTHER_FINDS),
        islice(earlier_uses, EARLIER_USES),
        islice(now.matches, 2),
        passed_over[:MOST_ROWS],
        islice(other_finds, MOST_ROWS),
        islice(earlier_uses, MOST_ROWS),
        (use.input for use in now.uses[:MOST_ROWS]),
    )


def _that_fit(lineage: Lineage, threshold: float) -> set[str]:
    def rows(leaf: str) -> int:
        return HIGH_LEAF if leaf in lineage.uses or _reaches(lineage.matches.get(leaf), threshold) else 1

    drawn, branches = {lineage.start}, {lineage.start}
    for name in _by_interest(lineage, threshold):
        ancestors = set(islice(lineage.ancestors_of(name), MOST_ANCESTORS))
        nodes, inner = drawn | ancestors | {name}, branches | ancestors
        if len(nodes) <= MOST_NODES and sum(map(rows, nodes - inner)) + BRANCH * len(inner) <= MOST_ROWS:
            drawn, branches = nodes, inner
    return drawn


def _finds(growth: Growth, threshold: float) -> list[str]:
    return [name for name, rating in growth.matches.items() if _reaches(rating, threshold)]


def _reaches(match: Rating | None, threshold: float) -> bool:
    return match is not None and (match.probability or 0) >= threshold


def _place(lineage: Lineage, name: str) -> tuple[bool, str, int]:
    """Keeps a node's children in the order of their making, so that none moves as the tree grows. Matches go first."""
    return name not in lineage.matches, prefix_of(name), number_of(name)


def _node(lineage: Lineage, name: str, threshold: float) -> Node:
    uses, choice, match = lineage.uses.get(name, []), lineage.options.get(name), lineage.matches.get(name)
    rating, maker = match or choice, lineage.maker_of(name)
    text = uses[0].label if uses else rating.text if rating else name
    if maker and sum(maker.made.values()) == 1 and not match and text.startswith(maker.label):
        text = maker.summary.removeprefix("1 ")  # A file's document has the name that its parent has just said.
    return Node(name, text, uses, choice, match, found=_reaches(match, threshold))
