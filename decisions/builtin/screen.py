"""The screen: a sentence embedding, far cheaper than a pass, that tells what is not worth reading."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from decisions.builtin_limits import MAX_TOKENS


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    vector: NDArray[np.float32]
    tokens: int
    seconds: float

    @property
    def truncated(self) -> bool:
        return self.tokens > MAX_TOKENS

    def cosine(self, other: "Embedding") -> float:
        return float(np.sum(self.vector * other.vector, dtype=np.float64))


class Screen:
    """Embeds one text at a time, on one thread. Padding a batch would make a vector depend on its neighbours."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        with (folder / "model.onnx").open("rb") as weights:
            self.fingerprint = hashlib.file_digest(weights, "sha256").hexdigest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    def embed(self, text: str) -> Embedding:
        started = time.perf_counter()
        ids = self._tokenizer.encode(text, encode_special_tokens=True, padding=None, truncation=None).ids
        row = np.array([[*ids[:-1][: MAX_TOKENS - 1], ids[-1]]], dtype=np.int64)
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return Embedding(mean / np.sqrt(np.sum(mean * mean)), len(ids), time.perf_counter() - started)
