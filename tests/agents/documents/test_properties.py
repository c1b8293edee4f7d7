import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.documents import (
    MAX_STATEMENT_TOKENS,
    Block,
    FileKind,
    Reading,
    UnreadableFile,
    clip,
    estimate_tokens,
    kind_of,
    preview,
    read_document,
    read_pdf,
    split_statements,
)
from tests.agents.documents.samples import docx, paragraph, pdf, plain, typeset, word_table, xlsx

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

FRAGMENTS = [
    *"\n\n\n\r\t   .,;:!?|\"'`*_#>-\\[]()<&{}\0\u00a0\u2028\u200b。é😀",
    *["\n\n", "\n- ", "\n1. ", "\n# ", "\n---\n", "\n|-|-|\n", "\n```\n", "title: ", "**", "](a)", "&amp;", "&#0;"],
    *["Ms. ", "Fees rise. ", "the", "2. ", "April", "\\ud800", "x" * 400, "<p>", "<li>", "<table>", "<td>", "</td>"],
    *[
        "<sup>",
        "</sup>",
        "<sub>1 note</sub>",
        "<del>",
        "</del>",
        "<br>",
        "<!--",
        "-->",
        "<tr>",
        "<td rowspan=2>",
        ".¹ ",
    ],
    *["<td colspan=2>", "\n[18:00] Ann: ", "WEBVTT\n\n", "\n\n00:01.000 --> 00:02.000\n", "<v Ann>", "\n\na,b\n"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=40).map("".join)
names = st.sampled_from(["", "a.md", "a.csv", "a.html", "a.json", "a.xml", "a.yaml", "a.log"])
FILES = [
    docx(paragraph("Fees rise.") + word_table(["Room", "Fee"], ["Hall", "12"])),
    xlsx({1: {"A": "Room", "B": "Fee"}}),
    pdf(typeset("Fees rise.")),
    rb"{\rtf1\ansi Fees \'a3\u8364? rise.\par}",
    b'From: a@example.org\nContent-Type: multipart/mixed; boundary="b"\n\n--b\n\nFees rise.\n--b--\n',
    "Fees rise. Agreed.".encode("utf-16"),
]
WRITERS = {
    FileKind.TEXT: str.encode,
    FileKind.HTML: lambda text: f"<html><p>{text}".encode("cp1252"),
    FileKind.MAIL: lambda text: f"From: a@example.org\nMIME-Version: 1.0\n\n{text}".encode(),
    FileKind.WORD: lambda text: docx(paragraph(text)),
    FileKind.SPREADSHEET: lambda text: xlsx({1: {"A": text}}),
    FileKind.PDF: lambda text: pdf(typeset(text)),
}


@st.composite
def damaged_files(draw):
    data = draw(st.sampled_from(FILES))
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=8)) + data[start + draw(st.sampled_from([0, 1, 8, 9999])) :]


def check(reading):
    assert not {"\0", "\r"} & set(reading.text)
    stored = json.loads(json.dumps([list(block) for block in reading.blocks]))
    found = split_statements(Reading(reading.text.encode().decode(), tuple(Block(*row) for row in stored)))
    assert found == split_statements(reading)
    end = 0
    for statement in found:
        assert end <= statement.start < statement.end
        assert statement.text == reading.text[statement.start : statement.end] == statement.text.strip()
        assert statement.line == reading.text.count("\n", 0, statement.start) + 1
        assert statement.plain == " ".join(statement.plain.split())
        assert b"\0" not in (statement.plain + statement.heading).encode()
        assert 0 < estimate_tokens(statement.plain) <= MAX_STATEMENT_TOKENS
        end = statement.end


@seeded
@given(texts, names)
def test_statements_are_slices_in_order_that_fit_the_model(text, name):
    try:
        check(read_document(text.encode(), name))
    except UnreadableFile as refusal:
        assert "damaged" not in str(refusal)  # noqa: PT017 (text may be empty or binary, but no reader may fail on it)


@seeded
@given(st.binary() | damaged_files(), names)
def test_any_bytes_give_a_reading_or_a_refusal(data, name):
    kind = kind_of(data)
    assert len(preview(data, name).split()) <= 12
    with suppress(UnreadableFile):
        check(read_document(data, name))
        assert kind not in {FileKind.PDF, FileKind.IMAGE, FileKind.ARCHIVE, FileKind.BINARY, FileKind.EMPTY}
    with suppress(UnreadableFile):
        check(read_pdf(data))
        assert kind is FileKind.PDF


@seeded
@given(
    st.sampled_from(list(WRITERS)), st.lists(st.sampled_from(["Fees", "rise", "BM", "%PDF-", "£12.", "é"]), min_size=1)
)
def test_a_files_kind_does_not_depend_on_its_words(kind, words):
    assert kind_of(WRITERS[kind](" ".join(words))) is kind


@seeded
@given(
    st.lists(st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n# ", ". ", ", ", ": ", "? ", " | ", " The "]), max_size=30)
)
def test_no_word_of_prose_is_lost(gaps):
    words = [f"word{number}x" for number in range(len(gaps) + 1)]
    found = " ".join(plain("".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))))
    assert all(word in found for word in words)


@seeded
@given(texts, st.integers(0, 60))
def test_a_clip_is_a_start_that_fits(text, tokens):
    assert text.startswith(clip(text, tokens))
    assert estimate_tokens(clip(text, tokens)) <= tokens
