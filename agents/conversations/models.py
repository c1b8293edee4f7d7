"""Conversations, their messages, and what an agent keeps from them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from agents.background.jobs import Job
from agents.background.models import Leased
from agents.conversations import notes
from agents.conversations.speakers import Speaker
from agents.live import announce
from agents.models import Agent
from decisions.askers import Cause
from decisions.models import Verdict


class Conversation(models.Model):
    """A direct chat or a room, with one agent. It belongs to its `members`, of whom a direct chat has one."""

    class Kind(models.TextChoices):
        DIRECT = "direct", "Direct chat"
        ROOM = "room", "Room"

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="conversations")
    kind = models.CharField(choices=Kind)
    title = models.CharField(max_length=100, blank=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="conversations")
    demo = models.BooleanField(default=False, help_text="Whether people speak here under invented names.")
    created_at = models.DateTimeField(default=timezone.now)
    dreamed_through = models.BigIntegerField(default=0, help_text="The last message that a dream has considered.")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the changes that its page shows.")
    redrawn_revision = models.PositiveIntegerField(default=0, help_text="The last that could affect any message.")

    def __str__(self) -> str:
        return self.title or self.plain_name

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @property
    def plain_name(self) -> str:
        """What it is called without its title, which only those who may read it are shown."""
        return f"{'Demo room' if self.demo else self.get_kind_display()} {self.pk}"

    @property
    def is_direct(self) -> bool:
        return self.kind == self.Kind.DIRECT

    @property
    def live_topic(self) -> str:
        return f"conversation.{self.pk}"

    def lock(self) -> None:
        """Locks the row until the transaction ends. Every change does, so messages commit in the order of their ids."""
        list(Conversation.objects.filter(pk=self.pk).select_for_update(no_key=True).values("pk"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        with transaction.atomic():
            self.lock()
            yield

    def mark_changed(self, messages: models.Q | None = None) -> None:
        """Makes open pages show these messages afresh, or all of them by default. Call it while holding the lock."""
        row, raised = Conversation.objects.filter(pk=self.pk), models.F("revision") + 1
        if messages is None:
            row.update(revision=raised, redrawn_revision=raised)
        else:
            row.update(revision=raised)
            self.messages.filter(messages).update(revision=row.values("revision"))
        announce(self.live_topic)

    def forget_provider_words(self) -> None:
        """
        Deletes what providers said of failures, which may quote text that is being deleted or withdrawn here. It covers
        all the agent's conversations, since a shared memory is sent in any of them.
        """
        Message.objects.filter(conversation__agent=self.agent_id).exclude(provider_said="").update(provider_said="")


class Inspection(models.Model):
    """When someone who is not in a conversation last chose to read it. The event log has every occasion."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="inspections")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    began_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_inspection_each", fields=["conversation", "user"])]

    def __str__(self) -> str:
        return f"Inspection {self.pk}"


class Personal(models.Model):
    """A row that is one person's: `person` is their name, and `account` is who speaks under it."""

    account = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    person: "models.CharField[str, str]"

    class Meta:
        abstract = True

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.person, self.account_id)


class MessageKind(models.TextChoices):
    SAID = "said"
    REPLY = "reply"
    # Asks: what the agent, or an operator by hand, puts to one person.
    PROPOSAL = "proposal"
    QUESTION = "question"
    PERMISSION = "permission"
    # Things that happen in the conversation without being said.
    REMEMBER = "remember"
    RUN = "run"
    EVIDENCE = "evidence"
    HEARTBEAT = "heartbeat"
    DREAM = "dream"
    CLOSED = "closed"


class MessageStatus(models.TextChoices):
    PENDING = "pending"
    HANDLED = "handled"
    FAILED = "failed"


