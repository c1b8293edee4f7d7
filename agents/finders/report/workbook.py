"""A report as an Excel file, with a sheet for the table and one for what was not read."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from django.http import HttpRequest, HttpResponse
from xlsxwriter import Workbook

from agents.finders.report.contents import Report, checks_of, day_in_words
from agents.finders.report.gaps import FileGap
from agents.finders.table.rows import Row
from agents.web.downloads import whole_download

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
A4 = 9
LINE_HEIGHT = 15
# With `quote_prefix`, a cell such as "=1+1" stays text even when someone edits it.
TEXT = {"text_wrap": True, "valign": "top", "quote_prefix": True}
STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "plain": {},
    "warning": {"bold": True, "bg_color": "#FDF0D2"},
    "header": {"bold": True, "bg_color": "#ECECE6", "bottom": 1},
    "cell": {"bottom": 1, "bottom_color": "#DADAD2"},
}


def excel_download(request: HttpRequest, report: Report, *, link_id: int | None = None) -> HttpResponse:
    name = f"report-{report.run.pk}-{report.made_at:%Y-%m-%d}.xlsx"
    what = f"The report of run {report.run.pk}, as an Excel file" + (f", through link {link_id}" if link_id else "")
    return whole_download(request, name, CONTENT_TYPE, workbook_of(report), what=what, agents=[report.run.agent])


def workbook_of(report: Report) -> bytes:
    run, file = report.run, BytesIO()
    searched = f"Folder “{run.folder_name}”, searched on {day_in_words(run.created_at)}."
    tone = "warning" if report.gaps else "plain"
    above = [
        ("title", run.title),
        *([("plain", f"The task: {run.objective}")] if run.finder_name else []),
        ("plain", f"{searched} This copy is from {day_in_words(report.made_at)}. {report.checking}"),
        (tone, report.reading + (" See the sheet “Not read”." if report.gaps else "")),
    ]
    columns = [(column.name, 14) for column in report.table.columns]
    columns += [("What the document says", 60), ("File", 28), ("Place", 28), ("Also said", 36), ("Checks", 36)]
    lines = [_line(row, report) for row in report.table.rows]
    gaps = [[gap.what, *file] for gap in report.gaps for file in gap.files or [FileGap("")]]
    reasons = [("plain", f"{gap.what} {gap.explanation}") for gap in report.gaps if gap.explanation]
    with Workbook(file, {"in_memory": True}) as book:
        styles = {name: book.add_format(TEXT | style) for name, style in STYLES.items()}
        _fill(book.add_worksheet("Table"), styles, above, columns, lines)
        gap_columns = [("What was not read", 45), ("File", 45), ("Why, or how much", 50)]
        _fill(book.add_worksheet("Not read"), styles, [(tone, report.verdict), *reasons], gap_columns, gaps)
    return file.getvalue()


def _line(row: Row, report: Report) -> list[str]:
    quote = row.quote
    checks = [sentence for one in (row, *row.restated) for sentence in checks_of(one, report.run)]
    checks += [f"Note by {one.noted_by}: {one.note}" for one in row.quotes if one.note]
    return [
        *(cell.text for cell in row.cells),
        *(quote.text, quote.file, quote.place + (f", under “{quote.heading}”" if quote.heading else "")),
        "\n".join(f"{one.text} ({one.file}, {one.place})" for one in row.quotes[1:]),
        "\n".join(dict.fromkeys(checks)),
    ]


def _fill(
    sheet: Any,
    styles: dict[str, Any],
    above: Sequence[tuple[str, str]],
    columns: Sequence[tuple[str, int]],
    lines: Sequence[Sequence[str]],
) -> None:
    """Writes some styled lines across the top, and then a table whose columns each have a name and a width."""
    # The lines at the top end with the widest column, so that they fit on a screen.
    widths = [width for _, width in columns]
    last = max(1, widths.index(max(widths)))
    for number, (style, text) in enumerate(above):
        sheet.merge_range(number, 0, number, last, "", styles[style])
        sheet.write_string(number, 0, text, styles[style])
        # Excel fits a row to its text, except where cells are merged.
        size = 1.5 if style == "title" else 1
        sheet.set_row(number, LINE_HEIGHT * size * (1 + int(len(text) * size) // sum(widths[: last + 1])))
    header = len(above) + 1
    for column, (name, width) in enumerate(columns):
        sheet.set_column(column, column, width)
        sheet.write_string(header, column, name, styles["header"])
    for number, line in enumerate(lines, header + 1):
        for column, text in enumerate(line):
            # Not `write`, which would make formulas and links of people's text.
            (sheet.write_string if text else sheet.write_blank)(number, column, text, styles["cell"])
    sheet.autofilter(header, 0, header + len(lines), len(columns) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A:XFD", "two_digit_text_year": "A:XFD"})
    sheet.set_paper(A4)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(header)
    sheet.set_footer("&RPage &P of &N")
