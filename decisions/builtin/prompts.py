"""The prompts that the reader is given, one for each form of question. None knows what a question is about."""

from collections.abc import Sequence
from typing import NamedTuple

LETTERS = ("A", "B", "C", "D")
# The only words whose logits are read, in the order in which the converted model gives them.
ANSWER_WORDS = ("yes", "Yes", "no", "No", *LETTERS)
DEFAULT_QUESTION = "Which fits the text best?"

# Longer than this, a list of options would cost more time than the text does.
MAX_LISTED_CHARACTERS = 400


class Prompt(NamedTuple):
    """Kept in two parts, so that a passage too long to read never pushes the question out."""

    passage: str
    question: str


def yes_or_no(passage: str, question: str) -> Prompt:
    return Prompt(passage, f"Question: {question}\nOPTIONS:\n- yes\n- no")


def with_criteria(passage: str, question: str, true: str, false: str) -> Prompt:
    meanings = [f"{word} means: {_sentence(meaning)}" for word, meaning in (("Yes", true), ("No", false)) if meaning]
    return yes_or_no(passage, " ".join([question, *meanings]))


def holds(passage: str, claim: str) -> Prompt:
    return yes_or_no(passage, f'Is "{claim}" true of the text?')


def one_option(passage: str, question: str, option: str) -> Prompt:
    return yes_or_no(passage, f'{question or DEFAULT_QUESTION} Is the answer "{option}"?')


def lettered(passage: str, question: str, options: Sequence[str]) -> Prompt:
    lines = [f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False)]
    return Prompt(passage, "\n".join([f"Question: {question or DEFAULT_QUESTION}", "OPTIONS:", *lines, "Answer:"]))


def open_ended(passage: str, question: str, options: Sequence[str]) -> Prompt:
    """Asks for the answer in words. Only its hidden state is of use, since no such word is among `ANSWER_WORDS`."""
    listed = ["OPTIONS:", *(f"- {option}" for option in options)]
    fits = sum(map(len, options)) <= MAX_LISTED_CHARACTERS
    return Prompt(
        passage, "\n".join([f"Question: {question or DEFAULT_QUESTION}", *(listed if fits else []), "Answer:"])
    )


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
