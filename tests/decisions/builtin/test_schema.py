import pytest
from pydantic import ValidationError

from decisions.builtin.schema import Request
from decisions.builtin_limits import MAX_LEVELS
from decisions.questions import YesNo


def asking(question, **more):
    return Request.model_validate({"state": "s", "questions": {"q": question}, **more}).asked().questions["q"]


def test_fields_that_other_servers_take_are_ignored():
    assert asking({"type": "noul", "instructions": "Is it?", "weight": 2}, model=None, max_len=9) == YesNo("Is it?")


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"type": "score", "criteria": ["level"] * (MAX_LEVELS + 1)}, "at most 10 levels"),
        ({"type": "noul", "instructions": " "}, "instructions or criteria"),
        ({"type": "noul", "instructions": "Is it?", "criteria": {"yes": "It is"}}, "criteria.yes"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(question, cause):
    with pytest.raises(ValidationError, match=cause):
        asking(question)
