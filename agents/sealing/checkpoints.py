"""A checkpoint: one signed line that stands for a seal, and so for every seal before it."""

import re
from dataclasses import dataclass

from agents.sealing.keys import signed_by

PREFIX = "meshsite-checkpoint"
LINE = re.compile(
    rf"{PREFIX} ([0-9]{{1,18}}) ([0-9T:.-]{{26}}Z) ([0-9a-f]{{64}}) ([0-9a-f]{{64}}) ([0-9a-f]{{128}})",
)


@dataclass(frozen=True)
class Checkpoint:
    number: int
    time: str
    digest: str
    key: str
    signature: str

    @classmethod
    def parse(cls, line: str) -> "Checkpoint | None":
        found = LINE.fullmatch(" ".join(line.split()))
        return cls(int(found[1]), *found.groups()[1:]) if found else None

    def __str__(self) -> str:
        return f"{self.message} {self.key} {self.signature}"

    @property
    def message(self) -> str:
        """What is signed."""
        return f"{PREFIX} {self.number} {self.time} {self.digest}"

    @property
    def is_signed(self) -> bool:
        return signed_by(self.key, self.message, self.signature)
