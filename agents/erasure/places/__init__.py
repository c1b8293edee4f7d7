"""Every place that holds private text which can be erased, in the order in which they are searched and erased."""

from agents.erasure.places import calls, conversations, decisions, files, installation, runs
from agents.erasure.places.base import Place

PLACES: dict[str, Place] = {
    place.name: place
    for place in (
        files.Files(),
        runs.Artifacts(),
        # Before memories, since deleting one can start a new dream of the messages.
        conversations.Messages(),
        conversations.Drafts(),
        conversations.Commitments(),
        conversations.Memories(),
        conversations.Titles(),
        decisions.Examples(),
        decisions.Decisions(),
        decisions.Lessons(),
        runs.Notes(),
        runs.Corrections(),
        runs.Runs(),
        runs.Turns(),
        runs.Links(),
        runs.Folders(),
        runs.Finders(),
        installation.Tokens(),
        installation.Jobs(),
        *installation.SIGN_INS,
        *installation.ERRORS,
        calls.Calls(),
    )
}
