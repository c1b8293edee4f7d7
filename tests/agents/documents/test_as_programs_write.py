"""The less obvious ways in which Word, Excel, PowerPoint, Outlook and mail programs write what their users see."""

from base64 import b64encode
from io import BytesIO
from zipfile import ZipFile

import pytest

from agents.documents import omissions, preview, read_document, read_pdf
from tests.agents.documents import samples
from tests.agents.documents.samples import docx, paragraph, pdf, plain, run, said, typeset


def changed(data, part, old, new, **added):
    """The zipped document, with one replacement in one part."""
    with ZipFile(BytesIO(data)) as package:
        parts = {name: package.read(name).decode() for name in package.namelist()}
    assert old in parts[part]
    return samples.zipped(parts | {part: parts[part].replace(old, new)} | added)


def field(code):
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "end"))
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{end}"


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        (run("£", '<w:rFonts w:ascii="Symbol"/>'), "≤5"),
        (run("\uf031", '<w:rFonts w:ascii="Wingdings"/>'), "□5"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☒5"),
        (field('SYMBOL 45 \\f "Symbol"'), "−5"),
        ('<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>' + run("2") + "</w:p><w:p>", "25"),
    ],
)
def test_what_word_draws_before_a_number_is_read(runs, words):
    assert plain(docx(f"<w:p>{runs}{run('5')}</w:p>")) == [words]


def test_an_old_equation_is_reported():
    assert read_document(docx(f"<w:p>{run('1')}{field('EQ (1,2)')}</w:p>")).unread == (omissions.EQUATIONS,)


@pytest.mark.parametrize("mark", ["<w:del><w:r>@</w:r></w:del>", "<w:r><w:rPr><w:vanish/></w:rPr>@</w:r>"])
def test_a_footnote_goes_with_its_mark(mark):
    mark = mark.replace("@", '<w:footnoteReference w:id="2"/>')
    assert plain(docx(f"<w:p>{run('Fees rise.')}{mark}</w:p>", paragraph("Not in May."))) == ["Fees rise."]


def test_a_row_inside_a_custom_element_is_read():
    table = samples.word_table(["Hall", "12"]).replace("<w:tr>", "<w:customXml><w:tr>")
    assert plain(docx(table.replace("</w:tr>", "</w:tr></w:customXml>"))) == ["Hall; 12"]


def rtf(body, kind=""):
    fonts = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\froman\fcharset2\fprq2{\*\panose 05}Symbol;}{\f2\fcharset204 Arial;}}"
    return rf"{{\rtf1\ansi\ansicpg1252{kind}\deff0{fonts}{body}}}"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("Café £45 😀", "Café £45 😀"),
        (r"{\f1\'a3}10 {\f1 -}5 \'a35", "≤10 −5 £5"),
        (r"10{\super\'963} 10{\super\endash 3} 10{\super\u8211\'963}", "10⁻³ 10⁻³ 10⁻³"),
    ],
)
def test_rich_text_keeps_its_signs(body, words):
    assert plain(rtf(body)) == [words]


def test_a_page_that_outlook_wrapped_in_rich_text_is_read_as_the_page():
    body = (
        r"{\*\htmltag64 <p>}\htmlrtf {\htmlrtf0 Fee {\*\htmltag84 <s>}10{\*\htmltag92 </s>}{\*\htmltag84 &pound;}"
        r"\htmlrtf \'a3\htmlrtf0 12{\*\htmltag84 <sup>}1{\*\htmltag92 </sup>} \htmlrtf{\f2\htmlrtf0 \'e4\'e0\htmlrtf}"
        r"\par}\htmlrtf0 {\*\htmltag72 </p>}"
    )
    assert plain(rtf(body, r"\fromhtml1")) == ["Fee £12¹ да"]


def test_a_symbol_on_a_slide_is_read():
    arrow = '<a:r><a:rPr><a:sym typeface="Wingdings"/></a:rPr><a:t>\uf0e0 12</a:t></a:r></a:p>'
    assert plain(changed(samples.pptx("10 ", ""), "ppt/slides/slide1.xml", "</a:p>", arrow)) == ["10 → 12"]


SHEET = "xl/worksheets/sheet1.xml"
STYLES = """<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
<numFmts><numFmt numFmtId="164" formatCode=";;;"/></numFmts><fonts><font/></fonts>
<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs><dxfs><dxf><font><strike/></font></dxf></dxfs></styleSheet>"""


