"""What counts as a match, in a text and in a file."""

import base64
import bz2
import gzip
import html
import json
import lzma
import quopri
import re
import unicodedata
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.erasure import unpacking
from agents.erasure.matching import ERASED, Certainty, Needle, UnfitText
from agents.erasure.redacting import Eraser
from agents.erasure.unpacking import find_in_file
from agents.erasure.values import find_in_value
from tests.agents.documents import samples
from tests.agents.erasure.planting import NAME, files_naming, mail

WHOLE, PARTIAL, UNREAD = Certainty.WHOLE, Certainty.PARTIAL, Certainty.UNREAD


def certainty(hit):
    return hit and hit.certainty


@pytest.mark.parametrize(
    ("searched", "text", "expected"),
    [
        (NAME, "ZOE QUILLFEATHER", WHOLE),
        ("Zoe Quillfeather", unicodedata.normalize("NFD", f"to {NAME}."), WHOLE),
        ("Lukasz Strauss", "Łukasz Strauß", WHOLE),
        ("ΟΔΥΣΣΕΥΣ", "ο Οδυσσεύς", WHOLE),
        ("Isik", "IŞIK and Işık", WHOLE),
        ("O'Brien", "O’Brien’s", WHOLE),
        ("王伟", "请联系王伟先生", WHOLE),
        ("𠮷田", json.dumps("𠮷田さん"), WHOLE),
        (NAME, json.dumps(json.dumps(json.dumps("To\nZoë\nQuillfeather"))), WHOLE),
        (NAME, "Zo\\u005cu00eb Quillfeather", WHOLE),
        (NAME, "Zo&amp;euml;&nbsp;Quillfeather", WHOLE),
        (NAME, f"https://example.org/?q={quote(quote(NAME))}", WHOLE),
        (NAME, "> Zoë\r\n> Quill-\r\n> feather", WHOLE),
        (NAME, "Zoë Quill\u00adfea\u200bther", WHOLE),
        (NAME, "**Zoë** Ｑuillfeather", WHOLE),
        (NAME, "zoe.quillfeather2@example.org", WHOLE),
        (NAME, "ZoeQuillfeather.docx", WHOLE),
        (NAME, "Dear <b>Zo&euml;</b> <i>Quill</i>feather", WHOLE),
        (NAME, json.dumps('<td class="name">Zoë</td><td>Quillfeather</td>'), WHOLE),
        (NAME, "Zoë\\u003cbr\\u003eQuillfeather", WHOLE),
        (NAME, 'Zoë <a title="a&gt;b">Quillfeather</a>', WHOLE),
        (NAME, "To <Zoë Quillfeather>", WHOLE),
        (NAME, "Hello Zo=C3=AB Quillfeather", WHOLE),
        (NAME, "Hello Zo=EB Quillfeather", WHOLE),
        (NAME, json.dumps("<b>Zo=C3=\r\n=AB</b> <span cla=\r\nss=3Dx>Quillfeather"), WHOLE),
        (NAME, "From: =?UTF-8?Q?Zo=C3=AB_Qui?=\r\n =?utf-8?b?bGxmZWF0aGVy?= <zq@example.org>", WHOLE),
        ("Lukasz Strauss", "=?ISO-8859-2?Q?=A3ukasz?= Strauß", WHOLE),
        ("Adam Smith", "?name=ADAM%20Smith", WHOLE),
        (NAME, json.dumps({"first_name": "Zoë", "last_name": "Quillfeather"}), WHOLE),
        (NAME, json.dumps(json.dumps({"First name": "Zoë", "Last name": "Quillfeather"}, indent=2)), WHOLE),
        (NAME, "data:text/plain;base64," + base64.b64encode(f"Hi {NAME}".encode()).decode(), WHOLE),
        (NAME, json.dumps(base64.encodebytes(f"{'Hello. ' * 7}{NAME}".encode()).decode()), WHOLE),
        ("Nadia", r"C:\Users\nadia\notes", WHOLE),
        ("07700900123", "ring 07700 900-123", WHOLE),
        ("T-1", '{"reference": "t-1"}', WHOLE),
        ("T-1", "T-10", PARTIAL),
        ("S-12", '"s12": "A statement"', PARTIAL),
        ("48213", '"probability": 0.48213', PARTIAL),
        ("Ann", "the annual fee", PARTIAL),
        ("Ann", "The annual fee of Ann", WHOLE),
        ("Ann Smith", "Joann Smithson", PARTIAL),
        ("Ann", "an name", None),
        ("123", "1.23", None),
        (NAME, "Zoë and Quillfeather", None),
        (NAME, "<b>Zoë</b> and <b>Quillfeather</b>", None),
        (NAME, json.dumps({"by": "Zoë", "to": "Mr Quillfeather"}), None),
        ("Ann", "<td>An</td><td>n</td>", None),
        ("Ann", "=?unknown?Q?x?= =?utf-8?B?x?= =?utf-8?Q?=FF\\ud800é?= =", None),
        ("erased", f"{ERASED} 2", None),
        (".*(a+)+", "aaa", UnfitText),
        ("Ann", "&#" + "9" * 5000 + "; \\ud800 \\U000fffff %ff", None),
    ],
)
def test_how_a_name_is_written_does_not_hide_it(searched, text, expected):
    if expected is UnfitText:
        with pytest.raises(UnfitText):
            Needle(searched)
    else:
        assert certainty(find_in_value(Needle(searched), text)) == expected
        assert certainty(find_in_value(Needle(searched), text.encode())) == expected


