"""The forms of the conversation pages, and the sample messages that the composer offers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django import forms
from django.contrib.auth.models import User

from agents.conversations import commitments, membership, memories, runs, thread
from agents.conversations.access import Viewer, require
from agents.conversations.models import Commitment, Conversation
from agents.conversations.purposes import PURPOSES
from agents.conversations.purposes.thresholds import all_thresholds
from agents.conversations.speakers import MAX_NAME, Speaker
from agents.conversations.thread import ActionRefused
from agents.web.forms import EditForm

# The composer's modes, each with the most characters that its text may have.
MODES = {
    "say": thread.MAX_MESSAGE,
    "remember": thread.MAX_MEMORY,
    "propose": thread.MAX_COMMITMENT,
    "ask": thread.MAX_QUESTION,
    "run": thread.MAX_QUESTION,
    "observe": thread.MAX_MESSAGE,
}
# The other modes act in the agent's place, which takes an operator.
MODES_FOR_EVERYONE = ("say", "remember")


class TextAreaField(forms.CharField):
    """A text area whose line breaks count as one character, as they do in the browser, which sends two."""

    widget = forms.Textarea(attrs={"rows": 4})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ComposerForm(forms.Form):
    """The box under a conversation. Its mode says what to do with the text."""

    mode = forms.ChoiceField(choices=[(mode, mode) for mode in MODES])
    author = forms.CharField(label="Name", max_length=MAX_NAME, required=False)  # Read only in a demo room.
    to = forms.IntegerField(required=False)
    text = TextAreaField(required=False)
    commitment = forms.IntegerField(required=False)
    finder = forms.SlugField(required=False)

    def carry_out(self, conversation: Conversation, user: User, viewer: Viewer) -> None:
        """Does what the form asks, or raises ActionRefused to say what is wrong."""
        if not self.is_valid():
            raise ActionRefused(" ".join(f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items()))
        mode, text = self.cleaned_data["mode"], self.cleaned_data["text"]
        require(mode in MODES_FOR_EVERYONE or viewer.operates, "Only an operator of this agent can do this.")
        if len(text) > MODES[mode]:
            raise ActionRefused(f"That is {len(text):,} characters, and the limit is {MODES[mode]:,}.")
        if not text and mode != "run":
            raise ActionRefused("Write something first.")
        speaker = self._invented(conversation, user) if conversation.demo else Speaker.of(user)
        commitment = conversation.commitments.filter(pk=self.cleaned_data["commitment"] or 0).first()
        match mode:
            case "say":
                thread.say(conversation, author=speaker.name, text=text, user=user)
            case "remember":
                memories.remember_by_hand(conversation, text, person=speaker.name, user=user)
            case "propose":
                commitments.propose(conversation, text, person=self._addressee(conversation, speaker), user=user)
            case "ask":
                commitments.ask(_needed(commitment), text, person=self._addressee(conversation, speaker), user=user)
            case "observe":
                commitments.observe(_needed(commitment), text, user=user)
            case "run":
                finder = self.cleaned_data["finder"]
                runs.start(conversation, finder, path=text, commitment=commitment, started_by=user, user=user)

    def _invented(self, conversation: Conversation, user: User) -> Speaker:
        speaker = Speaker.of(user, self.cleaned_data["author"])
        taken = [conversation.agent.name, *conversation.members.exclude(pk=user.pk).values_list("username", flat=True)]
        if speaker.name.casefold() in map(str.casefold, taken):
            raise ActionRefused(f"{speaker.name} is really in this room. Invent another name.")
        return speaker

    def _addressee(self, conversation: Conversation, speaker: Speaker) -> Speaker:
        if conversation.demo or not self.cleaned_data["to"]:
            return speaker
        if member := conversation.members.filter(pk=self.cleaned_data["to"]).first():
            return Speaker.of(member)
        raise ActionRefused("That person is no longer in this room.")


def _needed(commitment: Commitment | None) -> Commitment:
    if commitment is None:
        raise ActionRefused("That needs an open commitment. Propose one, and accept it.")
    return commitment


class DetailsForm(EditForm, forms.Form):
    """A conversation's name, and a tick for each person who could be in a room, so that two edits can both be saved."""

    title = forms.CharField(label="Name", max_length=100, required=False)

    def __init__(self, data: Mapping[str, Any] | None, conversation: Conversation) -> None:
        super().__init__(data, initial={"title": conversation.title})
        people = [] if conversation.is_direct else membership.candidates(conversation)
        self.people = {f"member_{person.pk}": person for person in people}
        members = set(conversation.members.all())
        for name, person in self.people.items():
            self.fields[name] = forms.BooleanField(label=person.username, required=False, initial=person in members)

    def ticks(self) -> list[forms.BoundField]:
        return [self[name] for name in self.people]

    def ticked(self) -> list[User]:
        return [person for name, person in self.people.items() if self.cleaned_data[name]]


class ThresholdsForm(EditForm, forms.Form):
    def __init__(self, data: Mapping[str, Any] | None, *, editable: bool) -> None:
        super().__init__(data, initial=all_thresholds())
        for name, purpose in PURPOSES.items():
            self.fields[name] = forms.FloatField(label=purpose.title, min_value=0, max_value=1, disabled=not editable)

    def clean(self) -> None:
        for name in self.changed_data:
            if self.cleaned_data.get(name, 1) < (lowest := PURPOSES[name].lowest_threshold):
                reason = "A decision model's choice always has that much, so a lower threshold would have no effect."
                self.add_error(name, f"Use {lowest} or more. {reason}")


class MemoryForm(EditForm, forms.Form):
    text = TextAreaField(label="Memory", max_length=thread.MAX_MEMORY)


class CommitmentForm(EditForm, forms.Form):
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
    """Returns messages to try in a demo room, in an order that shows each decision in turn."""
    agent = conversation.agent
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
        Sample("Agree", "say", "Ana", "Yes, please go ahead."),
        Sample("Show evidence", "observe", "Ana", paid),
    ]
    return [*room, *facts, *(tasks if agent.commitments else [])]
