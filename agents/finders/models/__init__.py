from agents.finders.models.contents import Blob, RunDocument, RunFile, RunStatement
from agents.finders.models.finder import Finder
from agents.runs.models import AudienceLink, Run, Turn

__all__ = ["AudienceLink", "Blob", "Finder", "Run", "RunDocument", "RunFile", "RunStatement", "Turn"]
