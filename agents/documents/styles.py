"""Works out from a web page's tags and CSS whether each element is hidden, struck out, raised or lowered."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from .english import word_set
from .marks import Look, look_at_height

Style = dict[str, str]  # the value of each property that matters here

_SIDES = ("margin-left", "margin-right", "padding-left", "padding-right")
_MOVING = word_set("animation animation-name transition transition-property transform")
_PROPERTIES = {*_SIDES, *_MOVING} | word_set(
    """display visibility opacity text-decoration text-decoration-line vertical-align font-variant-position mso-element
    position top left float font-size font-family overflow height max-height padding-bottom content"""
)
_SIGNS = re.compile(r"[£$€¥%−-]")  # Of the text that CSS can add, only these change what a number says.
# cssselect2 tests these against every sibling, or every descendant of an ancestor, for each element.
_ACROSS_SIBLINGS = re.compile(r"~(?!=)|-of-type| of ")
_ACROSS_THE_PAGE = re.compile(r":has\(.*\).*[\s>+~]", re.S)
_MOST_COMPARISONS = 250_000
_LENGTH = re.compile(r"(-?\d*\.?\d+)(r?em|ex|%|p[xt])")
_EMS = {"em": 1, "rem": 1, "ex": 0.5, "%": 0.01, "px": 1 / 16, "pt": 1 / 12}
# What a browser's own style sheet says.
_DEFAULTS = {
    **{tag: {"text-decoration": "line-through"} for tag in ("del", "s", "strike")},
    "sup": {"vertical-align": "super"},
    "sub": {"vertical-align": "sub"},
}


class StyleSheet:
    """The rules of a page that can change what it says. The page is taken to be on a wide screen."""

    def __init__(self, sources: Iterable[str], page: Element) -> None:
        self.is_complete = True  # False if a rule that changes what is shown was too slow to apply
        children = [len(element) for element in page.iter()]
        costs = {_ACROSS_SIBLINGS: sum(count**2 for count in children), _ACROSS_THE_PAGE: len(children) ** 2}
        self._too_slow = [pattern for pattern, cost in costs.items() if cost > _MOST_COMPARISONS]
        self._matcher = cssselect2.Matcher()
        self._has_rules = False
        for source in sources:
            for rule in _rules(tinycss2.parse_stylesheet(source, skip_comments=True, skip_whitespace=True)):
                if declarations := _declarations(rule.content):
                    self._add(rule.prelude, declarations)

    def style_of(self, element: Any) -> Style:
        """Return the style of a cssselect2 element: its tag's default, then the sheet's rules, then its own."""
        matches = self._matcher.match(element) if self._has_rules else []
        from_sheet = [declaration for *_, pseudo, declarations in matches if not pseudo for declaration in declarations]
        added = {pseudo: value for *_, pseudo, found in matches for _, name, value in found if name == "content"}
        style = own_style(element.etree_element.tag, element.etree_element.attrib, from_sheet)
        return style | {side: added[side] for side in ("before", "after") if side in added}

    def _add(self, selectors: list[Any], declarations: list[tuple[bool, str, str]]) -> None:
        sources = [tinycss2.serialize(run) for comma, run in groupby(selectors, lambda one: one == ",") if not comma]
        quick = [one for one in sources if not any(pattern.search(one.strip()) for pattern in self._too_slow)]
        if quick != sources and look_of("", own_style("", {}, declarations)) is not Look.PLAIN:
            self.is_complete = False
        with suppress(cssselect2.SelectorError):  # A browser also skips a rule that it does not understand.
            for selector in cssselect2.compile_selector_list(",".join(quick)):
                self._matcher.add_selector(selector, declarations)
                self._has_rules = True


def own_style(tag: str, attributes: Mapping[str, str], from_sheet: Iterable[tuple[bool, str, str]] = ()) -> Style:
    closed = "hidden" in attributes or (tag == "dialog" and "open" not in attributes)
    declared = sorted([*from_sheet, *_inline(attributes.get("style", ""))], key=lambda declaration: declaration[0])
    defaults = {"display": "none"} if closed else _DEFAULTS.get(tag, {})
    return defaults | {name: value for _, name, value in declared}


def look_of(tag: str, style: Style) -> Look:
    if style.get("display") == "none" or style.get("visibility") in {"hidden", "collapse"} or _is_out_of_sight(style):
        # Some pages hide their whole body until a script has run.
        return Look.PLAIN if tag in {"html", "body"} else Look.HIDDEN
    if tag == "del" or "line-through" in style.get("text-decoration", ""):
        return Look.WITHDRAWN
    # Many style sheets reset the alignment of <sup>, and then raise it by other means.
    shift = _DEFAULTS[tag]["vertical-align"] if tag in {"sup", "sub"} else style.get("vertical-align", "")
    return {"super": Look.RAISED, "sub": Look.LOWERED}.get(style.get("font-variant-position", shift), Look.PLAIN)


def _is_out_of_sight(style: Style) -> bool:
    """Whether the element is hidden as a mail's preview line, or a label for screen readers, is."""
    flat = is_tiny(style.get("height")) or is_tiny(style.get("max-height"))
    clipped = flat and style.get("overflow") == "hidden" and "padding-bottom" not in style
    off_screen = style.get("position") == "absolute" and _ems(style.get("left", "")) < -60
    return clipped or off_screen or (style.get("opacity") == "0" and _MOVING.isdisjoint(style))  # Or it may fade in.


