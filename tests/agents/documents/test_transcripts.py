import pytest

from agents.documents import read_document
from tests.agents.documents.samples import docx, paragraph, plain, statements

SAID = ["Ann Lee: The rate goes up to 340 pounds.", "Ann Lee: Tell them.", "Bob: I will."]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann Lee>The rate <i>goes</i> up\n\n"
        "00:02.000 --> 00:03.000 align:start\nto 340 pounds. Tell them.</v> <v.loud Bob>I will.",
        "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nAnn Lee: The rate goes up\n\n"
        "2\n00:00:02.000 --> 00:00:03.000\nAnn Lee: to 340 pounds. Tell them.\n\n"
        "3\n00:00:03.000 --> 00:00:04.000\nBob: I will.\n",
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}Ann Lee: The rate goes\nup\n\n"
        "2\n00:00:02,000 --> 00:00:03,000\nto 340 pounds. Tell them.\n- Bob: I will.\n",
        "0:00:01.000,0:00:02.000\n>> Ann Lee: The rate goes up\n\n"
        "0:00:02.000,0:00:03.000\nto 340 pounds. Tell them.\n>> Bob: I will.\n",
    ],
    ids=["Teams", "Zoom", "SubRip", "YouTube"],
)
def test_subtitles_are_read_by_speaker_and_whole_sentence(text, line_end):
    assert plain(text.replace("\n", line_end)) == SAID


def test_scrolling_captions_say_each_line_once():
    cues = [" \nthe rate<00:00:01.500><c> goes</c>", "the rate goes", "the rate goes\nup in may"]
    text = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert plain(text) == ["the rate goes up in may"]


@pytest.mark.parametrize("broken", ["2\n00:02 --> soon\n", ""])
def test_subtitles_with_a_broken_cue_lose_nothing(broken):
    text = f"1\n00:00:01,000 --> 00:00:02,000\nFees rise.\n\n{broken}All agreed.\n"
    assert {"Fees rise.", "All agreed."} <= set(plain(text, "a.srt"))


@pytest.mark.parametrize(
    "stamp",
    [
        "03/03/2026, 18:00 - ",
        "3/3/26, 6:00\u202fPM - ",
        "03.03.26, 18:00 - ",
        "\u200e[03/03/2026, 18:00:01] ",
        "[2026-03-03, 6:00:01 p.m.] ",
        "03/03/2026,\xa018:00\xa0-\xa0",
        "[18:00] ",
        "2026년 3월 3일 오후 6:00 - ",
        "[2026/3/3 下午6:00:01] ",
        "3.3.2026 klo 18.00 - ",
        "03.03.26, 6:00 nachm. - ",
        "2026. 03. 03. 18:00 - ",
        "2026-03-03, 18 h 00 - ",
        "03/03/26 6:00 da tarde - ",
        "3.03.26 г., 18:00 ч. - ",
        "[3.03.2026 ÖS 6:00:01] ",
        "Mar 3, 6:00 PM - ",
        "[03/03, 18:00] ",
        "18:00:01\t From ",
    ],
)
def test_a_chat_is_read_by_speaker_and_keeps_its_own_lines(stamp):
    text = f"{stamp}Ann Lee: shall we put the subs up to the\n{stamp}Dr. Bob: No. Never\nnot this year\n"
    assert read_document(text.encode()).text == text
    assert [(s.line, s.text, s.plain) for s in statements(text, "chat.txt")] == [
        (1, "Ann Lee: shall we put the subs up to the", "Ann Lee: shall we put the subs up to the"),
        (2, "Dr. Bob: No.", "Dr. Bob: No."),
        (2, "Never", "Dr. Bob: Never"),
        (3, "not this year", "Dr. Bob: not this year"),
    ]


def test_messages_pasted_into_other_text_stay_apart():
    lines = ["03/03/2026, 18:00 - Ann: shall we put the subs up to the", "03/03/2026, 18:02 - Bob: no way"]
    assert plain("\n".join(lines), "notes.md") == lines


def test_words_struck_out_in_a_chat_are_not_shown_to_the_model():
    text = "[18:00] Ann: It is ~£10~ £12 \u200e<This message was edited>\n[18:01] Bob: ~5 or ~10 came\n"
    assert plain(text) == ["Ann: It is £12", "Bob: ~5 or ~10 came"]


@pytest.mark.parametrize(
    "heading",
    ["{name}   0:0{n}", "[{name}] 18:00:0{n}", "0:0:{n}.0 --> 0:0:{n}.520\n{name}"],
    ids=["Teams", "Zoom", "older Teams"],
)
def test_a_transcript_with_names_above_the_words_is_read_by_speaker(heading):
    turns = [("Ann Lee", "The rate goes up"), ("Ann Lee", "to 340 pounds. Tell them."), ("Bob", "I will.")]
    parts = ["Budget meeting", *(f"{heading.format(name=name, n=n)}\n{words}" for n, (name, words) in enumerate(turns))]
    word_file = docx("".join(paragraph(part.replace("\n", "</w:t><w:br/><w:t>")) for part in parts))
    assert plain("\n\n".join(parts), "a.txt") == plain(word_file) == ["Budget meeting", *SAID]


def test_a_timetable_keeps_its_times():
    text = "Break 10:30\nCoffee.\n\nTalk 11:00\nFees.\n\nBreak 12:30\nLunch.\n"
    assert read_document(text.encode(), "a.txt").text == text


def cues(*lines):
    return "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{line}\n\n" for n, line in enumerate(lines))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["<v Ann>It goes up", "<v Bob>Mm.", "<v Ann>to 340."], ["Ann: It goes up to 340.", "Bob: Mm."]),
        (
            ["Lee, A (she/her): It goes", "Lee, A (she/her): up.", "bob: No."],
            ["Lee, A (she/her): It goes up.", "bob: No."],
        ),
        (["The code is", "20", "20"], ["The code is 20 20"]),
    ],
    ids=["interrupted", "any name", "said twice"],
)
def test_cues_make_whole_sentences(lines, words):
    assert plain(cues(*lines)) == words


def test_an_empty_cue_is_skipped():
    text = "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{said}\n" for n, said in enumerate(["Up\n", "", "by 5.\n"])
    )
    assert plain(text, "a.srt") == ["Up by 5."]


@pytest.mark.parametrize(
    "text",
    [
        "3/3 18:00 - Yoga: £5\n4/3 18:00 - Judo: £6",
        "3 Mar 18:00 - Yoga: £5\n4 Mar 18:00 - Judo: £6",
        "Intro 0:45\nBy Ann\nChorus 1:20\nAll\nChorus 2:20\nAll",
    ],
)
def test_a_diary_or_a_list_of_tracks_is_no_transcript(text):
    assert " ".join(plain(text, "a.txt")).split() == text.split()
