from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.documents import UnreadableFile, read_pdf, split_statements
from tests.agents.documents.samples import SCAN, pdf, typeset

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
