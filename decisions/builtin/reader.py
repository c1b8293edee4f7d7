"""One pass of the T5 reader: a prompt in, the logits of the answer words and the last hidden state out."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from decisions.builtin.hidden_state import FIRST_FILLER, VOCABULARY
from decisions.builtin.parts import MAX_CHARACTERS
from decisions.builtin.prompts import ANSWER_WORDS, Prompt
from decisions.builtin.store import FINGERPRINT
from decisions.builtin_limits import MAX_TOKENS


@dataclass(frozen=True, slots=True, eq=False)
class PassResult:
    """The logit of each of `ANSWER_WORDS`, the prompt's length, and whether it was cut to fit."""

    logits: tuple[float, ...]
    tokens: int
    truncated: bool
    seconds: float
    # The projection is given the hidden state as 8-bit steps, so keeping it as such loses nothing and saves memory.
    hidden_steps: bytes
    hidden_step_size: float

    @property
    def hidden(self) -> NDArray[np.float32]:
        """The decoder's last hidden state."""
        return np.frombuffer(self.hidden_steps, np.int8) * np.float32(self.hidden_step_size)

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
        self.fingerprint = (folder / FINGERPRINT).read_text()
        self._hidden_from = json.loads((folder / VOCABULARY).read_bytes()).index(FIRST_FILLER)
        # Packing the weights nearly doubles the memory that loading takes, and gives the same logits.
        os.environ.setdefault("CT2_PACKED_GEMM", "0")
        self._translator = ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=replicas, intra_threads=1
        )

    def read(self, prompt: Prompt) -> PassResult:
        started = time.perf_counter()
        tokens, truncated = self._fit(prompt)
        (result,) = self._translator.translate_batch(
            [tokens], beam_size=1, max_decoding_length=1, return_logits_vocab=True
        )
        output = np.array(result.logits[0][0]).ravel()
        logits, hidden = tuple(output[: len(ANSWER_WORDS)].tolist()), output[self._hidden_from :]
        step = float(np.abs(hidden).max()) / 127 or 1.0
        steps = np.rint(hidden / step).astype(np.int8).tobytes()
        return PassResult(logits, len(tokens), truncated, time.perf_counter() - started, steps, step)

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
