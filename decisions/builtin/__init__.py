"""
The built-in decision model: a System One server in plain Python, made of two models.

The *reader* is a T5 that answers one question about one text; each such answer is a *pass*. The *screen* is a much
cheaper sentence embedding, which rules out texts and options that are too far from a question to be worth a pass.

A *lesson* is a small linear model for one question, fitted on labelled examples by `decisions.teaching`. It answers
from *features*: the numbers that the reader and the screen compute about a text.
"""

import os

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
