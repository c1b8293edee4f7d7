"""The one import for writing an agent of one's own. It needs no Django settings. docs/thinkers.md describes it."""

from agents.authoring.definition import Thinker
from agents.authoring.errors import ThinkerError
from agents.authoring.scripted import Found, ScriptedRun, Step, run_scripted
from agents.authoring.tools import tool
from agents.thinker.tools import Refused

__all__ = ["Found", "Refused", "ScriptedRun", "Step", "Thinker", "ThinkerError", "run_scripted", "tool"]
