"""The purposes that Meshsite gives its own calls. A decision's name is its calls' purpose, so it cannot be one."""

RESERVED = frozenset(
    {
        *("api", "playground", "replay", "accuracy", "measure", "teach", "lesson"),
        *("finder", "finder_trial", "thinker"),
        *("commitment_assent", "completion_check", "consent", "dreaming_relevance", "engagement", "human_answer"),
        *("memory_sensitivity", "model_routing", "reaction_topic", "task_association", "task_capture"),
        "tool_preselection",
    }
)
