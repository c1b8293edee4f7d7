"""Keeps the built-in model's features on disk, so that teaching again reads only the examples that have changed."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from decisions.builtin.features import Features, Vector
from decisions.builtin.lesson import FORMAT, wording_of
from decisions.builtin.store import Identity
from decisions.questions import Question, Readable
from decisions.teaching.teacher import FeatureSource


@dataclass(frozen=True)
class KeptFeatures:
    """Asks `model` only for what `folder` lacks. Nothing erases the folder, so this is not for private text."""

    model: FeatureSource
    folder: Path

    async def identity(self) -> Identity:
        return await self.model.identity()

    async def embed(self, texts: Sequence[str]) -> Vector:
        return await self.model.embed(texts)

    async def features(
        self, cases: Sequence[tuple[Readable, Question]], *, untaught: bool = False, hidden: bool = False
    ) -> list[Features]:
        models = await self.identity()
        asked = [FORMAT, models.reader, models.screen, untaught, hidden]
        files = [self._file([*asked, state, wording_of(question)]) for state, question in cases]
        missing = {file: case for file, case in zip(files, cases, strict=True) if not file.exists()}
        found = await self.model.features(list(missing.values()), untaught=untaught, hidden=hidden)
        self.folder.mkdir(parents=True, exist_ok=True)
        for file, features in zip(missing, found, strict=True):
            part = file.with_suffix(".part")
            part.write_text(json.dumps(features.to_json()))
            part.replace(file)
        return [Features.from_json(json.loads(file.read_text())) for file in files]

    def _file(self, key: object) -> Path:
        return self.folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.json"
