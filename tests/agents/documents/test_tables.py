import pytest

from tests.agents.documents.samples import plain, xlsx


def as_sheet(text):
    rows = enumerate(text.split("\n"), 1)
    return plain(xlsx({number: dict(zip("ABCDEF", row.split(","), strict=False)) for number, row in rows}))


def as_csv(text):
    return plain(text, "a.csv")


def as_page(text):
    return plain("<html><table>" + "".join("<tr><td>" + row.replace(",", "<td>") for row in text.split("\n")))


in_any_format = pytest.mark.parametrize("read", [as_sheet, as_csv, as_page])
FEES = "Room,Old,New\nHall,10,12\nYard,3,4\n"


@in_any_format
@pytest.mark.parametrize(
    ("text", "row"),
    [
        (FEES + "\nName,May,June\nAda,20,35", "Name: Ada; May: 20; June: 35"),
        (FEES + ",,\nName,Hours\nAda,20", "Name: Ada; Hours: 20"),
        (FEES + "Volunteers\nName,Role,Town\nAda,Chair,York", "Name: Ada; Role: Chair; Town: York"),
        (FEES + "\nName,2025,2026\nAda,20,35", "Name: Ada; 2025: 20; 2026: 35"),
        ("Name,Role,Town\nAda,Chair,York\n\nRoom,Old,New\nHall,10,12", "Room: Hall; Old: 10; New: 12"),
    ],
)
def test_a_second_table_has_its_own_column_names(read, text, row):
    assert read(text)[-1] == row


@in_any_format
@pytest.mark.parametrize(
    "gap", ["\nShed,1,2", "\nShed,closed,n/a", "\nShed,2000,2050", "Outside\nShed,£1 a day,£2 a day"]
)
def test_a_gap_or_a_subtitle_does_not_start_a_new_table(read, gap):
    assert read(f"{FEES}{gap}\nLoft,5,6")[-1] == "Room: Loft; Old: 5; New: 6"


@in_any_format
def test_a_gap_between_rows_of_words_does_not_start_a_new_table(read):
    assert (
        read("Task,Owner,State\nPaint,Ann,open\n\nMend,Bob,open\nSweep,Cy,done")[-1]
        == "Task: Sweep; Owner: Cy; State: done"
    )


def test_a_label_that_spans_columns_is_given_once():
    assert (
        plain("<html><table><tr><th>Site<th>Room<th>Fee<tr><td colspan=2>Total<td>£21")[-1] == "Site: Total; Fee: £21"
    )


def test_cells_that_are_merged_only_for_width_are_given_once():
    page = "<html><table><tr><th colspan=2>Room<th colspan=3>Fee<tr><td colspan=2>Hall<td colspan=3>12"
    assert plain(page) == ["Room; Fee", "Room: Hall; Fee: 12"]


def test_an_empty_column_inside_one_table_does_not_divide_it():
    assert as_sheet("Room,Old,,New,Rise\nHall,10,,12,2")[-1] == "Room: Hall; Old: 10; New: 12; Rise: 2"
