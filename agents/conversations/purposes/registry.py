"""Every purpose, by name."""

from agents.conversations.purposes import (
    commitment_assent,
    completion_check,
    consent,
    dreaming_relevance,
    engagement,
    human_answer,
    memory_sensitivity,
    model_routing,
    reaction_topic,
    task_association,
    task_capture,
    tool_preselection,
)

PURPOSES = {
    purpose.name: purpose
    for purpose in (
        engagement.PURPOSE,
        consent.PURPOSE,
        memory_sensitivity.PURPOSE,
        dreaming_relevance.PURPOSE,
        commitment_assent.PURPOSE,
        task_capture.PURPOSE,
        task_association.PURPOSE,
        human_answer.PURPOSE,
        completion_check.PURPOSE,
        tool_preselection.PURPOSE,
        model_routing.PURPOSE,
        reaction_topic.PURPOSE,
    )
}
