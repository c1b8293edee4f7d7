from decisions.models.builtin import BuiltinServer, StoredLesson
from decisions.models.calls import Call, CallBody, Outcome, Verdict
from decisions.models.settings import DecisionSettings
from decisions.models.totals import CallTotal
from decisions.models.unsealed import Unsealed

__all__ = [
    "BuiltinServer",
    "Call",
    "CallBody",
    "CallTotal",
    "DecisionSettings",
    "Outcome",
    "StoredLesson",
    "Unsealed",
    "Verdict",
]
