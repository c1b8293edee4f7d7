from agents.named.models.decision import NamedDecision as NamedDecision
from agents.named.models.decision import Version as Version
