"""Small files that document readers are known to misread, each with phrases that must and must not show."""

import json
import pickle
from pathlib import Path

import pytest

from agents.documents import Block, Reading, split_statements
from tests.agents.documents.samples import read

FOLDER = Path(__file__).parent / "misread"
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])


def reading_of(case):
    return read((FOLDER / case["file"]).read_bytes(), case["file"])


@each_case
def test_the_file_is_read_as_its_author_sees_it(case):
    found = [getattr(statement, case.get("field", "text")) for statement in split_statements(reading_of(case))]
    assert [phrase for phrase in case["must_contain"] if not any(phrase in text for text in found)] == []
    assert [phrase for phrase in case["must_not_contain"] if any(phrase in text for text in found)] == []


@each_case
def test_a_reading_splits_the_same_after_it_is_stored_or_sent_to_another_process(case):
    reading = reading_of(case)
    text, blocks = json.loads(json.dumps([reading.text, reading.blocks]))
    assert split_statements(Reading(text, tuple(Block(*block) for block in blocks))) == split_statements(reading)
    assert pickle.loads(pickle.dumps(reading)) == reading


def test_a_reading_stored_before_html_in_markdown_was_understood_splits_as_it_did():
    text = "It is £45<sup>1</sup>.<br>Agreed."
    found = split_statements(Reading(text, (Block(0, len(text), "paragraph", "markdown", 0),)))
    assert [(s.start, s.end, s.plain) for s in found] == [(0, 22, "It is £451."), (23, 33, "Agreed.")]
