from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.documents import UnreadableFile, omissions, read_pdf, split_statements
from tests.agents.documents.samples import SCAN, pdf, said, saved, typeset

LINES = [
    "The committee agreed that every member of the Riverside",
    "Rowing Club will pay a subscription of 45 pounds from the",
    "first of May. Motion carried.",
]
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"


def test_a_sentence_runs_over_lines_and_pages():
    reading = read_pdf(pdf(typeset("Fees", *LINES[:2]), typeset(LINES[2])))
    sentence = " ".join(LINES).removesuffix(" Motion carried.")
    assert [statement.plain for statement in split_statements(reading)] == ["Fees", sentence, "Motion carried."]


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("scanned", pdf(SCAN, SCAN + " " + typeset("Page 2"))),
        ("encrypted", pdf(typeset(*LINES), trailer=LOCK)),
        ("damaged", pdf(typeset(*LINES))[:40]),
        ("empty", pdf("")),
        ("not a PDF", b"Hello."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(cause, data):
    with pytest.raises(UnreadableFile, match=cause):
        read_pdf(data)


def test_scanned_pages_among_others_are_reported():
    assert read_pdf(pdf(typeset(*LINES), SCAN)).unread == ("Page 2 is a picture and was not read.",)


def test_several_threads_may_read_at_once():
    texts = [f"Notice {number}" for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: read_pdf(pdf(typeset(text))).text, texts)) == texts


def at(height, text, size=9):
    return f" BT /F {size} Tf 50 {height} Td ({text}) Tj ET "


SENTENCE = " ".join(LINES).removesuffix(" Motion carried.")


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        (at(30, "1"), at(30, "2"), []),
        (at(30, "- 7 -"), at(30, "- 8 -"), []),
        (at(785, "Page 1 of 2"), at(785, "Page 2 of 2"), []),
        (at(30, "Minutes, sheet 1"), at(30, "Minutes, sheet 2"), ["Minutes, sheet 1"]),
        (at(30, "Invoice 101"), at(30, "Invoice 102"), ["Invoice 101", "Invoice 102"]),
        ("", at(785, "Minutes of the club"), ["Minutes of the club"]),
        (at(200, "1 Juniors pay half."), "", ["1 Juniors pay half."]),
    ],
)
def test_what_stands_in_the_margins_cuts_no_sentence_and_only_page_numbers_are_lost(first, second, kept):
    reading = read_pdf(pdf(typeset(*LINES[:2]) + first, second + typeset(LINES[2])))
    assert said(reading) == [SENTENCE, "Motion carried.", *kept]


def test_a_sentence_runs_over_a_page_even_before_a_capital():
    opening = "The treasurer read out the accounts, which were accepted."
    reading = read_pdf(pdf(typeset(opening, LINES[0]), typeset(*LINES[1:])))
    assert said(reading) == [opening, SENTENCE, "Motion carried."]


def test_figures_at_the_foot_of_a_page_are_not_taken_for_page_numbers():
    reading = read_pdf(pdf(typeset("Hall.") + at(30, "45", 11), typeset("Yard.") + at(30, "12", 11)))
    assert said(reading) == ["Hall.", "45", "Yard.", "12"]


def test_every_sentence_of_long_minutes_is_whole_and_knows_its_page():
    title, *sentences, footer = split_statements(saved("minutes.pdf"))
    assert (title.plain, footer.plain) == ("Fenwick Rowing Club minutes", "Approved 3 May - page 1")
    assert [statement.plain for statement in sentences] == [
        f"The committee resolved that charge number {n} for the Riverside Hall will rise from £{n + 10} to £{n + 12} "
        "with effect from April."
        for n in range(130)
    ]
    assert "read only once" in saved("minutes.pdf").unread[0]
    pages = [statement.page for statement in sentences]
    assert (pages == sorted(pages), pages[0], len(set(pages)) > 3) == (True, 1, True)


@pytest.mark.parametrize(
    ("halves", "word"),
    [(("com-", "mittee"), "committee"), (("well-", "known"), "well-known"), (("2025-", "26"), "2025-26")],
)
def test_a_hyphen_at_the_end_of_a_line_goes_only_from_a_word_that_has_none(halves, word):
    assert said(read_pdf(pdf(typeset(f"It went to the {halves[0]}", f"{halves[1]} chair.")))) == [
        f"It went to the {word} chair."
    ]


def test_a_forms_values_are_read_where_they_stand():
    reading = saved("form.pdf")
    assert said(reading) == [
        "The rent rises to £950 from May.",
        "Start date: 1 May 2027",
        "☒ Agreed ☐ Refused",
        "Typed on top.",
        "Level: High",
        "notes: Paid monthly.",
    ]
    assert reading.unread == (omissions.COMMENTS,)


@pytest.mark.parametrize(
    ("line", "words"),
    [("50 703 m 62 703 l S", "12 a day"), ("50 698 m 62 698 l S", "1012 a day"), ("0 703 m 600 703 l S", "1012 a day")],
    ids=["strike-out", "underline", "grid"],
)
def test_only_a_line_through_words_withdraws_them(line, words):
    assert said(read_pdf(pdf(at(700, "1012 a day", 11) + line))) == [words]