class Message(Leased):
    """An entry in a conversation. A pending one is also work for a worker, which another can take over."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="messages")
    kind = models.CharField(choices=MessageKind)
    author = models.CharField(max_length=100)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    username = models.CharField(blank=True, help_text="Who really posted it. Blank for the agent.")
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    reply_to = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="replies")
    commitment = models.ForeignKey(
        "Commitment", null=True, blank=True, on_delete=models.SET_NULL, related_name="messages"
    )
    memory = models.ForeignKey("Memory", null=True, blank=True, on_delete=models.CASCADE, related_name="messages")
    model = models.CharField(blank=True, help_text="The text model that wrote it.")
    # No foreign key: a run can be deleted without knowing of conversations.
    run_id = models.BigIntegerField(null=True, blank=True)
    run_status = models.CharField(blank=True, help_text="As last seen.")

    status = models.CharField(choices=MessageStatus, default=MessageStatus.HANDLED)
    notes = models.JSONField(default=dict, blank=True, help_text="In our own words, by `agents.conversations.notes`.")
    provider_said = models.TextField(
        blank=True, db_default="", default="", help_text="Why the text model failed. It can quote the request."
    )
    attempts = models.PositiveSmallIntegerField(default=0)  # Unused, but released; `interruptions` does its job.
    steps = models.JSONField(default=dict, blank=True, help_text="The results committed so far, while it is pending.")
    revision = models.PositiveIntegerField(default=0, help_text="The conversation's revision when this last changed.")

    UNFINISHED = models.Q(status=MessageStatus.PENDING)
    CALL_FAILED = "The text model did not finish writing. {error}"
    INTERRUPTED_TOO_OFTEN = "Meshsite was interrupted here, resumed {limit} times, and gave up."
    OWN_ERROR = "Meshsite met an error of its own here. The log has the details."
    # These steps quote people and memories, so a failed message does not keep them for a retry.
    QUOTING_STEPS = ("scene", "evidence", "briefing", "writing:", "tool:")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(name="message_pending", fields=["conversation", "id"], condition=models.Q(status="pending")),
            models.Index(name="message_provider_said", fields=["conversation"], condition=~models.Q(provider_said="")),
            models.Index(
                name="message_awaits_run",
                fields=["run_id"],
                condition=models.Q(kind="run") & ~models.Q(run_status__in=["finished", "deleted"]),
            ),
        ]
        constraints = [
            models.UniqueConstraint(name="one_reply", fields=["reply_to"], condition=models.Q(kind="reply")),
        ]

    def __str__(self) -> str:
        return f"Message {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("message", args=[self.pk])

    @property
    def job(self) -> Job:
        """The job that handles the conversation's pending messages. Dreams queue apart, so nobody waits behind one."""
        dreams = self.kind == MessageKind.DREAM
        lock = f"{'dreams' if dreams else 'conversation'}:{self.conversation_id}"
        return Job("conversations.handle", {"conversation_id": self.conversation_id, "dreams": dreams}, lock)

    @property
    def cause(self) -> Cause:
        if self.kind == MessageKind.DREAM:
            return Cause("dream", self.dream.pk)
        if self.kind in (MessageKind.EVIDENCE, MessageKind.HEARTBEAT) and self.commitment_id:
            return Cause("commitment", self.commitment_id)
        return Cause("message", self.pk)

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.author, self.user_id)

    def is_from(self, person: Speaker) -> bool:
        """Says whether this person wrote it. In a direct chat, the owner also answers for the names that they typed."""
        as_owner = self.conversation.is_direct and self.author == self.username
        return self.speaker.is_same(person) or (as_owner and self.speaker.shares_account(person))

    def lock_parent(self) -> None:
        self.conversation.lock()

    @contextmanager
    def changing(self) -> Iterator[None]:
        with super().changing():
            yield
        self.conversation.mark_changed(models.Q(pk=self.pk))

    def mark_waiting(self) -> None:
        if self.interruptions:
            self.notes[notes.RESUMED] = "Meshsite was interrupted here, and went on from its last step."

    def mark_failed(self, reason: str) -> None:
        self.notes[notes.FAILURE] = reason
        self.status = MessageStatus.FAILED
        self.steps = {key: result for key, result in self.steps.items() if not key.startswith(self.QUOTING_STEPS)}


class Ask(Personal):
    """A proposal, a question or a request for permission, which only `person` can settle."""

    class Outcome(models.TextChoices):
        WAITING = "waiting"
        ACCEPTED = "accepted"
        DECLINED = "declined"
        ANSWERED = "answered"
        GRANTED = "granted"
        NOT_GRANTED = "not_granted", "Not granted"
        UNJUDGED = "unjudged", "The reply could not be judged"
        WITHDRAWN = "withdrawn"

    message = models.OneToOneField(Message, primary_key=True, on_delete=models.CASCADE, related_name="ask")
    person = models.CharField(max_length=100)
    outcome = models.CharField(choices=Outcome, default=Outcome.WAITING)
    settled_by = models.ForeignKey(Message, null=True, blank=True, on_delete=models.SET_NULL, related_name="settled")

    def __str__(self) -> str:
        return f"Ask {self.pk}"


