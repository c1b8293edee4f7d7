"""Reads what people said, in subtitle files and chat exports, by speaker and whole sentence."""

import html
import re
from collections.abc import Iterator
from io import StringIO

from . import omissions
from .reading import Block, Reading, Role, clean, one_line

_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{1,4}\.?"
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[APap]\.? ?[Mm]\.?)?"
_MOMENT = rf"(?:{_DATE},? (?:at |um |à )?{_TIME}|{_TIME},? {_DATE})"
_STAMPS = (
    rf"{_MOMENT}(?: [-–]|:) ",  # WhatsApp on Android
    rf"\u200e?\[(?:{_MOMENT}|{_TIME})\]:? ",  # WhatsApp on an iPhone, and most others
    rf"(?:{_DATE} )?{_TIME} +From +",  # Zoom
    rf"\d\d:\d\d:\d\d\t|{_TIME} (?=<)",  # Zoom's recordings, and IRC
)
MESSAGE_STAMP = re.compile("|".join(_STAMPS).replace(" ", r"[^\S\n]"))  # Phones put in several kinds of space.
_SPEAKER = re.compile(r"[^:\n<]{1,80}:(?:[^\S\n]++|$)|<[^<>\n]{1,40}> ++", re.M)
_LINE = re.compile(r"\S.*")
_OPENING = 4_000

_CUE_START = re.compile(r"\s*+(?:(WEBVTT)\b|\d++ *+\n[\d:,.]++ *+-->|(\d++:\d\d:\d\d\.\d++,\d++:))")
_CUE_TIMES = re.compile(r"^ *+[\d:,.]++ *+-->", re.M)
_NEXT_BLOCK = re.compile(r"\n\n(?!NOTE|STYLE|REGION)\S")
_VOICE = re.compile(r"<v(?:\.[^\s<>]++)?\s++([^<>]*+)>")
_EMPTY_FIRST_LINE = re.compile(r"(-->.{0,200}+\n) \n(?=[^\n]*+(?<=>)\n)")  # of an automatic caption
_CUE_MARKUP = re.compile(r"</?[A-Za-z][^<>]*+>|<\d\d:[\d:.]++>|\{\\[^{}]*+\}")
_NEW_SPEAKER = re.compile(r"(?:>> *+|- (?=\D))?(?:([^\W\d_][\w.'’()-]*+(?: [\w.'’()-]++){0,3}): ++)?")
_LONG_PAUSE_SECONDS = 10


def is_chat(text: str) -> bool:
    """Whether the text opens as a chat export does: most of its stamped lines, and at least two, name a speaker."""
    lines = [line[0] for line in _LINE.finditer(text, 0, _OPENING)]
    messages = [line[stamp.end() :] for line in lines if (stamp := MESSAGE_STAMP.match(line))]
    spoken = sum(bool(_SPEAKER.match(message)) for message in messages)
    return spoken >= max(2, len(messages) / 2) and any(map(MESSAGE_STAMP.match, lines[:3]))


def chat_blocks(text: str) -> Iterator[Block]:
    """A chat's lines are never wrapped, so each is a block. The time of a message is no part of a statement."""
    role = Role.PARAGRAPH
    for line in _LINE.finditer(text):
        start = line.start()
        if stamp := MESSAGE_STAMP.match(text, start, line.end()):
            start, role = stamp.end(), Role.PARAGRAPH
            if speaker := _SPEAKER.match(text, start, line.end()):
                yield Block(*speaker.span(), Role.SPEAKER)
                start, role = speaker.end(), Role.SPEECH
        yield Block(start, line.end(), role)


def read_subtitles(text: str) -> Reading | None:
    """Read WebVTT, SubRip or YouTube subtitles as one paragraph for each turn to speak. Return None for other text."""
    if not (opening := _CUE_START.match(text)):
        return None
    import webvtt

    source = StringIO("\n".join(line.rstrip() for line in _EMPTY_FIRST_LINE.sub(r"\1", text.lstrip()).split("\n")))
    try:
        cues = webvtt.from_buffer(source, format="vtt" if opening[1] else "sbv" if opening[2] else "srt").captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError, ValueError):
        return None
    expected = max(len(_CUE_TIMES.findall(text)), len(_NEXT_BLOCK.findall(text.strip())) + (not opening[1]))
    if not cues or len(cues) < expected:  # webvtt skips what is not a cue. Read as plain text, nothing is lost.
        return None
    turns = _Turns()
    for cue in cues:
        turns.add_cue(cue.lines, cue.start_in_seconds, cue.end_in_seconds)
    return turns.reading((omissions.COMMENTS,) if opening[1] and "\n\nNOTE" in text else ())


class _Turns:
    """Joins the lines of cues for as long as one person goes on speaking."""

    def __init__(self) -> None:
        self._turns: list[tuple[str, list[str]]] = []
        self._speaker = ""
        self._last_line = ""
        self._last_end = 0.0

    def add_cue(self, lines: list[str], start: float, end: float) -> None:
        lines = [line for line in lines if line.strip()]
        if start - self._last_end > _LONG_PAUSE_SECONDS:
            self._turns.append((self._speaker, []))
        # Automatic captions scroll, so each cue opens with the last line of the one before.
        if lines and start <= self._last_end and one_line(lines[0]) == self._last_line:
            lines = lines[1:]
        self._last_end = end
        for line in lines:
            self._last_line = _spoken_words(line)
            before, *voices = _VOICE.split(line)
            self._add_unvoiced(_spoken_words(before))
            for name, words in zip(voices[::2], voices[1::2], strict=True):
                self._add(_spoken_words(name), _spoken_words(words))

    def reading(self, unread: tuple[str, ...]) -> Reading:
        paragraphs, blocks, start = [], [], 0
        for speaker, lines in self._turns:
            if lines:
                label = f"{speaker}: " if speaker else ""
                paragraphs.append(label + " ".join(lines))
                words, end = start + len(label), start + len(paragraphs[-1])
                blocks += [Block(start, words, Role.SPEAKER), Block(words, end, Role.SPEECH)]
                start = end + 2
        return Reading("\n\n".join(paragraphs), tuple(blocks), unread)

    def _add_unvoiced(self, line: str) -> None:
        """Add a line with no voice tag. A name and a colon, a dash or ">>" may still announce a speaker."""
        opening = _NEW_SPEAKER.match(line)
        name = (opening and opening[1]) or ""
        if opening and name and all(not word.islower() for word in (name.split()[0], name.split()[-1])):
            self._add(name, line[opening.end() :])
        elif line.startswith((">>", "- ")) and not line[2:3].isdigit():
            self._turns.append(("", []))
            self._add("", line[2:].lstrip())
        else:
            self._add(self._speaker, line)

    def _add(self, speaker: str, words: str) -> None:
        if words:
            if not self._turns or speaker != self._turns[-1][0]:
                self._turns.append((speaker, []))
            self._speaker = speaker
            self._turns[-1][1].append(words)


def _spoken_words(line: str) -> str:
    return one_line(clean(html.unescape(_CUE_MARKUP.sub("", line))))
