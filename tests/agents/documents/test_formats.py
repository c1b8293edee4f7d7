"""One document, one workbook and one deck read the same in every format that can hold them."""

import pytest

from agents.documents import omissions, split_statements
from tests.agents.documents.samples import said, saved

WORD_FORMATS = ["docx", "doc", "odt", "rtf"]


@pytest.mark.parametrize("suffix", [*WORD_FORMATS, "pdf", "epub"])
def test_no_number_changes(suffix):
    found = [words.replace("\u2011", "-") for words in said(saved(f"fees.{suffix}"))]
    assert {
        "Prices rise by 3-5% in April.",
        "The fee is £45⁴ from the 1st of May.",
        "It covers 10⁻³ of CO₂ and £7⁸ more.",
        "The yard is £4 now.",
        "The change is −5 this year.",
    } <= set(found)


@pytest.mark.parametrize("suffix", WORD_FORMATS)
def test_what_does_not_count_is_left_out_and_reported(suffix):
    reading = saved(f"fees.{suffix}")
    assert {"The hall is £12 now.", "Tea stays at £1."} <= set(said(reading))
    assert "NO" not in reading.text
    assert {omissions.WITHDRAWN, omissions.HIDDEN_TEXT, omissions.COMMENTS, omissions.HEADERS} <= set(reading.unread)


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt"])
def test_a_text_box_or_a_deleted_paragraph_mark_cuts_no_sentence(suffix):
    assert {"The shed costs £5 a week.", "Box says £9.", "One half and the other half."} <= set(
        said(saved(f"fees.{suffix}"))
    )


@pytest.mark.parametrize("suffix", WORD_FORMATS)
def test_a_drop_down_list_is_read_or_reported(suffix):
    reading = saved(f"fees.{suffix}")
    assert ("Level: High" in said(reading)) is (suffix in {"docx", "odt"})
    assert (omissions.FORM_CHOICES in reading.unread) is (suffix in {"doc", "rtf"})


@pytest.mark.parametrize("suffix", [*WORD_FORMATS, "epub"])
def test_merged_cells_and_a_header_of_two_rows_name_every_value(suffix):
    assert {
        "Site: North; Room: Hall; Fee Old: £10; Fee New: £12",
        "Site: North; Room: Kitchen; Fee Old: £6; Fee New: £9",
        "Site: South; Room: Yard; Fee Old: Free; Fee New: Free",
    } <= set(said(saved(f"fees.{suffix}")))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_is_read_as_it_is_shown(suffix):
    reading = saved(f"book.{suffix}")
    assert {
        "Fees for 2027",
        "Room: Hall; Slot: Morning; Fee: $1,234.50",
        "Room: Hall; Slot: Evening; Fee: ($19.00)",
        "Room: Yard; Slot: All day; Fee: £45¹",
        "Name: Ada; Role: Chair; Phone: none",
        "Task: Paint; Owner: Ben; State: open",
        "All prices rise by 6%.",
        "Room: Hall; Fee: 10",
        "Name: Ada; Hours: 20",
    } <= set(said(reading))
    assert "NO" not in reading.text
    assert {omissions.WITHDRAWN, omissions.HIDDEN_CELLS, omissions.COMMENTS} <= set(reading.unread)


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_a_decks_statements_know_their_slides(suffix):
    reading = saved(f"deck.{suffix}")
    price = "£10£45¹" if suffix == "ppt" else "£45¹"  # The old format has no strike-out, so both prices show.
    assert [(statement.slide, statement.plain) for statement in split_statements(reading)] == [
        (1, "Fees"),
        (1, f"The fee is {price} now"),
        (1, "Under it"),
        (1, "Say May."),
        (4, "Table"),
        (4, "Site; Room; Old; New"),
        (4, "Site: North; Room: Hall; Old: £10; New: £12"),
        (4, "Site: North; Room: Kitchen; New: £9"),
        (4, "Site: South; Room: Yard; Old: Free; New: Free"),
        (4, "In an oval."),
    ]
    assert omissions.HIDDEN_SLIDES in reading.unread
