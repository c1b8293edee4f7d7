"""Reads Office, OpenDocument, RTF and EPUB files from their structure, since a Markdown export would add escapes."""

from collections.abc import Iterable, Iterator

import anydoc

from .builder import Cell, ReadingBuilder
from .packages import ENCRYPTED
from .reading import Reading, Role, UnreadableFile

_LONGEST_BOLD_HEADING = 80
_BOLD_HEADING_LEVEL = 7


def read_office(data: bytes) -> Reading:
    try:
        document = anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise UnreadableFile(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile("The document is too large or too deeply nested to unpack safely.") from error
    builder = ReadingBuilder()
    _write(builder, document.blocks)
    for note in document.notes:
        _write(builder, note.blocks)
    return builder.reading()


def _write(builder: ReadingBuilder, blocks: Iterable[anydoc.Block], depth: int = 0) -> None:
    for block in blocks:
        if block.table:
            builder.table([[_cell(slot) for slot in row] for row in block.table.grid])
        elif block.list:
            _write_list(builder, block.list, depth)
        elif block.blocks:
            _write(builder, block.blocks, depth)
        elif block.kind == "heading" or _is_bold_heading(block):
            builder.add(Role.HEADING, _text(block), depth=block.level or _BOLD_HEADING_LEVEL)
        else:
            builder.paragraph(_text(block))


def _write_list(builder: ReadingBuilder, items: anydoc.List, depth: int) -> None:
    for number, item in enumerate(items.items, items.start):
        blocks = item.blocks
        if blocks and blocks[0].kind == "paragraph":
            marker = item.marker_label or _marker(items.marker, number)
            builder.add(Role.ITEM, _text(blocks[0]), marker=marker, depth=depth)
            blocks = blocks[1:]
        _write(builder, blocks, depth + 1)


def _marker(style: str, number: int) -> str:
    if style.endswith("alpha") and 1 <= number <= 26:
        return f"{chr(ord('a' if style == 'lower_alpha' else 'A') + number - 1)}."
    return f"{number}." if style == "decimal" else "•"


def _cell(slot: anydoc.CellSlot) -> Cell:
    blocks = slot.cell.blocks if slot.cell else None
    return list(_paragraphs(blocks)) if blocks else ()


def _paragraphs(blocks: Iterable[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        if text := _text(block):
            yield text
        yield from _paragraphs(block.blocks or [])
        for item in block.list.items if block.list else []:
            yield from _paragraphs(item.blocks)
        for row in block.table.grid if block.table else []:
            yield " ".join(paragraph for slot in row for paragraph in _cell(slot))


def _text(block: anydoc.Block) -> str:
    return block.text or "".join(map(_inline, block.content or []))


def _inline(inline: anydoc.Inline) -> str:
    if inline.kind == "line_break":
        return "\n"
    if inline.style and inline.style.strike:  # Struck-out words were withdrawn, like a tracked deletion.
        return ""
    return inline.text or "".join(map(_inline, inline.content or []))


def _is_bold_heading(block: anydoc.Block) -> bool:
    runs = [run for run in block.content or [] if _inline(run).strip(" ")]
    if not runs or not all(run.style and run.style.bold for run in runs):
        return False
    text = _text(block).strip()
    return len(text) <= _LONGEST_BOLD_HEADING and not text.endswith((".", "!", "?"))
