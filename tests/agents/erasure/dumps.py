"""Looks for a word in a dump of the database, in any encoding. It shares no code with the search that it checks."""

import base64
import binascii
import bz2
import gzip
import html
import lzma
import quopri
import re
import zlib
from contextlib import suppress
from functools import cache
from io import BytesIO
from urllib.parse import unquote_to_bytes
from zipfile import BadZipFile, ZipFile

from meshsite.postgres.backups import _run

COPY = re.compile(rb"^COPY public\.(\w+) \((.*?)\) FROM stdin;\n(.*?)^\\\.$", re.M | re.S)
NOT_LETTERS = bytes(code for code in range(256) if not bytes([code]).islower())
PACKED = {b"\x1f\x8b": gzip.decompress, b"BZh": bz2.decompress, b"\xfd7zXZ": lzma.decompress, b"x": zlib.decompress}


def columns_holding(word, folder):
    """Returns the table and column of each place where pg_dump's output has the word, given in small letters."""
    _run("pg_dump", "--schema=public", f"--file={folder / 'dump.sql'}")
    dump, found = (folder / "dump.sql").read_bytes(), set()
    for table, names, rows in COPY.findall(dump):
        for row in rows.splitlines():
            for name, value in zip(names.replace(b'"', b"").split(b", "), row.split(b"\t"), strict=True):
                if (place := (table.decode(), name.decode())) not in found and holds(value, word):
                    found.add(place)
    return found | ({("the schema", "")} if holds(COPY.sub(b"", dump), word) else set())


@cache
def holds(data, word, depth=0):
    unescaped = re.sub(rb"\\+u00([0-7][0-9a-fA-F])", lambda code: bytes.fromhex(code[1].decode()), data)
    plain = html.unescape(unquote_to_bytes(quopri.decodestring(unescaped)).decode("latin-1"))
    # Taking out all but letters also undoes UTF-16, and a break within the word.
    for text in (unescaped.decode("latin-1"), plain, re.sub(r"\\+[nr]|<[^<>]*>", "", plain)):
        if word.encode() in text.encode().lower().translate(None, NOT_LETTERS):
            return True
    return depth < 6 and any(holds(inner, word, depth + 1) for inner in _layers(data) if inner)


def _layers(data):
    if data.startswith(b"\\\\x"):
        yield bytes.fromhex(data[3:].decode())
        return
    for start, decompress in PACKED.items():
        with suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
            yield data.startswith(start) and decompress(data)
    for stream in re.findall(rb"stream\r?\n(x.*?)endstream", data, re.S):
        yield zlib.decompressobj().decompress(stream)
    with suppress(BadZipFile), ZipFile(BytesIO(data)) as archive:
        yield from map(archive.read, archive.namelist())
    for run in re.findall(rb"(?:[A-Za-z0-9+/_-]{16,}+(?:\r?\n)?)+[A-Za-z0-9+/_-]*", data):
        letters = b"".join(run.split())
        with suppress(binascii.Error):
            yield base64.urlsafe_b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