def is_tiny(length: str | None) -> bool:
    return length in {"0", "0px", "0pt", "0em", "1px"}


def stands_apart(style: Style, outer: Style) -> bool:
    """Whether the layout parts an element from the text beside it, though no space is written between them."""
    if style.get("float") == "left":  # It may be the first letter of a word.
        return False
    in_row = outer.get("display", "").endswith(("flex", "grid"))
    return in_row or style.get("float") == "right" or any(_ems(style.get(side, "")) >= 0.2 for side in _SIDES)


def font_of(style: Style, attributes: Mapping[str, str]) -> str:
    return (style.get("font-family") or attributes.get("face", "")).partition(",")[0].strip("\"' ")


def nudged_look(style: Style) -> Look:
    """Return the look of resized text that is moved off the line by hand, as footnote marks and pence often are."""
    alignment = style.get("vertical-align", "")
    if "font-size" not in style:
        return Look.PLAIN
    if alignment in {"top", "text-top"}:
        return Look.RAISED
    lowered_by = _ems(style.get("top", "")) if style.get("position") == "relative" else 0
    return look_at_height(_ems(alignment) - lowered_by, least=0.15)


def _ems(length: str) -> float:
    found = _LENGTH.fullmatch(length)
    return float(found[1]) * _EMS[found[2]] if found else 0


def _rules(rules: list[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and _applies_on_a_wide_screen(rule):
            yield from _rules(tinycss2.parse_rule_list(rule.content))


def _applies_on_a_wide_screen(rule: Any) -> bool:
    media = tinycss2.serialize(rule.prelude).strip().lower()
    wide = "min-width" in media and "max-width" not in media
    supported = rule.lower_at_keyword == "supports" and not media.startswith("not")
    return bool(rule.lower_at_keyword == "layer" or supported or wide or media in {"all", "screen", "only screen"})


@lru_cache(maxsize=1024)
def _inline(style: str) -> list[tuple[bool, str, str]]:
    return _declarations(style) if style else []


def _declarations(content: Any) -> list[tuple[bool, str, str]]:
    """Return whether each declaration is !important, its property and its value."""
    return [
        (found.important, found.lower_name.removesuffix("-line"), value)
        for found in tinycss2.parse_blocks_contents(content)
        if found.type == "declaration" and found.lower_name in _PROPERTIES and (value := _value(found))
    ]


def _value(declaration: Any) -> str:
    if declaration.lower_name != "content":
        return str(tinycss2.serialize(declaration.value).strip().lower())
    text = "".join(token.value for token in declaration.value if token.type == "string")
    return text if _SIGNS.fullmatch(text.strip()) else ""
