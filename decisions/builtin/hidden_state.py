"""
Makes a converted reader give its last hidden state as well as its logits.

CTranslate2 returns only logits, which are the hidden state times the decoder's projection. With an identity matrix
appended to that projection, the logits end with the hidden state itself, and the earlier ones are unchanged.
CTranslate2 has no way to load a model's weights back, so this rewrites its file, one variable at a time.
"""

import hashlib
import json
import shutil
import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from decisions.builtin.errors import ModelUnavailable
from decisions.builtin.store import FINGERPRINT

WEIGHTS, VOCABULARY = "model.bin", "target_vocabulary.json"
# Each new row of the projection needs a token in the target vocabulary.
FILLER = "<hidden_{}>"
FIRST_FILLER = FILLER.format(0)
FILE_VERSION = 6
Shape = tuple[int, ...]


def expose_hidden_state(source: Path, target: Path, advance: Callable[[int], None]) -> None:
    """Copies a converted reader into `target` with the wider projection, and records a fingerprint of its weights."""
    try:
        with (source / WEIGHTS).open("rb") as old, (target / WEIGHTS).open("wb") as new:
            width, fingerprint = _rewrite(old, new, advance)
        vocabulary = json.loads((source / VOCABULARY).read_bytes())
    except (struct.error, ValueError, KeyError) as error:
        raise ModelUnavailable(f"The model in {source} is damaged. Delete that folder to fetch it again.") from error
    (target / VOCABULARY).write_text(json.dumps([*vocabulary, *map(FILLER.format, range(width))]))
    (target / FINGERPRINT).write_text(fingerprint)
    for file in source.iterdir():
        if file.is_file() and not (target / file.name).exists():
            shutil.copyfile(file, target / file.name)


def _rewrite(old: BinaryIO, new: BinaryIO, advance: Callable[[int], None]) -> tuple[int, str]:
    """Returns the width of the hidden state, and the fingerprint."""

    def copy(layout: str) -> tuple[int, ...]:
        raw = old.read(struct.calcsize(layout))
        new.write(raw)
        return struct.unpack(layout, raw)

    def copy_name() -> str:
        return bytes(copy(f"{copy('H')[0]}B")).rstrip(b"\0").decode()

    if copy("I") != (FILE_VERSION,):
        raise ValueError("unknown file version")
    copy_name()
    _, variables = copy("II")
    fingerprint, shapes = hashlib.sha256(), dict[str, Shape]()
    for _ in range(variables):
        name = copy_name()
        (rank,) = copy("B")
        *dimensions, kind, size = struct.unpack(f"={rank}IBI", old.read(4 * rank + 5))
        shapes[name], content = tuple(dimensions), old.read(size)
        if len(content) != size:
            raise ValueError("the file ends early")
        # Settings have no rank. Newer versions of CTranslate2 write more of them, for the same model.
        if rank:
            fingerprint.update(content)
        if rows := _new_rows(name, shapes):
            dimensions[0] += _width(shapes)
        new.write(struct.pack(f"={rank}IBI", *dimensions, kind, size + len(rows)))
        new.writelines([content, rows])
        advance(size)
    shutil.copyfileobj(old, new)
    advance(old.tell())
    return _width(shapes), fingerprint.hexdigest()


def _new_rows(name: str, shapes: dict[str, Shape]) -> bytes:
    match name:
        case "decoder/projection/weight":
            return np.eye(_width(shapes), dtype=np.int8).tobytes()
        case "decoder/embeddings/weight":
            return bytes(_width(shapes) ** 2)
        case "decoder/projection/weight_scale" | "decoder/embeddings/weight_scale":
            return np.ones(_width(shapes), np.float32).tobytes()
    return b""


def _width(shapes: dict[str, Shape]) -> int:
    # Variables come in the order of their names, so this is the first of the four that grow.
    return shapes["decoder/embeddings/weight"][1]
