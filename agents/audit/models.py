from agents.review.models import Copy, Label, Replay, ReplayItem, Via

__all__ = ["Copy", "Label", "Replay", "ReplayItem", "Via"]
