"""Asks the model server for features and embeddings. It works on them at low priority, so other calls stay quick."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from decisions.builtin.features import Features, Vector, unpack
from decisions.builtin.parts import flatten
from decisions.builtin.store import Identity
from decisions.builtin_limits import MAX_BATCH, MAX_REQUEST_BYTES
from decisions.errors import CallFailed, ErrorKind
from decisions.providers.strict_json import encode
from decisions.providers.systemone import encode_request
from decisions.providers.transport import exchange
from decisions.questions import Question, Readable, split_into_calls

# Work of low priority may wait behind anybody.
DEADLINE_SECONDS = 600
SECONDS_TO_FORGET = 20
# Few enough that other work of low priority does not wait long for its turn.
BATCH_WITH_PASSES = 8


@dataclass(frozen=True)
class ModelClient:
    """`url` is the server's root. Every method raises CallFailed, of the kind INTERRUPTED if the server has stopped."""

    url: str
    key: str = field(default="", repr=False)

    async def identity(self) -> Identity:
        return Identity(**await self._ask("identity"))

    async def forget(self) -> None:
        """Makes the server drop all that it remembers of the texts that it has read."""
        await self._ask("forget", b"{}", deadline=SECONDS_TO_FORGET)

    async def embed(self, texts: Sequence[str]) -> Vector:
        """Returns a row of length 1 for each text, made from its first 512 tokens."""
        rows: list[Vector] = []
        for start in range(0, len(texts), MAX_BATCH):
            body = encode({"texts": [flatten(text) for text in texts[start : start + MAX_BATCH]]})
            rows += map(unpack, (await self._ask("embed", body))["embeddings"])
        return np.stack(rows) if rows else np.zeros((0, 0), np.float32)

    async def features(
        self, cases: Sequence[tuple[Readable, Question]], *, untaught: bool = False, hidden: bool = False
    ) -> list[Features]:
        """Returns the features of each question on its state. A text that is too long is read from its start."""
        found: list[Features] = []
        options = encode({"untaught": untaught, "hidden": hidden})
        for batch in _batches(cases, BATCH_WITH_PASSES if untaught or hidden else MAX_BATCH):
            body = b'%s,"requests":[%s]}' % (options.removesuffix(b"}"), b",".join(batch))
            found += map(Features.from_json, (await self._ask("features", body))["features"])
        return found

    async def _ask(self, path: str, body: bytes | None = None, deadline: float = DEADLINE_SECONDS) -> dict[str, Any]:
        stopped = CallFailed(ErrorKind.INTERRUPTED, "The built-in model was stopped.")
        try:
            reply = await exchange(f"{self.url}/v1/{path}", key=self.key, deadline=deadline, body=body, direct=True)
        except CallFailed as failure:
            raise stopped if failure.kind is ErrorKind.UNREACHABLE else failure from None
        if reply.status == 503:
            raise stopped
        return reply.json_object()


def _batches(cases: Sequence[tuple[Readable, Question]], size: int) -> list[list[bytes]]:
    requests = (encode_request("", state, {"q": question}, with_topics=True) for state, question in cases)
    return split_into_calls(requests, lambda batch: len(batch) <= size and sum(map(len, batch)) <= MAX_REQUEST_BYTES)
