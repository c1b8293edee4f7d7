"""The cases that ship with the purposes."""

import re
from collections import Counter
from difflib import get_close_matches

import pytest

from agents.conversations.accuracy import HELD_OUT, SHIPPED, TUNING, read_cases
from agents.conversations.purposes import PURPOSES
from agents.conversations.tuning import tuning_examples

# Many cases share these, and two cases are no less alike for differing in them.
BACKGROUND = {"agent", "author", "previous", "request", "proposal", "commitments", "kits"}


def cases(set_name, name):
    return read_cases(SHIPPED / set_name / f"{name}.jsonl")


def words(case):
    inputs = case.inputs.get("items", case.inputs)
    return " ".join(re.findall(r"\w+", " ".join(inputs[key] for key in inputs if key not in BACKGROUND).lower()))


@pytest.mark.parametrize("name", PURPOSES)
def test_a_purpose_has_enough_held_out_cases_of_both_kinds(name):
    held_out = cases(HELD_OUT, name)
    negatives = [expectation.expected is None for case in held_out for expectation in case.expectations]
    assert {case.purpose.name for case in held_out} == {name}
    assert len(held_out) >= 60
    assert negatives.count(True) >= 40
    assert negatives.count(False) >= 20


@pytest.mark.parametrize("name", PURPOSES)
def test_no_tuning_case_is_nearly_a_held_out_one(name):
    tuning = [words(case) for case in cases(TUNING, name)]
    alike = {text: get_close_matches(text, tuning, cutoff=0.8) for text in map(words, cases(HELD_OUT, name))}
    assert {text: matches for text, matches in alike.items() if matches} == {}


@pytest.mark.parametrize("name", PURPOSES)
def test_the_tuning_cases_teach_every_option_of_every_question(name):
    purpose = PURPOSES[name]
    taught = Counter((example.name, example.option) for example in tuning_examples(purpose))
    for question_name, question in purpose.standard_questions.items():
        assert min(taught[question_name, option] for option in question.option_names) >= 10
    assert {question_name for question_name, _ in taught} == set(purpose.standard_questions)
