"""Former import paths, until their users have moved."""

from agents.ledger.bodies import recover as recover
from decisions.questions import Asked as Asked
