"""Cautions about the built-in model, from measuring it. The figures are those of docs/figures.md."""

# By purpose: a caution, where the built-in model is too weak for it. The thresholds page shows these.
BUILTIN_NOTES: dict[str, str] = {
    "engagement": "It speaks up too often: it took the turn on 8 of 20 messages that were not for the agent.",
    "memory_sensitivity": "It made 1 of 20 private memories shareable. Do not rely on it to keep a secret.",
    "dreaming_relevance": "It took in only 7 of 20 items worth keeping, and also 2 of 20 that were not.",
    "human_answer": "It is often not sure enough: it recognised 11 of 20 answers.",
    "completion_check": "It is seldom sure enough: it completed only 4 of 20 commitments that the evidence met.",
    "tool_preselection": "It withheld only 17 of 44 kits that were not needed, and none that was.",
}
