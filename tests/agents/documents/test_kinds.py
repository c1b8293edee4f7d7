import gzip
from zipfile import ZIP_STORED

import pytest

from agents.documents import MAX_CHARACTERS, MAX_FILE_BYTES, FileKind, UnreadableFile, kind_of, preview, read_document
from tests.agents.documents.samples import docx, odt, ole, paragraph, pdf, png, pptx, typeset, xlsx, zipped

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (FileKind.TEXT, b"BMW servicing costs \xa340."),
        (FileKind.TEXT, b"MZ will write to the bank."),
        (FileKind.TEXT, b"%PDF- is how such a file begins."),
        (FileKind.TEXT, b"From: Ann\nSubject: A typed memo\n\nHello."),
        (FileKind.MAIL, b"From: ann@example.org\nMIME-Version: 1.0\n\nHello."),
        (FileKind.HTML, b"<!-- saved -->\n<!DOCTYPE html><p>Hello"),
        (FileKind.RTF, rb"{\rtf1 Hello}"),
        (FileKind.WORD, docx(paragraph("Hello. " * 3000), compression=ZIP_STORED)),
        (FileKind.SPREADSHEET, xlsx({1: {"A": "Hello"}})),
        (FileKind.PRESENTATION, pptx("Hello", "there")),
        (FileKind.OPEN_DOCUMENT, odt("<text:p>Hello</text:p>")),
        (FileKind.PDF, pdf(typeset("Hello"))),
        (FileKind.MAIL, ole({"__substg1.0_0037001F": b"H\0"})),
        (FileKind.HTML, b"MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Hello"),
        (FileKind.IWORK, zipped({"Fees.pages/Index/Document.iwa": ""})),
        (FileKind.IMAGE, png()),
        (FileKind.IMAGE, b'<?xml version="1.0"?>\n<svg width="1"/>'),
        (FileKind.ARCHIVE, gzip.compress(b"Hello")),
        (FileKind.BINARY, bytes(range(256))),
        (FileKind.EMPTY, " \r\n\t".encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, FileKind) else "",
)
def test_the_kind_comes_from_the_bytes(kind, data):
    assert kind_of(data) is kind


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("an image", png()),
        ("binary", bytes(range(256))),
        ("binary", b"A header of text.\n" * 5000 + bytes(range(256)) * 500),
        ("empty", b""),
        ("empty", b"\xef\xbb\xbf \n\n"),
        ("empty", docx("<w:p/>")),
        ("archive", zipped({"notes.txt": "Hello."})),
        ("a PDF", pdf(typeset("Hello"))),
        ("damaged", docx(paragraph("Hello."))[:-200]),
        ("damaged", docx(paragraph("Hello.") + "<w:p><w:r>")),
        ("encrypted", OLE + "EncryptedPackage".encode("utf-16-le")),
        ("encrypted", odt("", **{"META-INF/manifest.xml": "<manifest:encryption-data/>"})),
        ("damaged", OLE + "__substg1.0_0037001F".encode("utf-16-le")),
        ("Word 6", ole({"WordDocument": b"\xdc\xa5\x65\x00" + bytes(600)})),
        ("WordPerfect", b"\xffWPC" + bytes(range(256))),
        ("PowerPoint 95", ole({"PowerPoint Document": bytes(64), "PP40": bytes(64)})),
        ("Pages", zipped({"Index/Document.iwa": "", "preview.jpg": ""})),
        ("Pages", zipped({"index.xml": "<sl:document/>", "buildVersionHistory.plist": ""})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(cause, data):
    with pytest.raises(UnreadableFile, match=cause):
        read_document(data, "notes.txt")


@pytest.mark.parametrize(("size", "limit"), [(MAX_FILE_BYTES, "25 MB"), (MAX_CHARACTERS, "5,000,000 characters")])
def test_a_file_past_a_limit_is_refused_with_that_limit(size, limit):
    with pytest.raises(UnreadableFile, match=limit):
        read_document(b"a" * (size + 1))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.md", b"---\ndate: 2031-04-01\ntitle: 'Hall fees'\n---\n# Hall fees\n\n**They** [rise](a.html) in May."),
        ("a.eml", b"From: ann@example.org\nSubject: Hall fees\n\nThey rise in May."),
        ("a.html", b"<title>Hall fees</title><style>p {}</style><p>They <b>rise</b> in May."),
        ("a.docx", docx(paragraph("Hall fees") + paragraph("They rise in May."))),
        ("large.docx", docx(paragraph("Hall fees") + paragraph("They rise in May.") * 5000)),
        ("a.pdf", pdf(typeset("Hall fees", "They rise in May."))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_preview_is_the_title_and_first_words(name, data):
    assert preview(data, name, words=4) == "Hall fees They rise"


def test_what_cannot_be_read_has_no_preview():
    assert [preview(data) for data in (png(), b"", docx(paragraph("Hello."))[:-200])] == ["", "", ""]