class Judgement(models.Model):
    """
    Links a verdict on the ledger to its message, and to the memory or commitment that it was about.

    It is unrelated to the thinker's Judgement. The name stays because a model's label is stored, and was released.
    """

    verdict = models.OneToOneField(Verdict, primary_key=True, on_delete=models.PROTECT, related_name="+")
    message = models.ForeignKey(Message, on_delete=models.CASCADE, related_name="judgements")
    memory = models.ForeignKey("Memory", null=True, blank=True, on_delete=models.SET_NULL, related_name="judgements")
    commitment = models.ForeignKey(
        "Commitment", null=True, blank=True, on_delete=models.SET_NULL, related_name="judgements"
    )

    class Meta:
        ordering = ["verdict_id"]

    def __str__(self) -> str:
        return f"Judgement {self.pk}"


class Commitment(Personal):
    """A task that the agent has taken on for a person, or has offered to."""

    class State(models.TextChoices):
        PROPOSED = "proposed"
        OPEN = "open"
        WAITING = "waiting"
        DONE = "done"
        DECLINED = "declined"
        DROPPED = "dropped"

    UNDER_WAY = (State.OPEN, State.WAITING)
    UNSETTLED = (State.PROPOSED, *UNDER_WAY)

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="commitments")
    text = models.TextField()
    person = models.CharField(max_length=100, help_text="Whom it is for.")
    state = models.CharField(choices=State)
    source = models.ForeignKey(Message, null=True, blank=True, on_delete=models.SET_NULL, related_name="committed")
    reaction = models.CharField(blank=True, help_text="The mark of its completion.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, blank=True)
    wake_at = models.DateTimeField(null=True, blank=True, help_text="When the heartbeat next works on it.")
    heartbeats = models.PositiveSmallIntegerField(default=0, help_text="Since a person last moved it on.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(name="commitment_due", fields=["wake_at"], condition=models.Q(state="open"))]

    def __str__(self) -> str:
        return f"Commitment {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("commitment", args=[self.pk])


class MemoryQuerySet(models.QuerySet["Memory"]):
    def usable_in(self, conversation: Conversation) -> "MemoryQuerySet":
        """Applies the privacy rule: its own memories and shared ones. All that a model sees come through here."""
        shared = models.Q(conversation__agent=conversation.agent_id) & ~models.Q(sharing=Memory.Sharing.PRIVATE)
        return self.filter(models.Q(conversation=conversation) | shared)


class Memory(Personal):
    """A fact that the agent keeps. While it is private, it is used only in the conversation that it came from."""

    class Sharing(models.TextChoices):
        PRIVATE = "private"
        SHAREABLE = "shareable"
        CONSENTED = "consented", "Shared by consent"

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="memories")
    text = models.TextField()
    person = models.CharField(max_length=100, blank=True, help_text="Whom it came from. Blank if from several.")
    sharing = models.CharField(choices=Sharing, default=Sharing.PRIVATE)
    reason = models.CharField(blank=True, help_text="Why it is private, where no verdict says.")
    source = models.ForeignKey(Message, null=True, blank=True, on_delete=models.SET_NULL, related_name="remembered")
    made_from = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="derived")
    dreamed = models.BooleanField(default=False, help_text="Whether a dream has considered it, or made it.")
    created_at = models.DateTimeField(default=timezone.now)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return f"Memory {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("memory", args=[self.pk])

    @property
    def private(self) -> bool:
        return self.sharing == self.Sharing.PRIVATE

    def descendants(self) -> list["Memory"]:
        """Returns the memories made from this one, those made from them, and so on."""
        found: set[Memory] = set()
        latest = {self}
        while latest := set(Memory.objects.filter(made_from__in=latest)) - found:
            found |= latest
        return sorted(found, key=lambda memory: memory.pk)


class Dream(models.Model):
    """One occasion on which recent `messages` and `memories` were summarised. The summary is its `memory`."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="dreams")
    message = models.OneToOneField(Message, on_delete=models.CASCADE, related_name="dream")
    messages = models.ManyToManyField(Message, related_name="considered_by")
    memories = models.ManyToManyField(Memory, related_name="considered_by")
    memory = models.OneToOneField(Memory, null=True, blank=True, on_delete=models.SET_NULL, related_name="dream")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Dream {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("dream", args=[self.pk])


class TextUsage(models.Model):
    """One call to a text model, kept apart from the decision ledger. What the provider did not report is null."""

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="text_usage", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    model = models.CharField()
    input_tokens = models.BigIntegerField(null=True, blank=True)
    output_tokens = models.BigIntegerField(null=True, blank=True)
    cost = models.DecimalField(max_digits=20, decimal_places=12, null=True, blank=True, help_text="Dollars.")

    class Meta:
        indexes = [models.Index(name="text_usage_by_agent", fields=["agent", "created_at"])]

    def __str__(self) -> str:
        return f"{self.model} at {self.created_at}"


Kind, Status = MessageKind, MessageStatus  # Their released names.
