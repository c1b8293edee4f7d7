"""Reads what people said, in subtitle files and chat exports, by speaker and whole sentence."""

import html
import re
from collections.abc import Iterator
from io import StringIO
from itertools import pairwise, zip_longest

from . import omissions
from .reading import Block, Reading, Role, Syntax, clean, one_line

_DATE = (
    r"(?:\d{1,4}(?:[\u200f년월]?[./年月-]? ?(?<!\d)\d{1,4}){2}[.일日]?|(?<=\[)\d\d?/\d\d?"
    r"|(?:[A-Z][a-z]{2} \d\d?|\d\d? [A-Z][a-z]{2})(?:,? \d{4})?(?=,))"
)
# A phone's words for "at" and for the part of the day, such as "klo", "p. m.", "PM", "da tarde" and "下午".
_SMALL_WORDS = r"(?:[A-ZÖ]\.?[A-ZÖ]|[^\d\nA-Z:\[\]–-]){0,12}?"
_TIME = r"\d\d?(?:[:.]| h )\d\d(?:[:.]\d\d)?(?: ?[APap]\.? ?[Mm]\.?)?"
_MOMENT = rf"(?:{_DATE}(?!\d){_SMALL_WORDS}{_TIME}|{_TIME},? {_DATE})"
_STAMPS = (
    rf"\u200f?{_MOMENT}(?:{_SMALL_WORDS} [-–]|:) ",  # WhatsApp on Android
    rf"[\u200e\u200f]?\[(?:{_MOMENT}{_SMALL_WORDS}|{_TIME})\]:? ",  # WhatsApp on an iPhone, and most others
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
_LABEL = re.compile(r"(\w[^:<>]{0,60}): ")
_EMPTY_CUE = re.compile(r"(?<=\n\n)(?:\d++\n)?[\d:,.]++ *+-->.*+(?:\n\n++|\n?\Z)")
_LONG_PAUSE_SECONDS = 10
_LONGEST_INTERJECTION = 3  # words

# The lines that name a speaker and a time above what was said. A list may look like the last kind, but a
# timetable does not start at 0, and a list of tracks has no sentences.
_TURN_HEADINGS = [
    re.compile(pattern, re.M)
    for pattern in (
        r"^(?P<time>\d++:\d++:[\d.]++) --> [\d:.]++\n++(?P<name>.{1,60})\n",  # Teams, in older Word files
        r"^\[(?P<name>[^\[\]\n]{1,60})\] \d\d:\d\d:\d\d *+\n",  # Zoom's saved captions
        r"^(?P<name>[^\W\d_][^\n:]{0,60}?) ++\(?(?P<time>\d\d?:\d\d(?::\d\d)?)\)?:? *+\n",  # Teams and Otter
    )
]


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
        yield Block(start, line.end(), role, Syntax.CHAT)


def read_subtitles(text: str) -> Reading | None:
    """Read WebVTT, SubRip or YouTube subtitles as one paragraph for each turn to speak. Return None for other text."""
    if not (opening := _CUE_START.match(text)):
        return None
    import webvtt

    text = _EMPTY_CUE.sub("", text)
    source = StringIO("\n".join(line.rstrip() for line in _EMPTY_FIRST_LINE.sub(r"\1", text.lstrip()).split("\n")))
    try:
        cues = webvtt.from_buffer(source, format="vtt" if opening[1] else "sbv" if opening[2] else "srt").captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError, ValueError):
        return None
    expected = max(len(_CUE_TIMES.findall(text)), len(_NEXT_BLOCK.findall(text.strip())) + (not opening[1]))
    if not cues or len(cues) < expected:  # webvtt skips what is not a cue. Read as plain text, nothing is lost.
        return None
    spoken = [[line for line in cue.lines if line.strip()] or [""] for cue in cues]
    # Zoom opens every cue with a name, which may be anything that its owner typed.
    if sum(bool(_LABEL.match(lines[0])) for lines in spoken) >= max(2, len(cues) * 0.8):
        spoken = [[_voiced(first), *rest] for first, *rest in spoken]
    scrolls = any(len(lines) > 1 and lines[0] == _spoken_words(above[-1]) for above, lines in pairwise(spoken))
    turns = _Turns(scrolls=scrolls)
    for cue, lines in zip(cues, spoken, strict=True):
        turns.add_cue(lines, cue.start_in_seconds, cue.end_in_seconds)
    return turns.after(Reading("", (), (omissions.COMMENTS,) if opening[1] and "\n\nNOTE" in text else ()))


