"""Reads an e-book, whose chapters are web pages."""

import re

from ..builder import ReadingBuilder
from ..decoding import decode
from ..reading import ENCRYPTED, Reading, Role, UnreadableFile, clean
from ..webpages import read_html
from .package import Package, each, resolve

_TITLE = re.compile(r"<title\b[^<>]*+(?:(?<=/)>|>[^<]*+</title>)")


def read_epub(package: Package) -> Reading:
    name = next(each(package.xml("META-INF/container.xml"), "rootfile")).get("full-path")
    book = package.xml(name)
    files = {item.get("id"): resolve(name, item.get("href", "")) for item in each(book, "item")}
    chapters = list(dict.fromkeys(files.get(entry.get("idref"), "") for entry in each(book, "itemref")))
    if "META-INF/encryption.xml" in package.parts:
        locked = {
            resolve("", one.get("URI", "")) for one in each(package.xml("META-INF/encryption.xml"), "CipherReference")
        }
        if not locked.isdisjoint(chapters):
            raise UnreadableFile(ENCRYPTED)
    style_sheets = {file: decode(content) for file, content in package.parts.items() if file.endswith(".css")}
    builder = ReadingBuilder()
    builder.add(Role.HEADING, book.findtext(".//{*}title", ""), depth=1)
    for number, chapter in enumerate(chapters, 1):
        if chapter not in package.parts:
            builder.left_out(f"Chapter {number} is missing from the file.")
            continue
        page = _TITLE.sub("", clean(decode(package.parts[chapter])))  # It only repeats the book's or chapter's name.
        builder.include(read_html(page, [css for file, css in style_sheets.items() if file.rpartition("/")[2] in page]))
    return builder.reading()
