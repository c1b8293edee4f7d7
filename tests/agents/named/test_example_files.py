"""A file of examples, as people really save it, gives the same examples as a clean one."""

import csv
import io
from collections import Counter
from pathlib import Path

import pytest

from agents.documents import UnreadableFile, sheets
from agents.documents.sheets import read_sheets
from agents.named.examples import sample
from agents.named.examples.files import Columns, likeliest_table
from agents.named.examples.labels import Spellings
from decisions.questions import Choice, Score, YesNo
from tests.agents.documents.samples import docx, xlsx
from tests.support.named import TICKET_QUESTIONS

ROWS = [
    ("I was charged £12, twice; why?", "billing"),
    ('The "Save" button fails.\nSince Monday, in the café.', "technical"),
    ("Can we add five seats?", "sales"),
]
CLEAN = [(text, {"queue": label}) for text, label in ROWS]


def written(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def table_of(data, questions=TICKET_QUESTIONS):
    return likeliest_table(read_sheets(data.encode() if isinstance(data, str) else data), questions)


def read(data, questions=TICKET_QUESTIONS):
    table = table_of(data, questions)
    return table.read(table.guess)


PLAIN = written([("text", "queue"), *ROWS])
AS_SAVED = {
    "plain": PLAIN,
    "with a byte order mark": PLAIN.encode("utf-8-sig"),
    "for Windows": PLAIN.encode("cp1252"),
    "as Unicode text": written([("text", "queue"), *ROWS], "\t").encode("utf-16"),
    "with semicolons": "sep=;\n" + written([("text", "queue"), *ROWS], ";"),
    "under a title": "Tickets for March,\nExported by,Ann\n,\n" + PLAIN,
    "with no header": written(ROWS),
    "with other names": written([("Ticket", "Team"), *ROWS]),
    "labels first, among other columns": written(
        [("Id", " Queue ", "Opened", "Message"), *((n, label, "2026-03-01", t) for n, (t, label) in enumerate(ROWS))]
    ),
    "in capitals, with spaces": written(
        [("TEXT", "Label"), *((f" {t} ", f"\xa0{label.upper()} ") for t, label in ROWS)]
    ),
    "with blank rows and columns": written(
        [("", "text", "queue", ""), (), *(("", *row, "") for row in ROWS), ("",) * 4]
    ),
    "pasted together": PLAIN + PLAIN,
    "as a filtered workbook": xlsx(
        {2: {"B": "text", "C": "queue"}} | {n: {"B": t, "C": label} for n, (t, label) in enumerate(ROWS, 4)}, hidden=[5]
    ),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_every_way_of_saving_gives_the_same_examples(way):
    contents = read(AS_SAVED[way])
    assert (list(contents.drafts.values()), contents.bad) == (CLEAN, [])


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_gives_its_sheets_with_their_row_numbers(suffix):
    fees, side, *_ = read_sheets((Path(__file__).parents[1] / f"documents/saved/book.{suffix}").read_bytes())
    assert (fees.name, side.name) == ("Fees", "Side")
    assert (11, ["Ada", "Chair", "", "none"], 4) in fees.rows


def test_each_bad_row_is_named_by_the_number_that_a_spreadsheet_shows():
    contents = read(PLAIN + f"\nWhere is it?,shipping\n,sales\nHello there,\nOne, two,sales\n{'x' * 100_001},sales\n")
    assert list(contents.drafts) == [2, 3, 4]
    assert list(map(str, contents.bad)) == [
        "Row 6: Under “queue”, “shipping” is not one of the options. They are: billing, technical, sales.",
        "Row 7: It has no text.",
        "Row 8: “Hello there” has no label.",
        "Row 9: It has more cells than there are columns. Put quotes round a text that holds the separator.",
        "Row 10: Its text is longer than the limit of 100,000 characters.",
    ]
    workbook = xlsx({3: {"B": "text", "C": "queue"}, 4: {"B": "A", "C": "sales"}, 9: {"B": "B", "C": "?"}}, hidden=[4])
    assert [note.number for note in read(workbook).bad] == [9]


def test_a_first_row_with_a_wrong_label_is_not_taken_for_the_header():
    assert [note.number for note in read(written([("Ticket", "Team"), ("Help me", "biling"), *ROWS])).bad] == [2]
    table = table_of(written([("Please help me with the invoice that came today.", "biling"), *ROWS]))
    assert [note.number for note in table.read(table.guess).bad] == [1]


def test_a_note_beside_the_table_is_passed_over_but_a_text_cut_at_a_comma_is_not():
    assert read("text,queue,\nMy bill,billing,ask Ann\nMore seats,sales,\n").bad == []
    contents = read("queue,text\nbilling,Hello, my bill\nsales,Hello, more seats\nsales,More seats\n")
    assert [note.number for note in contents.bad] == [2, 3]


def test_a_stray_quote_spoils_no_other_row():
    contents = read('text,queue\n"Half a quote,billing\nA 12" screen,sales\n')
    assert [draft.state for draft in contents.drafts.values()] == ['"Half a quote', 'A 12" screen']


def test_a_text_given_twice_is_one_example_and_a_disagreement_is_named():
    contents = read("text,queue\nA,sales\nB,billing\nA,sales\nB,technical\n")
    assert list(contents.drafts.values()) == [("A", {"queue": "sales"}), ("B", {"queue": "technical"})]
    assert (contents.repeats, [note.number for note in contents.conflicts]) == (2, [5])


def test_a_column_in_doubt_is_not_guessed():
    table = table_of("subject,details,model,person\nMy bill,It is too high,sales,billing\n")
    assert table.guess == Columns([], {})
    (draft,) = table.read(Columns([0, 1], {"queue": 3})).drafts.values()
    assert draft == ({"subject": "My bill", "details": "It is too high"}, {"queue": "billing"})


def test_columns_that_the_questions_name_become_the_parts_of_an_object():
    questions = {"angry": YesNo("Is the `message` angry?"), "stars": Score("How good?", ["poor", "fair", "good"])}
    contents = read("Message,Angry,Stars,Note\nGo away,TRUE,Poor,seen by me\nThanks,n,2.0,\nHm,,1,\n", questions)
    assert list(contents.drafts.values()) == [
        ({"message": "Go away"}, {"angry": "yes", "stars": "0"}),
        ({"message": "Thanks"}, {"angry": "no", "stars": "2"}),
        ({"message": "Hm"}, {"stars": "1"}),
    ]


def test_a_label_that_could_mean_two_options_means_neither():
    spellings = Spellings(Choice(None, dict.fromkeys(["card_arrival", "IT", "it", "-1", "1"])))
    found = map(spellings.find, ["Card Arrival", "card-arrival", "IT", "It", "-1", "1.0"])
    assert list(found) == ["card_arrival", "card_arrival", "IT", None, "-1", "1"]
    assert Spellings(Score(None, ["1", "2", "3"])).find("3") is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b",,\n,,\n", "empty"),
        (docx(""), "not a CSV or Excel file"),
        (b"a,b\n" * 12, "limit of 10 rows"),
        (b"a," * 201, "limit of 200 columns"),
        (xlsx({1: {"A": "a"}, 900_000: {"Z": "b"}}), "limit of 1,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(data, cause, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 10)
    with pytest.raises(UnreadableFile, match=cause):
        read_sheets(data)


def test_the_sample_has_thirty_different_tickets_for_each_queue():
    contents = read(sample.FILE.read_bytes(), sample.QUESTIONS)
    assert Counter(draft.labels["queue"] for draft in contents.drafts.values()) == dict.fromkeys(sample.QUEUES, 30)
