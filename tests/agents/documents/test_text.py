import pytest

from agents.documents import read_document
from tests.agents.documents.samples import plain, statements

NOTICE = "Café fees\n\nThey rise to £12 – that’s €14.\nMotion carried.\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_any_usual_encoding_and_line_end_gives_the_same_text(encoding, line_end):
    assert read_document(NOTICE.replace("\n", line_end).encode(encoding)).text == NOTICE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("5 €", "cp1252"),
        ("Цена повышается с первого апреля для всех членов клуба.", "cp1251"),
        ("Η ετήσια συνδρομή αυξάνεται σε 12 € από την πρώτη Απριλίου.", "cp1253"),
        ("דמי החבר השנתיים יעלו החל מהראשון באפריל לכל חברי המועדון.", "cp1255"),
        ("Metinis mokestis visiems klubo nariams didėja nuo balandžio pradžios.", "cp1257"),
        ("ค่าสมาชิกรายปีจะเพิ่มขึ้นตั้งแต่วันที่หนึ่งเมษายน", "cp874"),
    ],
)
def test_a_code_page_is_windows_1252_unless_the_text_says_otherwise(text, encoding):
    assert read_document(text.encode(encoding)).text == text


@pytest.mark.parametrize(
    "text",
    ["José,£5\nZoë,£6\n", "Café,€12\n", "Tea is £2.", "Subs: £30 (was £25)", "£45", "x " * 150_000 + "£2"],
    ids=len,
)
def test_a_windows_currency_sign_stays_what_it_is(text):
    assert read_document(text.encode("cp1252")).text == text


def test_a_control_character_does_not_join_two_numbers():
    assert plain("Prices rise by 3\x1e5% in April, as the committee agreed, to 12\x1f50.") == [
        "Prices rise by 3-5% in April, as the committee agreed, to 12 50."
    ]


def test_a_coloured_log_is_text():
    assert plain("\x1b[31mfailed\x1b[0m", "a.log") == ["failed"]


def test_padding_and_a_stray_control_character_are_dropped():
    assert read_document(NOTICE.encode() + b"\x00Done.\x1a" + bytes(300)).text == NOTICE + "Done."


def test_a_nul_does_not_turn_short_text_into_utf_16():
    assert read_document("Café fee is £12. Agreed.\0\n".encode()).text == "Café fee is £12. Agreed.\n"


def test_lines_are_the_editors_own():
    text = "---\ntitle: Fees\n---\n\n<!-- a note\n\nto self -->\nOne is\nwrapped. Two.\n\n- Three"
    assert [(s.line, s.text) for s in statements(text, "a.md")] == [
        (2, "Fees"),
        (8, "One is\nwrapped."),
        (9, "Two."),
        (11, "Three"),
    ]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("A **bold**, *slanted*, ***loud*** and __strong__ word.", "A bold, slanted, loud and strong word."),
        (r"It costs \$5 \*net\*.", "It costs $5 *net*."),
        ("See [the list](https://example.org/a_(b) 'Title. Here') or [this][1].", "See the list or this."),
        ("![A chart. Really](chart.png) Write to <ann@example.org>.[^1]", "Write to ann@example.org."),
        ("Set `a*b*c` in snake_case_name, as 2 * 3 * 4.", "Set a*b*c in snake_case_name, as 2 * 3 * 4."),
        ("Now ~~£5~~ &pound;6<br>for <em>all</em> <b>under</b> <18.", "Now £6 for all under <18."),
        ("> A quoted line that is\n> wrapped.", "A quoted line that is wrapped."),
        ("- [x] Ticked", "Ticked"),
    ],
)
def test_the_model_sees_no_markdown(source, words):
    assert plain(source, "a.md") == [words]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("It is £45<sup>1</sup> for H<SUB>2</SUB>O.", ["It is £45¹ for H₂O."]),
        ("It is £45.<sup>1</sup> Agreed.", ["It is £45.", "Agreed."]),
        ("<sub>Prices rise 5% in May</sub>", ["Prices rise 5% in May"]),
        ('It is <del class="old">£<b>10</b></del>£12.', ["It is £12."]),
        ('It is <span style="text-decoration: line-through">£10</span>£12.', ["It is £12."]),
        ("Now.\n\n<div hidden>\n\nNo.\n\n<div>No.</div>\n\n</div>\n\nThen.", ["Now.", "Then."]),
        ("Now. <!-- No.\n\nNo. --> Then.", ["Now.", "Then."]),
        ("<style>\np { color: red }\n</style>\n\nNow.", ["Now."]),
        ('<a title="a > b. No">Now</a> `<del>x</del>`.', ["Now <del>x</del>."]),
        ("Write `<del>`.\n\nNow.\n\nEnd with `</del>`.", ["Write <del>.", "Now.", "End with </del>."]),
    ],
)
def test_html_in_markdown_is_read_as_a_browser_shows_it(source, words):
    assert plain(source, "a.md") == words


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", "Fees rise.<br>All agreed."),
        ("a.md", "Fees rise. </p> <p>All agreed."),
        ("a.xml", "Fees rise.<a/>All agreed."),
    ],
)
def test_no_statement_starts_or_ends_inside_a_tag(name, source):
    assert [statement.text for statement in statements(source, name)] == ["Fees rise.", "All agreed."]