@pytest.mark.parametrize(
    ("old", "new", "text", "report"),
    [
        ('<row r="2"', '<row r="2" ht="0" customHeight="1"', "Hall", "Hidden rows"),
        ('<c r="A2"', '<c r="A2" s="1"', "Hall", "Hidden text"),
        ("</worksheet>", "<headerFooter><oddFooter>&amp;CNo VAT</oddFooter></headerFooter>@", "Hall Yard", "footers"),
        ("</worksheet>", '<conditionalFormatting><cfRule dxfId="0"/></conditionalFormatting>@', "Hall Yard", "strikes"),
    ],
)
def test_what_a_sheet_does_not_show_is_reported(old, new, text, report):
    links = samples.relations(worksheet="worksheets/sheet1.xml", styles="styles.xml")
    styled = {"xl/styles.xml": STYLES, "xl/_rels/workbook.xml.rels": links}
    book = samples.xlsx({1: {"A": "Hall"}, 2: {"A": "Yard"}})
    reading = read_document(changed(book, SHEET, old, new.replace("@", old), **styled))
    assert " ".join(said(reading)) == text
    assert report in " ".join(reading.unread)


def test_a_line_break_in_a_cell_is_no_number():
    assert plain(samples.xlsx({1: {"A": "Hall", "B": "10_x000D_\n12"}})) == ["Hall; 10 12"]


@pytest.mark.parametrize("unseen", ["3 Tr", "1 g", "0 -2000 Td"])
def test_a_pdf_does_not_say_what_it_does_not_show(unseen):
    reading = read_pdf(pdf(f"BT /F 11 Tf 50 750 Td (Seen.) Tj 0 -14 Td {unseen} (No.) Tj ET"))
    assert (reading.text, reading.unread) == ("Seen.", (omissions.HIDDEN_TEXT,))


@pytest.mark.parametrize("background", [f"{samples.SCAN} 3 Tr", "0 0 600 800 re f 1 g"])
def test_a_scans_recognised_text_and_white_text_on_a_colour_are_read(background):
    words = "The fee for the hall rises to twelve pounds in May."
    assert read_pdf(pdf(f"{background} {typeset(words)}")).text == words


def mail(headers, body):
    return f"Subject: Fees\nMIME-Version: 1.0\n{headers}\n\n".encode() + body


@pytest.mark.parametrize(
    ("headers", "body", "words"),
    [
        ("Content-Type: text/plain; format=flowed; delsp=yes", b"> It is 1,2 \n> 50 now.", ["It is 1,250 now."]),
        ("Content-Type: text/plain; charset=utf-8", b"It is \xc2\xa312 \xa0", ["It is £12 \ufffd"]),
        ("X: y", b"See.\n\nbegin 644 a.txt\n+1F5E(&ES(#$R+@H\n`\nend\n", ["See.", "Attachment: a.txt", "Fee is 12."]),
        (
            "Content-Transfer-Encoding: base64",
            b64encode(b"Fee is 12.") + b"\n" + b64encode(b" Agreed.") + b"\n\n-- \nThe list",
            ["Fee is 12.", "Agreed.", "The list"],
        ),
    ],
    ids=["flowed quote", "stray byte", "uuencoded", "base64 in pieces"],
)
def test_an_encoded_body_is_read_whole(headers, body, words):
    assert plain(mail(headers, body)) == ["Fees", *words]


WITH_PDF = mail(
    "Content-Type: multipart/related; boundary=b",
    b"--b\nContent-Type: application/pdf; name=a.pdf\nContent-Location: a.pdf\n\n%b\n--b--" % pdf(typeset("Up.")),
)


def test_an_attached_pdf_is_read_unless_pdf_reading_is_off():
    assert plain(WITH_PDF) == ["Fees", "Attachment: a.pdf", "Up."]
    reading = read_document(WITH_PDF, attached_pdfs=False)
    assert reading.text == preview(WITH_PDF, attached_pdfs=False) == "Fees"
    assert reading.unread == ("The attachment “a.pdf” was not read. It is a PDF, and PDF reading is off.",)


def test_a_message_deleted_in_thunderbird_is_reported_and_not_read():
    box = "".join(f"From \nX-Mozilla-Status: 000{n}\nSubject: No. {n}\n\nUp.\n\n" for n in (1, 9))
    reading = read_document(box.encode(), "Inbox")
    assert (said(reading), reading.unread) == (["No. 1", "Up."], ("Deleted messages were not read.",))


@pytest.mark.parametrize("suffix", ["doc", "odt", "rtf"])
def test_symbols_and_a_mark_between_digits_read_alike_in_every_format(suffix):
    text = samples.saved(f"symbols.{suffix}").text
    assert "Limit ≤10 and −5 ok." in text
    assert "Pick ☒ Yes ☐ No 10□ end." in text
    assert "£45 20 more" in text
