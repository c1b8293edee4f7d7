from decisions.models.builtin import BuiltinServer, StoredLesson
from decisions.models.calls import Call, CallBody, Outcome, Verdict
from decisions.models.settings import DecisionSettings
from decisions.models.unsealed import Unsealed

__all__ = ["BuiltinServer", "Call", "CallBody", "DecisionSettings", "Outcome", "StoredLesson", "Unsealed", "Verdict"]
