"""Searches what a column holds. Any file in it is left to a child process, with limits on time and memory."""

from collections.abc import Iterator

from agents.documents import UnreadableFile
from agents.erasure.matching import Hit, Needle, surest
from agents.erasure.unpacking import UNREAD, Hits, find_in_file, hits_in_text
from agents.finders.reading_process import ReadingProcess


def find_in_value(needle: Needle, value: object, process: ReadingProcess | None = None) -> Hit | None:
    """Searches a text, a body's bytes, or the texts within JSON, whose keys are our own."""

    def in_file(data: bytes) -> Hits:
        hit = find_in_child(needle, data, process)
        yield None if hit == UNREAD else hit

    if isinstance(value, bytes | memoryview):
        data = bytes(value)
        try:
            # Plain letters in UTF-16 are valid UTF-8 too, with a NUL beside each.
            value = data.decode().replace("\0", "")
        except UnicodeDecodeError:
            return surest(in_file(data))
    text = value if isinstance(value, str) else " ¦ ".join(_texts_in(value))
    return surest(hits_in_text(needle, text, in_file))


def find_in_child(needle: Needle, data: bytes, process: ReadingProcess | None = None) -> Hit | None:
    """Searches a file in the given process, or else in one that is started for it."""
    child = process or ReadingProcess()
    try:
        return child.call(find_in_file, needle, data)
    except UnreadableFile:
        return UNREAD
    finally:
        if child is not process:
            child.stop()


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
