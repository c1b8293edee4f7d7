import json

import pytest

from decisions.providers.strict_json import InvalidRequest
from decisions.providers.systemone import encode_request, parse_request
from decisions.questions import YesNo
from tests.decisions.asking import EFFORT, IS_TASK, NEXT, STATE


def asking(question):
    return json.dumps({"state": "s", "questions": {"q": question}})


def test_a_request_is_sent_on_as_it_came_with_its_options_in_order():
    questions = NEXT | IS_TASK | EFFORT | {"topical": YesNo(None, yes={"is": ["it"]}, topic="prices")}
    body = encode_request("any", STATE, questions, with_topics=True)
    asked = parse_request(b"\xef\xbb\xbf" + body)
    assert encode_request("any", asked.state, asked.questions, with_topics=True) == body


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"\xff", "The request is not UTF-8"),
        ('{"state": }', "The request is not JSON: see line 1, column 11"),
        ("[]", "The request must be a JSON object"),
        (" " * 3_000_000, "The request is larger"),
        ("9" * 5000, "The request holds a number"),
        ("[" * 100_000, "The request is nested"),
        ('{"state": ' + "[" * 64 + "]" * 64 + "}", "state is nested more than 64"),
        ('{"state": {"a": [NaN]}}', "state.a.0 is not a finite number"),
        ('{"state": [1e999]}', "state.0 is not a finite number"),
        ('{"state": "\\ud800"}', "state holds half a surrogate"),
        ('{"state": {"\\ud800": 1}}', "state holds half a surrogate"),
        ('{"questions": {"q": {"criteria": {"a": null, "a": null}}}}', "questions.q.criteria.a is given twice"),
        ('{"state": null}', "state must be a string"),
        ('{"state": "s", "questions": {}}', "questions must be an object with at least one"),
        ('{"assets": {"photo": {}}}', "assets cannot be used"),
        (asking("Is it?"), "questions.q must be an object"),
        (asking({"type": ["box"]}), "questions.q.type must be choice, noul or score"),
        (asking({"type": "noul", "instuctions": "Is it?"}), "questions.q.instuctions is not a field"),
        (asking({"type": "choice", "options": {"a": None}}), "questions.q.options is not a field"),
        (asking({"type": "noul", "instructions": 1}), "questions.q.instructions must be a string"),
        (asking({"type": "noul", "instructions": "Is it?", "topic": 1}), "questions.q.topic must be a string"),
        (asking({"type": "noul"}), "questions.q.instructions must be given"),
        (asking({"type": "noul", "criteria": {"yes": "It is"}}), "questions.q.criteria must be an object"),
        (asking({"type": "choice", "criteria": ["a", "b"]}), "questions.q.criteria must be an object"),
        (asking({"type": "choice", "criteria": {"a": 1}}), "questions.q.criteria.a must be a string"),
        (asking({"type": "score", "criteria": ["low", None]}), "questions.q.criteria.1 must be a string"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_a_bad_request_is_refused_with_its_field_named(body, message):
    with pytest.raises(InvalidRequest, match=f"^{message}"):
        parse_request(body)
