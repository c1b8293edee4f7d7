"""The formats in which a request can be sent to a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from decisions.providers import classifier, systemone
from decisions.questions import Answer, Questions


@dataclass(frozen=True)
class Wire:
    """One format. A route carries the one that its provider speaks, and a call records its `name`."""

    name: str
    read_answers: Callable[[dict[str, Any], Questions], dict[str, Answer]]


SYSTEM_ONE = Wire("systemone", systemone.read_answers)
CLASSIFIER = Wire("classifier", classifier.read_answers)
