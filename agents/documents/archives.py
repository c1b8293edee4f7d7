"""Gives the names and contents of the files in a zip."""

import re
import struct
import zlib
from collections.abc import Iterator
from zipfile import ZipFile, ZipInfo

import chardet

from .limits import MAX_UNPACKED_BYTES, MEGABYTE
from .reading import UnreadableFile

_NAME_IS_UTF8 = 0x800
_UNICODE_PATH_FIELD = 0x7075
# Windows writes names in the DOS code page of its language, and macOS and Linux in UTF-8. None says which.
_NAME_ENCODINGS = ("utf-8", "cp850", "cp866", "cp932", "gb18030", "cp949")
_MIXED_WORD = re.compile("[A-Za-z][\u0400-\u04ff]|[\u0400-\u04ff][A-Za-z]")


def member_names(archive: ZipFile) -> dict[ZipInfo, str]:
    """Return the name of each member as its owner saw it. The names are decoded together, since one is too short."""
    stated = {member: _stated_name(member) for member in archive.infolist()}
    raw = {member: member.orig_filename.encode("cp437") for member, name in stated.items() if name is None}
    sample = b"\n".join(name for name in raw.values() if not name.isascii())
    encoding = chardet.detect(sample, include_encodings=_NAME_ENCODINGS, no_match_encoding="cp850")["encoding"]
    # The accents of "año" are Cyrillic letters in cp866, but no real word mixes the two alphabets.
    if encoding is None or _MIXED_WORD.search(sample.decode(encoding, "replace")):
        encoding = "cp850"
    return {
        member: raw[member].decode(encoding, "replace") if name is None else name for member, name in stated.items()
    }


def check_unpacked_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise UnreadableFile(f"The document unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB.")


def unpack(archive: ZipFile, member: ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # No further than its stated size, which may be false.


def _stated_name(member: ZipInfo) -> str | None:
    """Return the member's name if the zip holds it in Unicode."""
    if member.flag_bits & _NAME_IS_UTF8:
        return member.filename
    # The field holds a checksum of the plain name, which shows whether an older tool has since renamed the member.
    current = struct.pack("<BI", 1, zlib.crc32(member.orig_filename.encode("cp437")))
    names = (body[5:] for kind, body in _fields(member.extra) if kind == _UNICODE_PATH_FIELD and body[:5] == current)
    return next(names, b"").decode("utf-8", "replace") or None


def _fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        yield kind, extra[4 : 4 + size]
        extra = extra[4 + size :]
