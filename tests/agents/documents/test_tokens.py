from importlib.resources import files

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from agents.documents import clip, estimate_tokens, looks_english

WHOLE_WORDS = files("decisions").joinpath("whole_words.txt").read_text().partition("\n")[2].split()


@pytest.fixture(scope="module")
def real_count(small_model):
    tokenizer = Tokenizer.from_file(str(small_model.reader / "tokenizer.json")).compile()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids)


def test_each_listed_word_is_one_token_for_the_real_tokenizer(real_count):
    assert len(WHOLE_WORDS) > 20_000
    assert [word for word in WHOLE_WORDS if real_count(word) != 1] == []


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(WHOLE_WORDS[::50]) | st.text(max_size=12) | st.text("qxzQ019.,£-/", max_size=12)))
@example(["ﷺ", "価格を改定します。", "Цена", "aGVsbG8gd29ybGQ=", "£1,204.50", "{[<>]}"])
def test_the_real_count_is_at_most_four_thirds_of_the_estimate(real_count, words):
    text = " ".join(" ".join(words).split())  # Spaced as a statement is: a space at the end would be one more token.
    assert real_count(text) <= estimate_tokens(text) * 4 / 3


def test_the_estimate_of_english_prose_is_near_the_real_count(real_count):
    text = "The committee agreed that the fee for the main hall will rise from £10 to £12 an hour on the first of May."
    assert real_count(text) <= estimate_tokens(text) <= real_count(text) * 1.25


def test_a_known_word_is_one_token_and_anything_else_is_counted_by_its_characters():
    assert estimate_tokens("The committee raised the price.") == 6
    assert all(estimate_tokens(text) >= 0.75 * len(text) for text in ("xqzj vvkk", "9071 3355", "Цена", "{[<>]}"))


def test_a_character_that_the_tokenizer_expands_counts_in_full():
    assert estimate_tokens("ﷺ") > 10


def test_clip_cuts_between_words_where_it_can():
    assert clip("The committee raised the price.", 3) == "The committee raised"
    assert clip("The price.", 3) == "The price."
    assert clip("x" * 100, 10) == "x" * 12
    assert clip("The price.", 0) == ""


@pytest.mark.parametrize(
    ("english", "text"),
    [
        (True, "The fee for the café rises in May, as Señor de la Peña and the committee agreed last week."),
        (True, "Hall hire, kitchen hire, projector, stage lighting, folding tables, spare chairs, tea urn, crockery"),
        (True, "Preis: 5"),
        (True, "12,50;13,75;14,00;für\n" * 40),
        (False, "Der Vorstand hat beschlossen, dass die Beiträge für alle Mitglieder ab dem ersten April steigen."),
        (False, "Le conseil a décidé que les cotisations de tous les membres augmentent dès le premier avril."),
        (False, "La junta ha decidido que las cuotas de todos los socios suben desde el primero de abril."),
        (False, "Правление решило, что взносы для всех членов клуба повышаются с первого апреля."),
        (False, "理事会は四月一日からすべての会員の会費を引き上げることを決定しました。"),
    ],
)
def test_only_another_language_does_not_look_english(english, text):
    assert looks_english(text) is english
