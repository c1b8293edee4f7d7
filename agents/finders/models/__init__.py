from agents.finders.models.checks import Check, Correction
from agents.finders.models.contents import Blob, RunDocument, RunFile, RunStatement
from agents.finders.models.finder import Finder
from agents.finders.models.saved import KeptAnswer, SavedFile, SavedFolder
from agents.runs.models import AudienceLink, Run, Turn

__all__ = [
    "AudienceLink",
    "Blob",
    "Check",
    "Correction",
    "Finder",
    "KeptAnswer",
    "Run",
    "RunDocument",
    "RunFile",
    "RunStatement",
    "SavedFile",
    "SavedFolder",
    "Turn",
]
