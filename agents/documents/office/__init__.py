"""Reads Office, OpenDocument, RTF and EPUB files.

The anydoc library parses them, but it does not know all that an author sees: it reads hidden text, flattens raised
digits and skips some text boxes. So each format has a module that first rewrites the file to say plainly what it shows.
The modules for the old binary formats bring in libraries of their own, so they are imported only when needed.
"""

import anydoc

from ..attachments import Attachments
from ..reading import Reading
from ..transcripts import by_speaker
from ..webpages import read_html
from .blocks import read_rewritten
from .docx import rewrite_docx
from .epub import read_epub
from .odf import rewrite_odf
from .package import Package
from .pptx import rewrite_pptx
from .rtf import rewrite_rtf, unwrap_html, wraps_html
from .xlsx import rewrite_xlsx

_REWRITERS = {"docx": rewrite_docx, "xlsx": rewrite_xlsx, "pptx": rewrite_pptx}


def read_office(data: bytes, attachments: Attachments) -> Reading:
    """Read any of the zipped or OLE formats."""
    kind = anydoc.format_from_bytes(data) or ""
    if kind == "doc":
        from .doc import rewrite_doc

        return read_rewritten(rewrite_doc(data))
    if kind == "ppt":
        from .ppt import read_ppt

        return read_ppt(data)
    if not data.startswith(b"PK"):
        from .xls import rewrite_xls

        return read_rewritten(rewrite_xls(data, attachments))
    if kind == "epub":
        return read_epub(Package.open(data))
    reading = read_rewritten(_REWRITERS.get(kind, rewrite_odf)(Package.open(data), attachments))
    return by_speaker(reading) if kind == "docx" else reading


def read_rich_text(data: bytes) -> Reading:
    if wraps_html(data):
        return read_html(read_rewritten(unwrap_html(data)).text)
    return read_rewritten(rewrite_rtf(data))
