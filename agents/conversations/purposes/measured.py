"""Cautions about the built-in model, by purpose, for the thresholds page. The figures are those of docs/figures.md."""

# With the shipped lesson.
TAUGHT_NOTES: dict[str, str] = {
    "consent": "It took 3 of 40 replies as permission that gave none. Raise the threshold if that matters.",
    "memory_sensitivity": "It shared none of 40 private memories, but do not rely on it to keep a secret.",
    "commitment_assent": "It is often not sure enough: it acted on only 9 of 24 replies that accepted or declined.",
    "completion_check": "It is often not sure enough: it completed only 10 of 24 commitments that the evidence met.",
}
# Without a lesson.
BUILTIN_NOTES: dict[str, str] = {
    "engagement": "It speaks up too often: it took the turn on 9 of 40 messages that were not for the agent.",
    "consent": "It recognised only 13 of 24 grants, and took 2 of 40 other replies for one.",
    "memory_sensitivity": "It made 1 of 40 private memories shareable. Do not rely on it to keep a secret.",
    "dreaming_relevance": "It took in only 8 of 24 items worth keeping.",
    "commitment_assent": "It is often not sure enough: it acted on only 10 of 24 replies that accepted or declined.",
    "task_association": "It is often not sure enough: it attached only 11 of 24 messages that were about a commitment.",
    "human_answer": "It is often not sure enough: it recognised 14 of 24 answers.",
    "completion_check": "It is seldom sure enough: it completed only 5 of 24 commitments that the evidence met.",
    "tool_preselection": "It withheld only 38 of 93 kits that were not needed.",
    "model_routing": "It chose the fast model for only 9 of 24 simple messages.",
}
