import pytest

from agents.documents import read_document
from tests.agents.documents.samples import plain, statements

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
