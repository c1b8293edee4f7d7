"""Finds the lessons that answer a purpose's questions on the built-in model."""

from dataclasses import dataclass
from enum import StrEnum, auto

from agents.conversations.purposes.shape import Purpose
from agents.conversations.purposes.shipped import shipped_lessons
from agents.teaching import Applied, lessons_for, naming
from decisions import lessons
from decisions.builtin.store import Identity
from decisions.models import BuiltinServer, DecisionSettings
from decisions.questions import Questions
from decisions.routing import Route


def with_purpose_lessons(purpose: Purpose, questions: Questions, route: Route | None) -> Questions:
    """Returns the questions, each naming the installation's own lesson for it, or else the shipped one."""
    digests = lessons_for(route, purpose.name, purpose.standard_questions, shipped_lessons(purpose.name))
    standard = {name: purpose.taught_as(name) for name in questions}
    return naming(questions, {name: digests[taught] for name, taught in standard.items() if taught in digests})


class Standing(StrEnum):
    """Whether a lesson answers a purpose now, or why none does."""

    SHIPPED = auto()
    OWN = auto()
    SET_ASIDE = auto()  # There is a shipped lesson, and the installation does without it.
    STALE = auto()
    NO_MODEL = auto()  # The built-in model is not the source, or is not loaded.
    NO_LESSON = auto()

    @property
    def taught(self) -> bool:
        return self in (Standing.SHIPPED, Standing.OWN)


@dataclass(frozen=True)
class Installation:
    """The settings, and the built-in model's fingerprints if it is the source and is loaded."""

    settings: DecisionSettings
    models: Identity | None

    @classmethod
    def now(cls) -> "Installation":
        settings = DecisionSettings.load()
        server = BuiltinServer.objects.current() if settings.uses_builtin else None
        return cls(settings, Identity(server.reader, server.screen) if server and server.reader else None)

    def standing_of(self, purpose: Purpose) -> Standing:
        questions, shipped = purpose.standard_questions, shipped_lessons(purpose.name)
        digests = Applied.under(purpose.name, self.settings.lessons).digests(questions, shipped)
        if not digests:
            return Standing.SET_ASIDE if shipped else Standing.NO_LESSON
        if self.models is None:
            return Standing.NO_MODEL
        usable = {
            digest
            for name, digest in digests.items()
            if (lesson := lessons.load(digest)) and not lesson.why_stale(questions[name], self.models)
        }
        if not usable:
            return Standing.STALE
        return Standing.SHIPPED if usable <= set(shipped.values()) else Standing.OWN
