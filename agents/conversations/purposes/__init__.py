"""The twelve decisions of a conversation: one module each, with its question, threshold and cautious path."""

from agents.conversations.purposes.asking import PurposeResult, Ruling, consult
from agents.conversations.purposes.registry import PURPOSES
from agents.conversations.purposes.shape import Purpose
from agents.conversations.purposes.thresholds import set_threshold, threshold_of

__all__ = ["PURPOSES", "Purpose", "PurposeResult", "Ruling", "consult", "set_threshold", "threshold_of"]