@pytest.mark.parametrize("text", ["", "  ", "al", "-.-", "x" * 201, "Ann\0", "Ann\udcff"])
def test_a_text_that_would_match_nearly_anything_is_refused(text):
    with pytest.raises(UnfitText):
        Needle(text)


def test_an_excerpt_shows_the_words_as_they_were_written():
    text = "ﬁß " * 3000 + "Dear ZOE\u0308\nQuillfeather, of Mill Lane"
    ((before, found, after),) = Needle(NAME).find(text).excerpts
    assert (before[0], before[-8:], found, after) == ("…", "ﬁß Dear ", "ZOE\u0308 Quillfeather", ", of Mill Lane")


def test_only_the_text_is_redacted_and_longer_words_only_if_chosen():
    assert Needle("Ann").redact("Café Ann, annual ÁNN") == f"Café {ERASED}, annual {ERASED}"
    assert Needle("Ann").redact("Anns", PARTIAL) == f"{ERASED}s"
    eraser = Eraser(Needle("Ann"), WHOLE)
    assert eraser.new_names(["Ann", "ANN", ERASED, "Bo"]) == {"Ann": f"{ERASED} 2", "ANN": f"{ERASED} 3"}


WRITINGS = [
    *(str, str.upper, json.dumps, quote),
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: quopri.encodestring(text.encode()).decode(),
    lambda text: "".join(f"<b>{html.escape(letter)}</b>" for letter in text),
]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.text(max_size=30), st.text(max_size=30), st.sampled_from(WRITINGS))
def test_whatever_surrounds_a_name_it_is_found_and_then_gone(before, after, written):
    eraser, text = Eraser(Needle(NAME), WHOLE), written(f"{before} . {NAME} . {after}")
    assert eraser.finds(text)
    assert not eraser.finds(eraser.redact(text))


def more_files(name):
    hex_name = ("\ufeff" + name).encode("utf-16-be").hex()
    text = f"Ring {name}.".encode()
    return {
        "a.rtf": b"{\\rtf1 Hello {\\deleted " + name.replace("ë", "\\u235?}{\\deleted ").encode() + b"}}",
        "author.pdf": samples.pdf(samples.typeset("Hello."), trailer=f"/Info << /Author <{hex_name}> >>"),
        "hidden.xlsx": samples.xlsx({1: {"A": "Hello"}, 2: {"A": name}}, hidden=[2]),
        "note.pptx": samples.pptx("Hello", name),
        "a.odt": samples.odt(f"<text:p>{name}</text:p>"),
        "a.ole": samples.ole({"Anything": b"\1\0" + name.encode("utf-16-le") + bytes(5000)}),
        "soft.eml": mail(text="x" * 62 + f" {name}", encoding="quoted-printable"),
        "two.mbox": b"".join(b"From a@b Mon Jan 1\n" + each + b"\n" for each in (mail(), mail(text=f"{name} " * 9))),
        "member.zip": samples.zipped({f"{name}.txt": "Hello."}),
        "a.bz2": bz2.compress(text),
        "a.xz": lzma.compress(text),
        "a.zst": unpacking.zstd.compress(text),
        "caption.png": samples.png() + b"\0" + name.encode(),
    }


def test_a_file_that_was_sent_within_a_body_is_searched():
    body = json.dumps({"state": base64.b64encode(files_naming()["page.pdf"]).decode()}).encode()
    assert certainty(find_in_value(Needle(NAME), body)) == WHOLE


def test_no_kind_of_file_hides_a_name():
    needle = Needle(NAME)
    naming, others = files_naming() | more_files(NAME), files_naming(last="Otherwise") | more_files("Zoë Otherwise")
    assert [name for name, data in naming.items() if certainty(find_in_file(needle, data)) != WHOLE] == []
    unsure = {name: hit.certainty for name, data in others.items() if (hit := find_in_file(needle, data))}
    assert unsure == {"a.ole": UNREAD, "caption.png": UNREAD}


@pytest.mark.parametrize("name", ["fees.doc", "fees.docx", "fees.odt", "fees.pdf", "fees.rtf", "book.xls", "deck.ppt"])
def test_a_file_that_a_real_program_saved_is_searched_through(name):
    data = (Path(samples.__file__).parent / "saved" / name).read_bytes()
    words = re.search("[a-z]{3,}( [a-z]{2,}){2}", samples.read(data, name).text, re.IGNORECASE)[0]
    assert certainty(find_in_file(Needle(words), data)) == WHOLE
    assert find_in_file(Needle(NAME), data) is None


def test_a_file_that_cannot_be_searched_through_is_not_passed_as_clean(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 100_000)
    nested = NAME.encode()
    for _ in range(unpacking.MAX_DEPTH + 1):
        nested = gzip.compress(nested)
    whole = samples.zipped({"a.txt": f"Ring {NAME} today, please."})
    for data in (samples.png(), nested, gzip.compress(bytes(10**6) + NAME.encode()), whole[:45], samples.pdf("")[:60]):
        assert certainty(find_in_file(Needle(NAME), data)) == UNREAD
