import struct
from io import BytesIO
from zipfile import ZipFile

import pytest

from agents.documents import MAX_UNPACKED_BYTES, UnreadableFile, omissions, read_document
from tests.agents.documents.samples import (
    RELATION,
    docx,
    odt,
    ole,
    paragraph,
    pdf,
    plain,
    pptx,
    relations,
    run,
    statements,
    typeset,
    word_table,
    xlsx,
    zipped,
)


def test_word_text_is_quoted_without_escapes_and_footnotes_follow():
    body = f'<w:p>{run("Fees_[net] rise *5*.")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
    assert read_document(docx(body, footnote=paragraph("From May."))).text == "Fees_[net] rise *5*.\n\nFrom May."


def test_withdrawn_words_are_left_out():
    deleted = "<w:del><w:r><w:delText>£9</w:delText></w:r></w:del>"
    body = f"<w:p>{run('It is ')}{deleted}{run('£10', '<w:strike/>')}<w:ins>{run('£12')}</w:ins></w:p>"
    assert plain(docx(body)) == ["It is £12"]


def test_numbered_items_stand_under_a_bold_heading():
    numbered = '<w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr>'
    data = docx(paragraph("Fees", "<w:b/>") + "".join(f"<w:p>{numbered}{run(text)}</w:p>" for text in ("Hall", "Yard")))
    assert read_document(data).text == "Fees\n\n1. Hall\n2. Yard"
    assert [(s.text, s.heading) for s in statements(data)[1:]] == [("Hall", "Fees"), ("Yard", "Fees")]


def test_a_table_row_is_one_statement():
    *_, row = statements(docx(word_table(["Room", "Old", "New"], ["", "£10", "£12"])))
    assert row.plain == "Old: £10; New: £12"


def test_a_form_has_no_column_names():
    assert plain(docx(word_table(["Venue", "Hall"], ["Chair", "Ann"]))) == ["Venue; Hall", "Chair; Ann"]


def test_minutes_laid_out_in_a_table_are_split_into_sentences():
    sentence = "The committee talked about the roof for a long time."
    assert plain(docx(word_table(["Roof", f"{sentence} " * 5]))) == ["Roof", *[sentence] * 5]


def test_a_sheets_header_is_found_below_its_title():
    rows = {1: {"A": "Fees"}, 3: {"A": "Room", "B": "2031", "C": "Note"}, 5: {"A": "Hall", "B": "12"}}
    assert plain(xlsx(rows)) == ["Fees", "Room; 2031; Note", "Room: Hall; 2031: 12"]


def test_hidden_rows_are_reported():
    rows = {1: {"A": "Shown"}, 2: {"A": "Filtered out"}}
    reading = read_document(xlsx(rows, hidden=[2]))
    assert (reading.text, reading.unread) == ("Shown", ("Hidden rows, columns or sheets were not read.",))
    assert read_document(xlsx(rows)).unread == ()


def test_a_slides_notes_stand_under_its_title():
    assert [(s.text, s.heading) for s in statements(pptx("Fees", "Say May."))] == [("Fees", ""), ("Say May.", "Fees")]


def test_opendocument_and_rtf_are_read():
    assert plain(odt("<text:h>Fees</text:h><text:p>Up<text:tab/>£2. Agreed.</text:p>")) == ["Fees", "Up £2.", "Agreed."]
    assert plain(rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Fees\par Up \'a32. Agreed.\par}") == ["Fees", "Up £2.", "Agreed."]


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        ("100 MB", lambda: odt("", padding=bytes(MAX_UNPACKED_BYTES))),
        ("600,000 cells and other elements", lambda: docx("<w:p/>" * 600_000)),
        ("1,000,000 cells", lambda: xlsx({1: {"A": "near"}, 50_000: {"Z": "far"}})),
    ],
)
def test_a_small_file_that_unpacks_past_a_limit_is_refused(limit, make):
    with pytest.raises(UnreadableFile, match=limit):
        read_document(make())


def changed(package, **parts):
    with ZipFile(BytesIO(package)) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()} | parts)


def docx_with(body, kind, name, content):
    return changed(docx(body), **{"word/_rels/document.xml.rels": relations(**{kind: name}), f"word/{name}": content})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<p>Fees <s>fall</s> rise."),
        ("a.dat", "<p>Fees rise."),
        ("a.rtf", r"{\rtf1 Fees rise.}"),
        ("a.txt", "Fees rise."),
        ("a.mht", "MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Fees rise."),
        ("a.docx", docx(paragraph("Fees rise."))),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_a_chunk_of_any_format_is_read_in_its_place(name, content):
    body = f'{paragraph("Before.")}<w:altChunk xmlns:r="{RELATION}" r:id="aFChunk"/>{paragraph("After.")}'
    assert plain(docx_with(body, "aFChunk", name, content)) == ["Before.", "Fees rise.", "After."]


