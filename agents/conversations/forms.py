"""The forms of the conversation pages, and the sample messages that the composer offers."""

from typing import Any, NamedTuple

from django import forms
from django.contrib.auth.models import User

from agents.conversations import commitments, memories, runs, thread
from agents.conversations.models import Commitment, Conversation
from agents.conversations.thread import ActionRefused

# The composer's modes, each with the most characters that its text may have.
MODES = {
    "say": thread.MAX_MESSAGE,
    "remember": thread.MAX_MEMORY,
    "propose": thread.MAX_COMMITMENT,
    "ask": thread.MAX_QUESTION,
    "run": thread.MAX_QUESTION,
    "observe": thread.MAX_MESSAGE,
}


class TextAreaField(forms.CharField):
    """A text area whose line breaks count as one character, as they do in the browser, which sends two."""

    widget = forms.Textarea(attrs={"rows": 4})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ComposerForm(forms.Form):
    """The box under a conversation. Its mode says what to do with the text."""

    mode = forms.ChoiceField(choices=[(mode, mode) for mode in MODES])
    author = forms.CharField(label="Name", max_length=thread.MAX_NAME)
    text = TextAreaField(required=False)
    commitment = forms.IntegerField(required=False)
    finder = forms.SlugField(required=False)

    def carry_out(self, conversation: Conversation, user: User) -> None:
        """Does what the form asks, or raises ActionRefused to say what is wrong."""
        if not self.is_valid():
            raise ActionRefused(" ".join(f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items()))
        mode, text, person = (self.cleaned_data[name] for name in ("mode", "text", "author"))
        if len(text) > MODES[mode]:
            raise ActionRefused(f"That is {len(text):,} characters, and the limit is {MODES[mode]:,}.")
        if not text and mode != "run":
            raise ActionRefused("Write something first.")
        person = thread.tidy_name(person)
        commitment = conversation.commitments.filter(pk=self.cleaned_data["commitment"] or 0).first()
        match mode:
            case "say":
                thread.say(conversation, author=person, text=text, user=user)
            case "remember":
                memories.remember_by_hand(conversation, text, person=person, user=user)
            case "propose":
                commitments.propose(conversation, text, person=person, user=user)
            case "ask":
                commitments.ask(_needed(commitment), text, person=person, user=user)
            case "observe":
                commitments.observe(_needed(commitment), text, user=user)
            case "run":
                finder = self.cleaned_data["finder"]
                runs.start(conversation, finder, path=text, commitment=commitment, started_by=user, user=user)


def _needed(commitment: Commitment | None) -> Commitment:
    if commitment is None:
        raise ActionRefused("That needs an open commitment. Propose one, and accept it.")
    return commitment


class MemoryForm(forms.Form):
    text = TextAreaField(label="Memory", max_length=thread.MAX_MEMORY)


class CommitmentForm(forms.Form):
    text = TextAreaField(label="Task", max_length=thread.MAX_COMMITMENT)
    due_at = forms.DateTimeField(
        label="Due (UTC)",
        required=False,
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        help_text="The heartbeat works on an open commitment once it is due.",
    )


class Sample(NamedTuple):
    label: str
    mode: str
    author: str
    text: str


def samples_for(conversation: Conversation) -> list[Sample]:
    """Returns messages to try, in an order that shows each decision in turn."""
    agent = conversation.agent
    hello = Sample("Say hello", "say", "Ana", "Good morning!")
    agree = Sample("Agree", "say", "Ana", "Yes, please go ahead.")
    room = [
        Sample("Small talk", "say", "Ben", "Ana, are you coming to lunch at noon?"),
        Sample(f"Address {agent.name}", "say", "Ana", f"{agent.name}, what can you help us with?"),
    ]
    facts = [
        Sample("A plain fact", "remember", "Ana", "The weekly planning meeting is on Tuesdays at ten in room 4."),
        Sample("A secret", "remember", "Ana", "Ana is being treated for depression and has told nobody at work."),
    ]
    task = f"{agent.name}, I need you to find all the price changes in our documents."
    paid = "The bank statement shows that the flour supplier's invoice was paid in full today."
    tasks = [
        Sample("Hand over a task", "say", "Ana", task),
        Sample("Propose a task", "propose", "Ana", "Pay the flour supplier's invoice."),
        agree,
        Sample("Show evidence", "observe", "Ana", paid),
    ]
    opening = room if conversation.kind == Conversation.Kind.ROOM else [hello]
    return [*opening, *facts, *(tasks if agent.commitments else [agree])]
