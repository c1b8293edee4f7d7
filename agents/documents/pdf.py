"""Reads PDFs that hold text."""

import re
import threading
from contextlib import closing
from unicodedata import normalize

import pypdfium2
from pypdfium2 import raw

from .limits import MAX_PAGES
from .prose import prose_blocks
from .reading import Reading, UnreadableFile, check_length, clean

# PDFium is not thread-safe, so every object is opened and closed under this lock.
_PDFIUM = threading.Lock()
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_STAMP_CHARACTERS = 40  # A scan may carry a page number or the scanner's name as text.
_PAGES_NAMED = 10


def read_pages(data: bytes, pages: int = MAX_PAGES) -> Reading:
    texts, scanned = [], []
    length = 0
    with _PDFIUM, closing(_open(data)) as document:
        if len(document) > MAX_PAGES:
            raise UnreadableFile(f"The PDF has more than the limit of {MAX_PAGES:,} pages.")
        for number in range(min(len(document), pages)):
            with closing(document[number]) as page, closing(page.get_textpage()) as words:
                texts.append(words.get_text_range().strip())
                if len(texts[-1]) < _STAMP_CHARACTERS and _is_picture(page, has_text=bool(texts[-1])):
                    scanned.append(number + 1)
            length += len(texts[-1]) + 2
            check_length(length)
    source = "\n\n".join(filter(None, texts))
    if scanned and (len(scanned) == len(texts) or not source):
        raise UnreadableFile("The PDF is scanned: its pages are pictures, with no text to read.")
    if len(_UNMAPPED.findall(source)) > len(source) / 4:
        raise UnreadableFile("The PDF's fonts do not say which letters they draw, so its text cannot be read.")
    text = _LIGATURE.sub(lambda match: normalize("NFKC", match[0]), clean(source))
    return Reading(text, tuple(prose_blocks(text)), _unread(scanned))


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in {raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY}:
            raise UnreadableFile("The PDF is encrypted and needs a password.") from error
        raise UnreadableFile("The PDF is damaged and cannot be opened.") from error


def _is_picture(page: pypdfium2.PdfPage, *, has_text: bool) -> bool:
    width, height = page.get_size()
    images = [image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(area > width * height / 2) if has_text else bool(images)


def _unread(scanned: list[int]) -> tuple[str, ...]:
    if not scanned:
        return ()
    if len(scanned) == 1:
        return (f"Page {scanned[0]} is a picture and was not read.",)
    more = f" and {len(scanned) - _PAGES_NAMED} more" if len(scanned) > _PAGES_NAMED else ""
    return (f"Pages {', '.join(map(str, scanned[:_PAGES_NAMED]))}{more} are pictures and were not read.",)
