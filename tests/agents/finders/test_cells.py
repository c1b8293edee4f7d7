"""From a statement to its cells: the candidates that code lists, and the rows that the model's picks make."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import documents
from agents.finders.artifacts import in_context
from agents.finders.table.columns import Column, ColumnKind
from agents.finders.table.filling import picks_about, rows_from
from agents.finders.table.grouping import Claim, groups_of
from agents.finders.table.spans import spans_of
from agents.finders.table.values import day_of
from agents.thinker.artifacts import Artifact
from decisions.questions import Answer

AMOUNT, DIFFERENCE, DATE, NAME, CHOICE = ColumnKind
PRICES = [Column("Was", AMOUNT, "Was?"), Column("Now", AMOUNT, "Now?"), Column("From", DATE, "From?")]
ACTIONS = [Column("Who", NAME, "Who?"), Column("By when", DATE, "When?")]


def first_or_last(pick):
    """A model that is always sure: of the last amount for Now, and of the first candidate for anything else."""
    names = list(pick.options)[:-1]
    return names[-1 if pick.column.name == "Now" else 0], 0.99 if pick.column.name == "Now" else 0.9


def cells(text, about="", columns=PRICES, model=first_or_last, name="notes.md"):
    reading = documents.read_document(text.encode(), name)
    statement = next(one for one in in_context(documents.split_statements(reading)) if about in one.digest)
    picks = picks_about(Artifact(1, statement), columns)
    answers = {pick.name: Answer(choice, {choice: sure}) for pick in picks for choice, sure in [model(pick)]}
    rows = rows_from(picks, answers, reading.text)
    for cell in (cell for row in rows for cell in row.values()):
        assert cell["text"] == reading.text[cell["start"] : cell["end"]]
    return rows


def table(*args, columns=PRICES, **options):
    rows = cells(*args, columns=columns, **options)
    return [" / ".join(row[one.key]["plain"] if one.key in row else "-" for one in columns) for row in rows]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (AMOUNT, "From £1,250.50 to US$2k, or else 17,40 €.", ["£1,250.50", "US$2k", "17,40 €"]),
        (AMOUNT, "It was 92p, is EUR 17 and will be five pounds", ["92p", "EUR 17", "five pounds"]),
        (AMOUNT, "Parking, free until now, costs 12%. Feel free to use the free plan.", ["free", "12%"]),
        (AMOUNT, "Room 12 seats 40 on 3 May 2025 at 6pm.", []),
        (AMOUNT, "Room: Hall; Old fee: 10; New fee: 12.50", ["10", "12.50"]),
        (AMOUNT, "It goes up by £2 to £7, which is 40% more.", ["£7"]),
        (DIFFERENCE, "It goes up by about £2 to £7, which is 40% more.", ["£2", "40%"]),
        (
            DATE,
            "On Monday 1st April 2024, Sept. 3, 2025 or 2025-06-14.",
            ["Monday 1st April 2024", "Sept. 3, 2025", "2025-06-14"],
        ),
        (DATE, "By 10/25, the end of the month or next Friday", ["10/25", "the end of the month", "next Friday"]),
        (DATE, "We may march on, 24/7, under minute 19/35 for £2025.", []),
        (NAME, "ACTION: Cllr Mrs. O'Neil to ring Jan de Vries on Friday.", ["Cllr Mrs. O'Neil", "Jan de Vries"]),
        (NAME, "Ann, Zoë and Tom will ask the treasurer.", ["Ann, Zoë and Tom", "treasurer"]),
        (NAME, "Machine: dryer; Notes: Will to mend it in May.", ["Will"]),
    ],
)
def test_code_proposes_the_values_of_a_kind(kind, text, expected):
    assert [span.text for span in spans_of(kind, text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The fee rises from £5 to £6 on 1 May.", ["£5 / £6 / 1 May"]),
        ("The fee is £5 now and will be £6 from 1 May.", ["£5 / £6 / 1 May"]),
        ("From 1 May, tea goes from £1 to £2 and cake from £3 to £4.", ["£1 / £2 / 1 May", "£3 / £4 / 1 May"]),
        ("Tea goes from £1 to £2 in May, cake from £3 to £4 in June.", ["£1 / £2 / May", "£3 / £4 / June"]),
        ("Tea goes from £1 to £2 in May; cake from £3 to £4.", ["£1 / £2 / May", "£3 / £4 / -"]),
        ("Adults will pay £5 and children £3 from 1 May.", ["- / £5 / 1 May", "- / £3 / 1 May"]),
        ("Tea and cake go from £1 and £3 to £2 and £4 on 1 May.", ["£1 and £3 / £2 and £4 / 1 May"]),
        ("They go from £1 to £2 and £3 to £4 on 1 May.", ["£1 / £2 / 1 May", "£3 / £4 / 1 May"]),
        ("From 1 May it is tea £1 £2 cake £3 £4", ["- / - / 1 May"]),
        ("The fee goes up by £5 on 1 May.", ["- / - / 1 May"]),
        ("The fee goes up.", ["- / - / -"]),
    ],
)
def test_two_changes_give_two_rows_or_blanks_and_never_a_mixture(text, expected):
    assert table(text) == expected


def test_two_people_with_a_task_each_keep_their_own_deadlines():
    text = "Ann will ring the bank and Tom will mend the gate by Friday."
    assert table(text, columns=ACTIONS) == ["Ann / -", "Tom / Friday"]
    assert table("Ann and Tom will mend the gate by Friday.", columns=ACTIONS) == ["Ann and Tom / Friday"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("On 1 July:\n\n- cake will be £4\n- tea will be £2", "- / £2 / 1 July"),
        ("The tea will be £2. This starts on 1 July.", "- / £2 / 1 July"),
        ("| Item | Old | New from 1 July |\n|-|-|-|\n| tea | £1 | £2 |", "£1 / £2 / 1 July"),
        ("| | Old | New |\n|-|-|-|\n| tea | £1/cup | £3/cup (£2/cup increase) |", "£1 / £3 / -"),
        ("# Meeting, 3 June\n\nThe tea will be £2.", "- / £2 / -"),
        ("The tea will be £2. The fete is on 1 July.", "- / £2 / -"),
        ("The tea will be £2. It is £4 for cake from 1 July.", "- / £2 / -"),
    ],
)
def test_context_fills_what_a_statement_lacks_unless_it_is_about_something_else(text, expected):
    assert table(text, "tea") == [expected]


def test_a_cell_is_the_slice_that_was_said_whatever_markup_is_around_it():
    text = "Tea, ~~£2~~ at [£25](http://x/£2), is now **£2** from **1 July** 2025."
    (row,) = cells(text)
    assert (row["now"]["start"], row["now"]["text"]) == (text.index("**£2") + 2, "£2")
    assert (row["from"]["text"], row["from"]["plain"]) == ("1 July** 2025", "1 July 2025")


@pytest.mark.parametrize("answer", [("none", 0.99), ("a", 0.45)])
def test_a_cell_stays_blank_when_the_model_says_so_or_is_unsure(answer):
    assert table("The fee rises from £5 to £6 on 1 May.", model=lambda pick: answer) == ["- / - / -"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "£5",
                "6 €",
                "1 May",
                "Ann",
                "will",
                "and",
                "by",
                ",",
                ";",
                ":",
                "**",
                "|",
                "\n",
                "<b>",
                "&amp;",
                "free",
                ".",
            ]
        ),
        max_size=25,
    )
)
def test_every_cell_of_any_text_is_a_slice(words):
    for columns in (PRICES, ACTIONS):
        assert 1 <= len(cells(" ".join(["Tea", *words]), columns=columns)) <= 4


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Monday 1st April 2024", (2024, 4, 1)),
        ("the start of January 2023", (2023, 1, None)),
        ("Friday 21 March", (None, 3, 21)),
        ("25/10/2025", (2025, 10, 25)),
        ("3/4/2025", (2025, None, None)),
        ("next term", (None, None, None)),
        ("31 February 99999999999999999999", (None, None, None)),
    ],
)
def test_a_date_is_read_only_as_far_as_its_words_go(words, expected):
    assert day_of(words) == expected


def claim(statement, text, was, now, start, file=None):
    return Claim(
        statement, statement if file is None else file, "", text, ((AMOUNT, was), (AMOUNT, now), (DATE, start))
    )


def test_restatements_are_grouped_under_the_fullest():
    claims = [
        claim(1, "Remember that hall hire is £12.00 from April 1st.", "", "£12.00", "April 1st"),
        claim(2, "Burial plots will cost £12 from 1 April.", "", "£12", "1 April"),
        claim(3, "Hire of the hall rises from £10 to £12 on 1 April 2025.", "£10", "£12", "1 April 2025"),
        claim(4, "Hall hire is £12 from 1 April 2026.", "", "£12", "1 April 2026"),
        claim(5, "Hall hire is £13 from 1 April.", "", "£13", "1 April"),
    ]
    assert groups_of(claims) == [[2, 0], [1], [3], [4]]


@pytest.mark.parametrize("file", [1, None])
def test_like_worded_changes_to_different_things_stay_apart(file):
    texts = [f"{kind} class postage will be 85p from 1 July" for kind in ("first", "second")]
    assert groups_of([claim(n, text, "", "85p", "1 July", file) for n, text in enumerate(texts)]) == [[0], [1]]
