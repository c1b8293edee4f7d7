from agents.review.models.labels import Label, Via
from agents.review.models.replays import Copy, Replay, ReplayItem

__all__ = ["Copy", "Label", "Replay", "ReplayItem", "Via"]
