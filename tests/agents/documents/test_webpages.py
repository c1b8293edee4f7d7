import pytest

from agents.documents import UnreadableFile, omissions, read_document
from tests.agents.documents.samples import plain, statements


def test_only_what_a_browser_shows_is_read():
    page = """<html><script>var a = "<p>No.</p>"</script><p hidden>No.<p style="display: none">No.</p>
    <p>The <b>f</b>ee is
    <del>£9</del> &pound;12<!-- No. -->.<div>Next</div>last"""
    assert plain(page) == ["The fee is £12.", "Next", "last"]


def test_headings_lists_and_tables_keep_their_shape():
    page = "<h2>Fees</h2><ol><li><p>Hall<ul><li>up</ul><li>Yard</ol><table><tr><th>Room<th>Fee<tr><td>Hall<td>12"
    assert [(s.plain, s.heading) for s in statements(page, "fees.html")] == [
        ("Fees", ""),
        ("Hall", "Fees"),
        ("up", "Hall"),
        ("Yard", "Fees"),
        ("Room; Fee", "Fees"),
        ("Room: Hall; Fee: 12", "Fees"),
    ]


def test_a_page_laid_out_in_tables_is_read_in_order():
    inner = "<table><tr><td>Fees rise. Agreed.</td></tr></table>"
    page = f"<html><table><tr><td>Menu</td><td>Before{inner}After</td><td>Side</td></tr><tr><td>End</td></tr></table>"
    assert plain(page) == ["Menu", "Before", "Fees rise.", "Agreed.", "After", "Side", "End"]


def test_unclosed_tags_lose_no_text():
    assert plain("<html>" + "<font><div>Line." * 3000)[2999:] == ["Line."]


@pytest.mark.parametrize(
    ("css", "middle", "words"),
    [
        ("", "<sup>1</sup>", "£45¹"),
        ("", '<span style="vertical-align: super">1</span>', "£45¹"),
        ("sup {vertical-align: baseline}", "<sup><a>1</a></sup>", "£45¹"),
        ("i {font-size: 60%; position: relative; top: -0.4em}", "<i>99</i>", "£45⁹⁹"),
        ("i {font-size: 60%; vertical-align: top}", " <i>99</i>", "£45 99"),
        ("p > .a {text-decoration-line: line-through}", "<i class=a>9</i>", "£45"),
        ("#a {display: none}", "<i id=a>9</i>", "£45"),
        ("i {visibility: hidden !important}", "<i style='visibility: visible'>9</i>", "£45"),
        ("i {display: none} i.a {display: inline}", "<i class=a>0</i>", "£450"),
        ("@media print {i {display: none}} i::after, i:hover {display: none} $ {", "<i>0</i>", "£450"),
        ("i {display: block}", "<i>9</i>", "£45 9"),
        ("p {display: flex}", "<i>9</i>", "£45 9"),
        ("i {margin-left: 8px}", "<i>9</i><i>%</i>", "£45 9%"),
        ("", "<img src=arrow.png>9", "£45 9"),
        ("i {position: absolute; left: -9999px}", "<i>9</i>", "£45"),
        ("i {height: 1px; overflow: hidden}", "<i>9</i>", "£45"),
        ("i {opacity: 0}", "<i>9</i>", "£45"),
        ("i {opacity: 0; transition: 1s}", "<i>0</i>", "£450"),
        ("i {font-size: 0} b {font-size: 14px}", "<i>9</i><i><b>0</b></i>", "£450"),
        ("@supports (display: grid) {i {display: none}}", "<i>9</i>", "£45"),
        ("i {font-variant-position: super}", "<i>1</i>", "£45¹"),
        ("i::before {content: '-'} p::before {content: '-'}", " <i>5</i>", "£45 -5"),
        ("b ~ i {display: none}", "<b></b><i>9</i>", "£45"),
        ("", "<sup>.99</sup>", "£45˙⁹⁹"),
        ("", " <span style='font-family: Symbol'>³</span>5", "£45 ≥5"),
        ("", " <math><msup><mn>10</mn><mn>3</mn></msup><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "£45 10³ 1/2"),
    ],
)
def test_a_style_decides_what_is_shown(css, middle, words):
    assert plain(f"<html><style>{css}</style><p>£45{middle}") == [words]


def test_what_is_hidden_or_struck_out_is_reported():
    assert read_document(b"<html><p>Up<s>9</s><i hidden>No</i>").unread == (omissions.WITHDRAWN, omissions.HIDDEN_TEXT)
    assert read_document(b"<html><p>Up<i hidden> </i><script>no</script>").unread == ()


def test_a_struck_out_cell_keeps_its_column():
    page = '<html><table><tr><th>Room<th>Old<th>New<tr><td>Hall<td style="text-decoration: line-through">10<td>12'
    assert plain(page)[-1] == "Room: Hall; New: 12"


def test_form_values_and_the_text_of_drawings_are_read():
    form = "<p>Rent: <input value=£950><input type=hidden value=No><select><option>No<option selected>monthly</select>"
    drawing = "<svg><title>No</title><text>Fees rise.</text></svg>"
    assert plain(f"<html>{form}<p><input type=checkbox checked>Agreed{drawing}") == [
        "Rent: £950 monthly",
        "☒ Agreed",
        "Fees rise.",
    ]


def test_a_styled_page_may_be_nested_without_limit():
    assert plain("<html><style>b i {display: none}</style>" + "<span>" * 20_000 + "<i>Deep.") == ["Deep."]


def test_a_table_that_spans_past_the_limit_is_refused():
    with pytest.raises(UnreadableFile, match="1,000,000 cells"):
        read_document(b"<html><table>" + b"<tr><td colspan=1000>a" * 1001)


@pytest.mark.parametrize("selector", ["h1 ~ p", "p:nth-of-type(2)", "div:has(b) p"])
def test_a_rule_too_slow_for_a_large_page_is_skipped_and_reported(selector):
    page = f"<html><style>{selector}, i {{display: none}}</style><div><i>No.</i>" + "<p>Yes.</p>" * 600
    reading = read_document(page.encode())
    assert reading.text.split() == ["Yes."] * 600
    assert "too large for some of its style rules" in reading.unread[0]


def test_a_page_is_read_in_the_encoding_that_it_names():
    page = '<html><meta charset="windows-1250"><p>Cena 5 zł'
    assert plain(page.encode("cp1250")) == plain(page.encode()) == ["Cena 5 zł"]


def test_the_comments_of_a_google_document_are_reported_and_not_read():
    page = '<html><p>£12<sup><a href="#cmnt1">[a]</a></sup></p><div><p><a href="#cmnt_ref1">[a]</a>Or 15?</p></div>'
    reading = read_document(page.encode())
    assert (reading.text, reading.unread) == ("£12", (omissions.COMMENTS,))


def test_a_text_box_from_word_is_read():
    box = "<!--[if gte vml 1]><v:shape><v:textbox inset=0><p>Fees rise.</p></v:textbox></v:shape><![endif]-->"
    assert plain(f"<html><p>Read {box}on.") == ["Read on.", "Fees rise."]


def test_rows_keep_their_names_past_a_list_and_a_span_that_is_too_long():
    table = "<table><thead><tr><th rowspan=2>Room<th>Fee<tbody><tr><td>Hall<td><ul><li>12</ul><tr><td>Yard<td>3</table>"
    assert plain(table, "export.xls")[1:] == ["Room: Hall; Fee: 12", "Room: Yard; Fee: 3"]