def test_emphasis_may_span_sentences():
    assert [(s.text, s.plain) for s in statements("**Fees rise. All agreed.** [Next](a.html) item.")] == [
        ("**Fees rise.", "Fees rise."),
        ("All agreed.**", "All agreed."),
        ("[Next](a.html) item.", "Next item."),
    ]


def test_markup_alone_is_no_statement():
    assert plain("***\n\n![](a.png)\n\n<div>\n\n[1]: https://example.org\n\n- ...\n\n```\n}\n```\n") == []


def test_front_matter_gives_only_its_title_and_prose():
    text = '---\ntitle: "Fees"\ntags:\n  - hall\nsummary: >\n  All fees rise\n  from next May.\n---\nRead on.'
    assert plain(text, "a.md") == ["Fees", "All fees rise from next May.", "Read on."]


def test_a_memo_that_looks_like_front_matter_loses_nothing_that_it_says():
    assert plain("Title: Fees\nDate: 3 May\nDecision: doubled\n\nRead on.") == ["Fees", "Decision: doubled", "Read on."]


def test_a_markdown_row_gains_its_column_names():
    *_, row = statements("| Room | Old | New |\n|---|--:|--:|\n| **Hall** \\| stage | | £12 |")
    assert (row.text, row.plain) == ("**Hall** \\| stage | | £12", "Room: Hall | stage; New: £12")


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("top", ["", "Hall fees\n\n", "sep=@\n"])
def test_a_csv_row_is_one_statement_with_its_column_names(top, delimiter):
    text = top + 'Room@Fee@Note\nHall@"12,50"@"Up. See the\n""new"" list."\n@@\nYard@3@5" gate\n'
    assert plain(text.replace("@", delimiter), "fees.csv")[-2:] == [
        'Room: Hall; Fee: 12,50; Note: Up. See the "new" list.',
        'Room: Yard; Fee: 3; Note: 5" gate',
    ]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Room,Fee,Note\n" + "Hall,12,up; see list\n" * 20, "Room: Hall; Fee: 12; Note: up; see list"),
        ("Room,Fee,Tags;More\nHall,12,a;b\nYard,3,c;d\n", "Room: Yard; Fee: 3; Tags;More: c;d"),
        ("Hall,12,up; soon\nYard,3,down; later\n", "Yard; 3; down; later"),
        ("Hall;12,50;13,75\nYard;3,20;4,10\n", "Yard; 3,20; 4,10"),
        ("Name, first;Fee\nLee, Ann;12,50\nRay, Bob;3\n", "Name, first: Ray, Bob; Fee: 3"),
    ],
)
def test_a_delimiter_inside_every_row_does_not_split_it(text, row):
    assert plain(text, "a.csv")[-1] == row


def test_values_are_not_taken_for_column_names():
    assert plain("Hall,10,12\nYard,3,4\nShed,1,2\n") == ["Hall; 10; 12", "Yard; 3; 4", "Shed; 1; 2"]


def test_an_unclosed_quote_does_not_swallow_later_rows():
    assert len(plain('Room,Fee\n"Hall,12\nYard,3\n"Shed",4\n', "fees.csv")) == 4


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", '[{"fee": "\\u00a35"}, {"fee": "a \\"b\\""}]', ["fee: £5", 'fee: a "b"']),
        ("a.yaml", "hall:\n  fee: 5\n  note: up a\n    little\n", ["hall:", "fee: 5", "note: up a little"]),
        ("a.ini", "[hall]\nfee = 5\nopen = yes\n", ["[hall]", "fee = 5", "open = yes"]),
        ("a.xml", "<fees><a>Up &amp; up</a><b>Down</b></fees>", ["Up & up", "Down"]),
        ("a.log", "started the\nstopped\n", ["started the", "stopped"]),
    ],
)
def test_data_files_are_split_by_record(name, text, words):
    assert plain(text, name) == words


def test_a_calendar_is_read_with_its_folded_lines_joined():
    text = "BEGIN:VCALENDAR\r\nDESCRIPTION:It is £1\\,2\r\n 50 now.\\nThanks\r\nEND:VCALENDAR\r\n"
    assert plain(text, "a.ics")[1:3] == ["DESCRIPTION:It is £1,250 now.", "Thanks"]
