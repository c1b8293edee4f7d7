import pytest

from agents.documents import MAX_UNPACKED_BYTES, UnreadableFile, read_document
from tests.agents.documents.samples import docx, odt, paragraph, plain, pptx, run, statements, word_table, xlsx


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
