from agents.models.agent import Agent, Membership, Mode, Role
from agents.models.credentials import Invitation, Token
from agents.models.events import Event
from agents.models.identities import Identity
from agents.models.submissions import Submission

__all__ = ["Agent", "Event", "Identity", "Invitation", "Membership", "Mode", "Role", "Submission", "Token"]
