"""Teaches the built-in model: questions and labelled examples in, lessons and their figures out. Plain Python."""

from decisions.teaching.results import KINDS, Taught, Trial
from decisions.teaching.teacher import MAX_PASSES, Example, FeatureSource, teach

__all__ = ["KINDS", "MAX_PASSES", "Example", "FeatureSource", "Taught", "Trial", "teach"]
