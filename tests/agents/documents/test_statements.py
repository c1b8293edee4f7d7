import base64
import random
import textwrap

import pytest
import sentencex

from agents.documents import MAX_STATEMENT_TOKENS, estimate_tokens
from tests.agents.documents.samples import plain, statements

SENTENCES = [
    "Ms. Lee said that fees rise by approx. 5.5% from 1. April, i.e. next year.",
    "Cllr. J. R. Smith of St. Mary's Rd. seconded item No. 4 at 7.30 p.m. on Jan. 5.",
    "The U.S. Postal Service charges $5 excl. VAT (see fig. 2).",
    "The treasurer said no.",
    "Motion carried.",
    'The gate is 5" wide.',
    "Is example.org/Fees.Html up?",
    '"It is!"',
    "The bill of £58. 75, dated 3rd May, goes to Acme Ltd.",
    "We chose plan B.",
    "The fee is $5.",
    "April is too soon.",
    "iPads are extra.",
]


def test_sentences_end_where_their_writer_meant():
    assert plain(" ".join(SENTENCES)) == SENTENCES


@pytest.mark.parametrize("width", range(40, 121, 4))
@pytest.mark.parametrize("indent", ["", "> "])
def test_hard_wrapping_changes_no_sentence(width, indent):
    wrapped = textwrap.fill(" ".join(SENTENCES), width, initial_indent=indent, subsequent_indent=indent)
    assert plain(wrapped) == SENTENCES


@pytest.mark.parametrize(
    "lines",
    [
        ["Hall committee", "Tuesday 3 May", "Ann Lee in the chair"],
        ["Present: Ann Lee, Bob Ray and four members of the public", "Apologies: Cy Young and the treasurer."],
        ["Ann to ask the bank about the new account fee", "Bob to paint the fence before the summer fair"],
        ["Dear all,", "The fee is going up."],
        ["call the bank", "paint the fence", "order more tea"],
    ],
)
def test_lines_that_their_writer_ended_stay_apart(lines):
    assert plain("\n".join(lines)) == lines


def test_a_very_long_paragraph_has_the_same_sentences_as_a_short_one():
    assert plain(" ".join(SENTENCES * 100)) == SENTENCES * 100
    assert plain("价格上涨。" * 32_000) == ["价格上涨。"] * 32_000


def test_sentencex_is_never_given_a_long_text(monkeypatch):
    lengths = []
    real = sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentencex, "get_sentence_boundaries", lambda *given: lengths.append(len(given[1])) or real(*given)
    )
    text = "Fees rise. Bob agreed. " * 5_000
    assert len(plain(text)) == 10_000
    assert max(lengths) <= 10_000
    assert sum(lengths) < 1.5 * len(text)


def test_a_writer_without_capitals_still_has_sentences():
    assert plain("fees go up in may. bob will write.") == ["fees go up in may.", "bob will write."]


def test_a_sentence_runs_over_a_stray_blank_line():
    lines = ["The committee agreed that the fee will rise on", "1 May for every club or family that wants", "the hall."]
    assert plain("\n\n".join(lines)) == [" ".join(lines)]


@pytest.mark.parametrize("number", ["11.", "11\\.", "4.2", "(b)", "iv."])
def test_an_items_number_is_quoted_but_ends_no_sentence(number):
    [item] = statements(f"{number} Fees rise.")
    assert (item.text, item.plain) == (f"{number} Fees rise.", "Fees rise.")


@pytest.mark.parametrize("bullet", ["- ", "*   ", "+ ", "•\t", "– "])
def test_each_bullet_is_a_statement_without_its_marker(bullet):
    found = statements(f"{bullet}hall hire from\n    May\n{bullet}kitchen")
    assert [statement.text for statement in found] == ["hall hire from\n    May", "kitchen"]


def test_a_numbered_list_may_run_on_in_its_paragraph():
    assert plain("Agreed: 1. Paint the gate 2. Raise the fee by 3. Then stop.") == [
        "Agreed:",
        "1. Paint the gate",
        "2. Raise the fee by 3.",
        "Then stop.",
    ]


def test_a_statement_knows_its_heading_lead_in_or_parent():
    text = "Minutes\n=======\n## *Fees*\nWe met. These rise:\n\n- Hall\n  - by £2\n- Yard\n\nDone.\n\n**Bins**\n\nFull."
    assert {statement.plain: statement.heading for statement in statements(text)} == {
        "Minutes": "",
        "Fees": "Minutes",
        "We met.": "Fees",
        "These rise:": "Fees",
        "Hall": "These rise:",
        "by £2": "Hall",
        "Yard": "These rise:",
        "Done.": "Fees",
        "Bins": "Fees",
        "Full.": "Bins",
    }


CLAUSE = "the committee resolved that the annual subscription payable by ordinary members be increased next spring"


def test_a_long_english_sentence_stays_whole():
    sentence = ", and ".join([CLAUSE] * 9) + "."
    assert len(sentence.split()) > 140
    assert plain(sentence) == [sentence]


def test_a_sentence_too_long_for_the_model_is_divided_at_its_clauses():
    parts = plain("; ".join([CLAUSE] * 40) + ";")
    assert len(parts) > 1
    assert all(part.startswith("the committee") and part.endswith("spring;") for part in parts)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", base64.b64encode(random.Random(1).randbytes(3000)).decode()),
        ("a.txt", "価格" * 1000),
        ("a.txt", "12345 " * 1000),
        ("a.csv", "Hall," + "word " * 1000),
    ],
    ids=["base64", "no spaces", "figures", "row"],
)
def test_dividing_loses_nothing(name, text):
    found = statements(text, name)
    assert "".join(statement.text for statement in found).replace(" ", "") == text.replace(" ", "")
    assert max(estimate_tokens(statement.plain) for statement in found) <= MAX_STATEMENT_TOKENS
