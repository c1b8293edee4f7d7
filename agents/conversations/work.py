"""
One pending message in a worker's hands. Each step commits its result with its effect, behind the message's epoch. A
successor therefore skips the steps that were done and repeats none, and a worker that wakes late commits nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from agents.conversations import notes
from agents.conversations.errors import Superseded
from agents.conversations.models import Commitment, Judgement, Kind, Memory, Message, Status
from agents.conversations.purposes import Purpose, Ruling, consult
from agents.conversations.thread import changing
from decisions.askers import Cause
from decisions.database import in_db_thread
from decisions.errors import NoRoute
from decisions.maintenance import fail_pending_calls_of
from decisions.models import Verdict

T = TypeVar("T")
# Runs with the verdict's transaction. It returns False if what was judged has changed, so that nothing followed.
Act = Callable[[Ruling], bool | None]

MOST_RESUMPTIONS = 3
TOO_LATE = "nothing: it had changed meanwhile"


def cause_of(message: Message) -> Cause:
    if message.kind == Kind.DREAM:
        return Cause("dream", message.dream.pk)
    if message.kind in (Kind.EVIDENCE, Kind.HEARTBEAT) and message.commitment_id:
        return Cause("commitment", message.commitment_id)
    return Cause("message", message.pk)


class Work:
    def __init__(self, message: Message) -> None:
        self.message = message
        self.conversation = message.conversation
        self.agent = message.conversation.agent
        self.cause = cause_of(message)

    @classmethod
    def claim(cls, conversation_id: int, *, dreams: bool) -> "Work | None":
        """Takes the oldest pending message, from whoever had it."""
        pending = Message.objects.filter(conversation=conversation_id, status=Status.PENDING)
        pending = pending.filter(kind=Kind.DREAM) if dreams else pending.exclude(kind=Kind.DREAM)
        with changing(conversation_id, unseen=True):
            if not (message := pending.select_related("conversation__agent").first()):
                return None
            work = cls(message)
            if message.attempts:
                fail_pending_calls_of(work.cause)
                message.notes[notes.RESUMED] = "Meshsite was interrupted here, and went on from its last step."
            message.epoch += 1
            message.attempts += 1
            message.save(update_fields=["epoch", "attempts", "notes"])
        return work

    @property
    def exhausted(self) -> bool:
        return self.message.attempts > MOST_RESUMPTIONS + 1

    def note(self, name: str, sentence: str) -> None:
        """It is saved with the next commit."""
        self.message.notes[name] = sentence

    def has_done(self, key: str) -> bool:
        return key in self.message.steps

    async def step(self, key: str, effect: Callable[[], T]) -> T:
        """Runs `effect` once for this message, whatever happens to workers. Its result must be plain JSON."""

        def commit() -> None:
            # Whatever the effect posts wakes the pages by itself.
            with self._fenced(unseen=True):
                self.message.steps[key] = effect()

        if not self.has_done(key):
            await in_db_thread(commit)()
        return cast(T, self.message.steps[key])

    async def decide(
        self,
        purpose: Purpose,
        inputs: Mapping[str, Any],
        *,
        act: Act = lambda ruling: None,
        shadow: bool = False,
        memory_id: int | None = None,
        commitment_id: int | None = None,
    ) -> list[str]:
        """A step that asks for a decision. Returns the option or the items acted on: none on the cautious path."""
        key = f"{purpose.name}:{memory_id}:{commitment_id}"

        def commit(ruling: Ruling) -> None:
            with self._fenced():
                acted_on = ruling.items if purpose.itemised else [ruling.action] if ruling.action else []
                if act(ruling) is False:
                    Verdict.objects.filter(call=ruling.call_id).update(followed=TOO_LATE)
                    acted_on = []
                self._show(ruling, memory_id, commitment_id)
                self.message.steps[key] = acted_on

        if not self.has_done(key):
            await consult(purpose, self.agent.asker, inputs, cause=self.cause, shadow=shadow, act=commit)
        return cast(list[str], self.message.steps[key])

    def attach(self, commitment: Commitment) -> None:
        """Call it within a step."""
        self.message.commitment = commitment
        self.message.save(update_fields=["commitment"])

    def finish(self, failure: str = "") -> None:
        with self._fenced():
            if failure:
                self.note(notes.FAILURE, failure)
            self.message.status = Status.FAILED if failure else Status.HANDLED
            self.message.steps = {}

    def put_back(self) -> None:
        """Waiting is not an attempt."""
        with self._fenced(unseen=True):
            self.message.attempts -= 1

    def _show(self, ruling: Ruling, memory_id: int | None, commitment_id: int | None) -> None:
        if isinstance(ruling.error, NoRoute):
            cautious = f"No call was made, so the agent {ruling.purpose.cautious_path}."
            if ruling.purpose.native_only:
                self.note(notes.ROUTING, f"{ruling.purpose.title} needs a decision model. {cautious}")
            else:
                self.note(
                    notes.NO_ROUTE, f"Nothing is set up to decide, so each cautious path was taken. {ruling.error}"
                )
        memory = Memory.objects.filter(pk=memory_id or 0).first()
        commitment = Commitment.objects.filter(pk=commitment_id or 0).first()
        Judgement.objects.bulk_create(
            Judgement(verdict=verdict, message=self.message, memory=memory, commitment=commitment)
            for verdict in ruling.verdicts
        )

    @contextmanager
    def _fenced(self, *, unseen: bool = False) -> Iterator[None]:
        with changing(self.conversation.pk, unseen=unseen):
            if not Message.objects.filter(pk=self.message.pk, epoch=self.message.epoch, status=Status.PENDING).exists():
                raise Superseded
            yield
            self.message.save(update_fields=["steps", "notes", "status", "attempts"])
