"""Opens a zipped document, within limits on its size, so that its XML parts can be read and rewritten."""

import html
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any, Self
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ..archives import check_unpacked_size, unpack
from ..attachments import Attachments
from ..builder import ReadingBuilder
from ..limits import MAX_ELEMENTS, MEGABYTE
from ..reading import ENCRYPTED, UnreadableFile, clean
from .blocks import Rewritten

Element = Any  # lxml's, which has no types

_MARKUP = (".xml", ".xhtml", ".html")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".emf", ".wmf", ".tif", ".tiff", ".mp4", ".ttf", ".odttf")
_CONTENT = re.compile(
    r"word/document\d*\.xml|ppt/slides/\w+\.xml|xl/(?:sharedStrings|worksheets/\w+)\.xml|content\.xml"
)
_OPENING_PARTS = (
    "word/document.xml", "ppt/slides/slide1.xml", "xl/sharedStrings.xml", "xl/worksheets/sheet1.xml", "content.xml"
)  # fmt: skip
_NOT_SHOWN = re.compile(r"<(w:delText|w:instrText|wp:\w+)\b[^<>]*+>[^<]*+|<[^<>]*+>?")
_GAP = re.compile(r"</(?:w:p|a:p|si|c|text:p|text:h)>|<w:(?:tab|br|noBreakHyphen|sym|vertAlign)\b[^<>]*+>")
_LARGE_CONTENT = MEGABYTE // 4


class Package:
    """The parts of a zipped document, by name. Changes to a part's XML are kept."""

    def __init__(self, parts: dict[str, bytes]) -> None:
        self.parts = parts
        self._trees: dict[str, Element] = {}

    @classmethod
    def open(cls, data: bytes) -> Self:
        with ZipFile(BytesIO(data)) as archive:
            check_unpacked_size(archive)
            if _is_encrypted(archive):
                raise UnreadableFile(ENCRYPTED)
            wanted = (member for member in archive.infolist() if not member.filename.lower().endswith(_MEDIA))
            parts = {member.filename.lstrip("/"): unpack(archive, member) for member in wanted}
        markup = (content for name, content in parts.items() if name.endswith(_MARKUP))
        if sum(content.count(b"<") - content.count(b"</") for content in markup) > MAX_ELEMENTS:
            raise UnreadableFile(f"The document has more than the limit of {MAX_ELEMENTS:,} cells and other elements.")
        return cls(parts)

    def xml(self, name: str) -> Element:
        """Return the root of a part. A broken part raises, where anydoc would skip it without a word."""
        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
            self._trees[name] = etree.fromstring(self.parts[name], parser)
        return self._trees[name]

    def related(self, name: str, *kinds: str) -> dict[str, str]:
        """Return the parts that a part refers to in these ways, such as "styles", by the id of each reference."""
        folder, _, file = name.rpartition("/")
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        references = self.xml(listing) if listing in self.parts else []
        wanted = (one for one in references if one.get("Type", "").rpartition("/")[2] in kinds)
        targets = {one.get("Id"): resolve(name, one.get("Target", "")) for one in wanted}
        return {reference: target for reference, target in targets.items() if target in self.parts}

    def related_xml(self, name: str, *kinds: str) -> list[Element]:
        return [self.xml(target) for target in self.related(name, *kinds).values()]

    def main_part(self, usual: str) -> str:
        return next(iter(self.related("", "officeDocument").values()), usual)

    def attach_embedded(self, name: str, rewritten: Rewritten, attachments: Attachments) -> list[str]:
        """Arrange to read the documents embedded in a part. Return a placeholder for each."""
        files = self.related(name, "oleObject", "package").values()
        return [rewritten.placeholder(partial(add_embedded, attachments, self.parts[file], file)) for file in files]

    def zipped(self) -> bytes:
        buffer = BytesIO()
        with ZipFile(buffer, "w") as archive:
            for name, content in self.parts.items():
                tree = self._trees.get(name)
                archive.writestr(name, content if tree is None else etree.tostring(tree, encoding="utf-8"))
        self._trees.clear()
        return buffer.getvalue()


def add_embedded(attachments: Attachments, data: bytes, name: str, builder: ReadingBuilder) -> None:
    """Read an embedded object. A PDF or a zipped document is often wrapped in an OLE container."""
    import olefile

    if data.startswith(olefile.MAGIC):
        with suppress(OSError), olefile.OleFileIO(BytesIO(data)) as ole:
            data = next((ole.openstream(inner).read() for inner in ("Package", "CONTENTS") if ole.exists(inner)), data)
    attachments.add(builder, data, posixpath.basename(name))


def resolve(source: str, target: str) -> str:
    """Return the name of the part that a link in another part points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")


def local_name(element: Element) -> str:
    """Return a tag without its namespace, of which Office has a strict and a usual set."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """Return an attribute in any namespace."""
    found = (value for key, value in ([] if element is None else element.items()) if key.rpartition("}")[2] == name)
    return next(found, default)


def reference_id(element: Element) -> str:
    """Return the r:id of an element, which may also have an id of its own."""
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def is_on(value: str | None) -> bool:
    return value in {"1", "true", "on"}


def new_element(like: Element, name: str, *children: Element, text: str | None = None, **attributes: str) -> Element:
    """Return a new element in the namespace of another."""
    element = like.makeelement(like.tag[: like.tag.find("}") + 1] + name, attributes)
    element.text = text
    element.extend(children)
    return element


def remove(element: Element, instead: str = "") -> None:
    """Take an element out of its tree, and keep the text that follows it."""
    parent, previous, text = element.getparent(), element.getprevious(), instead + (element.tail or "")
    if previous is None:
        parent.text = (parent.text or "") + text
    else:
        previous.tail = (previous.tail or "") + text
    element.tail = None
    parent.remove(element)


def each(root: Element, *names: str) -> Iterator[Element]:
    """Iterate over the descendants with these names, in any namespace. The tree may be changed meanwhile."""
    return iter(list(root.iterdescendants(*(f"{{*}}{name}" for name in names))))


def skim_large_package(data: bytes) -> str:
    """Return the opening words of a document that is too large to parse for a preview, or "" for a small one."""
    with ZipFile(BytesIO(data)) as archive:
        content = {part.filename: part.file_size for part in archive.infolist() if _CONTENT.fullmatch(part.filename)}
        name = next((name for name in _OPENING_PARTS if name in content), None)
        if name is None or sum(content.values()) < _LARGE_CONTENT or _is_encrypted(archive):
            return ""
        with archive.open(name) as part:
            markup = part.read(_LARGE_CONTENT).decode("utf-8", "ignore")
    return clean(html.unescape(_NOT_SHOWN.sub("", _GAP.sub(" ", markup)))).strip()


def _is_encrypted(archive: ZipFile) -> bool:
    parts = archive.infolist()
    manifests = (part for part in parts if part.filename == "META-INF/manifest.xml" and part.file_size < 10 * MEGABYTE)
    if any(part.flag_bits & 1 for part in parts):
        return True
    return any(b":encryption-data" in unpack(archive, part) for part in manifests)
