"""One pass of the T5 reader: a prompt in, the logits of the answer words out."""

import os
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from decisions.builtin.parts import MAX_CHARACTERS
from decisions.builtin.prompts import ANSWER_WORDS, Prompt
from decisions.builtin_limits import MAX_TOKENS


@dataclass(frozen=True, slots=True)
class PassResult:
    """The logit of each of `ANSWER_WORDS`, the prompt's length, and whether it was cut to fit."""

    logits: tuple[float, ...]
    tokens: int
    truncated: bool

    @property
    def margin(self) -> float:
        """The log-odds of yes against no, each in both letter cases."""
        yes, capital_yes, no, capital_no = self.logits[:4]
        return float(np.logaddexp(yes, capital_yes) - np.logaddexp(no, capital_no))

    @property
    def letters(self) -> tuple[float, ...]:
        return self.logits[4:]


class Reader:
    """Runs the T5. Its replicas share the weights, and each reads one prompt on one thread, so results repeat."""

    def __init__(self, folder: Path, replicas: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        # Packing the weights nearly doubles the memory that loading takes, and gives the same logits.
        os.environ.setdefault("CT2_PACKED_GEMM", "0")
        self._translator = ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=replicas, intra_threads=1
        )

    def read(self, prompt: Prompt) -> PassResult:
        tokens, truncated = self._fit(prompt)
        (result,) = self._translator.translate_batch(
            [tokens], beam_size=1, max_decoding_length=1, return_logits_vocab=True
        )
        logits = np.array(result.logits[0][0]).ravel()[: len(ANSWER_WORDS)]
        return PassResult(tuple(logits.tolist()), len(tokens), truncated)

    def _fit(self, prompt: Prompt) -> tuple[list[str], bool]:
        passage, question = self._tokens(prompt.passage), self._tokens(prompt.question)
        room = MAX_TOKENS - 1
        truncated = len(passage) + len(question) > room or max(map(len, prompt)) >= MAX_CHARACTERS
        # A question that must be cut keeps its end, where the options are.
        question = question[-max(room // 2, room - len(passage)) :]
        return [*passage[: room - len(question)], *question, "</s>"], truncated

    def _tokens(self, text: str) -> list[str]:
        # A "</s>" that someone typed is text like any other.
        ids = self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return [self._tokenizer.id_to_token(token) or "<unk>" for token in ids]