@pytest.mark.parametrize(
    ("kind", "content"),
    [("package", xlsx({1: {"A": "Fees rise."}})), ("oleObject", ole({"CONTENTS": pdf(typeset("Fees rise."))}))],
    ids=["workbook", "PDF"],
)
def test_an_embedded_document_is_read(kind, content):
    assert plain(docx_with(paragraph("See."), kind, "a.bin", content)) == ["See.", "Attachment: a.bin", "Fees rise."]


def test_a_forms_values_are_read_and_its_prompts_are_not():
    def control(text, properties=""):
        return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{text}</w:sdtContent></w:sdt>"

    box = "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"
    tick = f'<w:r><w:fldChar w:fldCharType="begin">{box}</w:fldChar></w:r>'
    tick += '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    body = f"<w:p>{run('Rent: ')}{control(run('£950'))}{control(run('Click here'), '<w:showingPlcHdr/>')}</w:p>"
    rows = f"<w:tbl>{control(word_table(['Hall', '12'])[7:-8])}</w:tbl>"
    assert plain(docx(f"{body}<w:p>{tick}{run('Agreed')}</w:p>{rows}")) == ["Rent: £950", "☒ Agreed", "Hall; 12"]


def test_a_digit_raised_by_hand_is_a_mark_but_a_line_raised_by_hand_is_not():
    up = '<w:position w:val="6"/>'
    assert plain(docx(f"<w:p>{run('£45')}{run('1', up)}</w:p><w:p>{run('4', up)}{run('5', up)}</w:p>")) == [
        "£45¹",
        "45",
    ]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (rb"It is \v 9\v0 12.", ["It is 12."]),
        (rb"It is \deleted 9\plain 12.", ["It is 12."]),
        (rb"It is 45{\up6 1} and 10\super -3\nosupersub .", ["It is 45¹ and 10⁻³."]),
        (rb'It is {\field{\*\fldinst SYMBOL 45 \\f "Symbol" \\s 10}{\fldrslt}}5.', ["It is −5."]),
        (rb"It is {\shp{\*\shpinst{\shptxt A box.\par}}{\shprslt A box.}}12.\par", ["It is 12.", "A box."]),
        (rb"It is {\pict\bin2 }{}12.", ["It is 12."]),
        (rb"It is{\super\chftn{\footnote From 1 May.}} 12.", ["It is 12.", "From 1 May."]),
    ],
)
def test_rich_text_is_read_as_it_is_shown(source, words):
    assert plain(rb"{\rtf1\ansi " + source + b"}") == words


def old_word(*runs, changed_by_fast_save=0):
    """A Word 97 file in 8-bit text, as Word itself saves English, from each run's text and packed properties."""
    text = "".join(words for words, _ in runs).encode("cp1252")
    header = bytearray(1024)
    struct.pack_into("<HH", header, 0, 0xA5EC, 0xC1)
    struct.pack_into("<I", header, 0x4C, len(text))
    struct.pack_into("<II", header, 0xFA, 0, 12)
    struct.pack_into("<II", header, 0x1A2, 12, 21)
    formats, offset = bytearray(511) + bytes([len(runs)]), 1024
    for number, (words, packed) in enumerate(runs):
        struct.pack_into("<II", formats, 4 * number, offset, offset := offset + len(words))
        formats[4 * len(runs) + 4 + number] = place = 100 + 8 * number
        formats[2 * place : 2 * place + 1 + len(packed)] = bytes([len(packed)]) + packed
    pieces = struct.pack("<BIIIHIH", 2, 16, 0, len(text), 0, 0x40000000 | 2048, changed_by_fast_save)
    table = struct.pack("<III", 1024, offset, 3) + pieces
    return ole({"WordDocument": bytes(header + text.ljust(512, b"\0") + formats), "0Table": table})


def test_an_old_word_file_in_8_bit_text_keeps_its_marks_and_accents():
    raised, deleted = b"\x48\x2a\x01", b"\x00\x08\x01"
    data = old_word(("Café ÿ is €", b""), ("10", deleted), ("45", b""), ("47", raised), (" or 3\x1e5.\r", b""))
    assert plain(data) == ["Café ÿ is €45⁴⁷ or 3-5."]
    assert read_document(data).unread == (omissions.WITHDRAWN,)


def test_an_old_word_file_that_cannot_be_read_faithfully_says_so():
    assert "fast save" in read_document(old_word(("Fees rise.\r", b""), changed_by_fast_save=0x182)).unread[0]


def test_a_formula_with_no_value_is_reported():
    with ZipFile(BytesIO(book := xlsx({1: {"A": "Total"}}))) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").replace(b"</row>", b'<c r="B1"><f>1+1</f><v/></c></row>')
    assert read_document(changed(book, **{"xl/worksheets/sheet1.xml": sheet})).unread == (omissions.UNCALCULATED,)
