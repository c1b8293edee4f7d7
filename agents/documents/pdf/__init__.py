"""Reads PDFs that hold text."""

import re
import threading
from bisect import bisect_left
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from ..attachments import Attachments
from ..builder import ReadingBuilder
from ..limits import MAX_FILE_BYTES, MAX_PAGES
from ..prose import prose_blocks
from ..reading import Block, Reading, Role, UnreadableFile, check_length
from ..tokens import is_whole_word
from ..wrapping import continues_over_page
from .margins import set_aside_margins
from .page import LINE_END_HYPHEN, Page, read_page

# PDFium is not thread-safe, so every object is opened and closed under this lock.
_PDFIUM = threading.Lock()
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){LINE_END_HYPHEN}(?=(\w*+))")
_BROKEN_RANGE = re.compile(r"( [a-z]++ [£$€]?[\d.,]++[-–])\n(?=[£$€]?\d)")
_FULL_LINE = 50
_WORD = re.compile(r"[\w-]+")
_PAGES_NAMED = 10


def read_pages(data: bytes, attachments: Attachments, most: int) -> Reading:
    """Read the first `most` pages, and then the files that are attached to the PDF."""
    pages: list[Page] = []
    length = 0
    builder = ReadingBuilder()
    with _PDFIUM, closing(_open(data)) as document:
        if len(document) > MAX_PAGES:
            raise UnreadableFile(f"The PDF has more than the limit of {MAX_PAGES:,} pages.")
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            builder.left_out("The values of this dynamic (XFA) form were not read.")
        elif document.get_formtype() != raw.FORMTYPE_NONE:
            document.init_forms()
        for number in range(min(len(document), most)):
            with closing(document[number]) as page:
                pages.append(read_page(page, document.formenv))
            length += pages[-1].length
            check_length(length)
        files = [_attached(document, number) for number in range(document.count_attachments())]
    scanned = [number for number, page in enumerate(pages, 1) if page.is_picture]
    if scanned and (len(scanned) == len(pages) or not length) and not files:
        raise UnreadableFile("The PDF is scanned: its pages are pictures, with no text to read.")
    if sum(page.unmapped for page in pages) > length / 4:
        raise UnreadableFile("The PDF's fonts do not say which letters they draw, so its text cannot be read.")
    set_aside_margins(pages)
    builder.left_out(*_not_read(scanned), *(sentence for page in pages for sentence in page.unread))
    builder.include(_joined(pages))
    for number, page in enumerate(pages, 1):
        for aside in page.asides:
            builder.start_page(Role.PAGE, number)
            builder.paragraph(aside.replace(LINE_END_HYPHEN, "-"))
    builder.start_page(Role.PAGE, 0)
    for name, content in files:
        attachments.add(builder, content, name)
    return builder.reading()


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in {raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY}:
            raise UnreadableFile("The PDF is encrypted and needs a password.") from error
        raise UnreadableFile("The PDF is damaged and cannot be opened.") from error


def _attached(document: pypdfium2.PdfDocument, number: int) -> tuple[str, bytes]:
    file = document.get_attachment(number)
    try:
        return file.get_name(), bytes(memoryview(file.get_data())[: MAX_FILE_BYTES + 1])
    except pypdfium2.PdfiumError:
        return file.get_name(), b""


def _joined(pages: list[Page]) -> Reading:
    """Join the pages into one text, in which a sentence may run on from one page to the next."""
    texts = ["\n".join(line.text for line in page.lines).strip() for page in pages]
    words = {word.lower() for text in texts for word in _WORD.findall(text)}
    parts: list[str] = []  # each page's text, after the gap that comes before it
    starts: list[Block] = []
    length = 0
    for number, source in enumerate(texts, 1):
        mended = _BROKEN_WORD.sub(lambda broken: _mended(broken, words), _BROKEN_RANGE.sub(r"\1", source))
        if text := mended.replace(LINE_END_HYPHEN, "-"):
            parts += [_gap(parts[-1].rpartition("\n")[2], text.partition("\n")[0]) if parts else "", text]
            starts.append(Block(start := length + len(parts[-2]), start, Role.PAGE, depth=number))
            length = start + len(text)
    blocks = prose_blocks("".join(parts))
    # Within a paragraph, a page break becomes a space. Only now, since blocks are found from the lengths of lines.
    for position, page in enumerate(starts):
        before = bisect_left(blocks, page.start, key=lambda block: block.start)
        if parts[2 * position] == "\n" and before and blocks[before - 1].end > page.start:
            parts[2 * position] = " "
    return Reading("".join(parts), (*starts, *blocks))


def _gap(last_line: str, first_line: str) -> str:
    """Return a blank line, unless the next page may go on with the same sentence, as any next line may."""
    is_full = len(last_line) >= _FULL_LINE and (last_line[-1].isalpha() or last_line.endswith(","))
    is_heading = len(first_line) < _FULL_LINE and "." not in first_line
    return "\n" if (is_full and not is_heading) or continues_over_page(last_line, first_line) else "\n\n"


def _mended(broken: re.Match[str], words: set[str]) -> str:
    """Drop a hyphen at the end of a line only if the halves are known to make one word, unlike "twenty-five"."""
    first, second = broken[1].lower(), broken[2].lower()
    is_one_word = (first + second).isalpha() and (first + second in words or is_whole_word(first + second))
    return broken[1] if first and second and is_one_word and f"{first}-{second}" not in words else f"{broken[1]}-"


def _not_read(scanned: list[int]) -> tuple[str, ...]:
    if not scanned:
        return ()
    if len(scanned) == 1:
        return (f"Page {scanned[0]} is a picture and was not read.",)
    more = f" and {len(scanned) - _PAGES_NAMED} more" if len(scanned) > _PAGES_NAMED else ""
    return (f"Pages {', '.join(map(str, scanned[:_PAGES_NAMED]))}{more} are pictures and were not read.",)
