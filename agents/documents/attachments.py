"""Reads the files that are inside a file: a mail's attachments, or the documents embedded in a document."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .builder import ReadingBuilder
from .limits import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENT_DEPTH, MAX_ATTACHMENTS, MAX_CHARACTERS, MEGABYTE
from .reading import Reading, Role, UnreadableFile, as_unreadable, clean, one_line

_LONGEST_NAME = 80
_ROOM_FOR_THE_REST = MAX_CHARACTERS // 5


class Attachments:
    """Reads the attachments of one file, at any depth, and keeps them all within one allowance."""

    def __init__(self, read: Callable[[bytes, str, "Attachments"], Reading], count: int = MAX_ATTACHMENTS) -> None:
        self._read = read
        self._files_left = count
        self._bytes_left = MAX_ATTACHMENT_BYTES
        self._depth = 0

    def read(self, data: bytes, name: str) -> Reading:
        """Read an attached file. If it cannot be read, the reading has no text and `unread` says why."""
        return self.read_with(lambda: self._read(data, name, self), name, len(data))

    def read_with(self, read: Callable[[], Reading], name: str, size: int = 0) -> Reading:
        """The same for an attachment that has no bytes of its own, such as a forwarded mail."""
        try:
            with self._inside(size), as_unreadable():
                reading = read()
        except UnreadableFile as error:
            return _not_read(name, str(error))
        return Reading(reading.text, reading.blocks, tuple(f"In “{_short(name)}”: {part}" for part in reading.unread))

    def add(self, builder: ReadingBuilder, data: bytes, name: str) -> None:
        """Read an attached file into the builder, under a heading that names it."""
        reading = self.read(data, name)
        if builder.length + len(reading.text) > MAX_CHARACTERS - _ROOM_FOR_THE_REST:
            reading = _not_read(name, f"The file would hold more text than the limit of {MAX_CHARACTERS:,} characters.")
        if reading.text:
            builder.add(Role.HEADING, f"Attachment: {_short(name)}")
        builder.include(reading)

    @contextmanager
    def _inside(self, size: int) -> Iterator[None]:
        if self._depth >= MAX_ATTACHMENT_DEPTH:
            raise UnreadableFile(f"It lies deeper than the limit of {MAX_ATTACHMENT_DEPTH} files within files.")
        if self._files_left <= 0 or size > self._bytes_left:
            limits = f"{MAX_ATTACHMENTS:,} attachments or {MAX_ATTACHMENT_BYTES // MEGABYTE} MB of them"
            raise UnreadableFile(f"The file has more than the limit of {limits}.")
        self._files_left -= 1
        self._bytes_left -= size
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


def _not_read(name: str, cause: str) -> Reading:
    return Reading("", (), (f"The attachment “{_short(name)}” was not read. {cause}",))


def _short(name: str) -> str:
    return one_line(clean(name))[:_LONGEST_NAME]