def by_speaker(reading: Reading) -> Reading:
    """Rewrite a transcript that names each speaker on a line above their words. Any other reading is returned as is."""
    text = reading.text
    for pattern in _TURN_HEADINGS:
        first = pattern.search(text, 0, _OPENING)
        headings = (
            list(pattern.finditer(text))
            if first and int(first.groupdict().get("time", "0:").split(":")[0]) == 0
            else []
        )
        names = [one_line(heading["name"]) for heading in headings]
        speeches = [text[a.end() : b.start() if b else None] for a, b in zip_longest(headings, headings[1:])]
        is_talk = pattern is not _TURN_HEADINGS[-1] or any(one.rstrip().endswith((".", "?")) for one in speeches)
        if is_talk and len(set(names)) < len(names) and all(map(str.strip, speeches)):
            turns = _Turns()
            for name, speech in zip(names, speeches, strict=True):
                for line in speech.split("\n"):
                    turns.add(name, one_line(line))
            title = text[: headings[0].start()].rstrip()
            blocks = (block._replace(end=min(block.end, len(title))) for block in reading.blocks)
            return turns.after(Reading(title, tuple(one for one in blocks if one.start < len(title)), reading.unread))
    return reading


def _voiced(line: str) -> str:
    label = _LABEL.match(line)
    return f"<v {label[1]}>{line[label.end() :]}" if label else line


class _Turns:
    """Joins the lines of cues for as long as one person goes on speaking."""

    def __init__(self, *, scrolls: bool = False) -> None:
        self._scrolls = scrolls
        self._turns: list[tuple[str, list[str]]] = []
        self._speaker = ""
        self._last_line = ""
        self._last_end = 0.0

    def add_cue(self, lines: list[str], start: float, end: float) -> None:
        if start - self._last_end > _LONG_PAUSE_SECONDS:
            self._turns.append((self._speaker, []))
        # Automatic captions scroll, so each cue opens with the last line of the one before.
        if self._scrolls and start <= self._last_end and one_line(lines[0]) == self._last_line:
            lines = lines[1:]
        self._last_end = end
        for line in lines:
            self._last_line = _spoken_words(line)
            before, *voices = _VOICE.split(line)
            self._add_unvoiced(_spoken_words(before))
            for name, words in zip(voices[::2], voices[1::2], strict=True):
                self.add(_spoken_words(name), _spoken_words(words))

    def after(self, title: Reading) -> Reading:
        """Return a reading of the title, which may be empty, and then the turns."""
        paragraphs, start = ([title.text], len(title.text) + 2) if title.text else ([], 0)
        blocks = list(title.blocks)
        for speaker, lines in self._turns:
            if lines:
                label = f"{speaker}: " if speaker else ""
                paragraphs.append(label + " ".join(lines))
                words, end = start + len(label), start + len(paragraphs[-1])
                blocks += [Block(start, words, Role.SPEAKER), Block(words, end, Role.SPEECH)]
                start = end + 2
        return Reading("\n\n".join(paragraphs), tuple(blocks), title.unread)

    def _add_unvoiced(self, line: str) -> None:
        """Add a line with no voice tag. A name and a colon, a dash or ">>" may still announce a speaker."""
        opening = _NEW_SPEAKER.match(line)
        name = (opening and opening[1]) or ""
        if opening and name and all(not word.islower() for word in (name.split()[0], name.split()[-1])):
            self.add(name, line[opening.end() :])
        elif line.startswith((">>", "- ")) and not line[2:3].isdigit():
            self._turns.append(("", []))
            self.add("", line[2:].lstrip())
        else:
            self.add(self._speaker, line)

    def add(self, speaker: str, words: str) -> None:
        if not words:
            return
        self._speaker = speaker
        if self._resumes(speaker, words):
            self._turns[-2][1].append(words)
        elif self._turns and speaker == self._turns[-1][0]:
            self._turns[-1][1].append(words)
        else:
            self._turns.append((speaker, [words]))

    def _resumes(self, speaker: str, words: str) -> bool:
        """Whether the words go on with a sentence that someone else's "Mm" cut in two."""
        if len(self._turns) < 2 or not speaker or not words[0].islower():
            return False
        (before, lines), (between, interjection) = self._turns[-2:]
        if before != speaker or between == speaker or not lines or not interjection:
            return False
        unfinished = lines[0][0].isupper() and not lines[-1].endswith((".", "?", "!"))
        return unfinished and len(interjection) == 1 and len(interjection[0].split()) <= _LONGEST_INTERJECTION


def _spoken_words(line: str) -> str:
    return one_line(clean(html.unescape(_CUE_MARKUP.sub("", line))))
