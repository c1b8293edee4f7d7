"""
Carries out a pending message in steps that each happen once.

A step saves its result in the same transaction as its effect, so a worker that takes the message over skips the steps
that were done.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from django.db.models import Q

from agents.background.lease import Lease
from agents.conversations import notes
from agents.conversations.advice import advice_for
from agents.conversations.models import Commitment, Judgement, Memory, Message, MessageStatus
from agents.conversations.purposes import Purpose, PurposeResult, consult
from decisions.database import in_db_thread
from decisions.errors import CallFailed, NoRoute
from decisions.models import Verdict

T = TypeVar("T")
# Acts on a decision, in its verdicts' transaction. Returns False if it could not, because what was judged has changed.
Act = Callable[[PurposeResult], bool | None]

TOO_LATE = "nothing: it had changed meanwhile"


class Work:
    """The pending message that a worker holds, with its saved steps. Creating one reads the database."""

    def __init__(self, lease: Lease[Message]) -> None:
        self._lease = lease
        with lease.locked() as self.message:
            self.conversation = self.message.conversation
            self.agent = self.conversation.agent
            self.cause = self.message.cause

    def note(self, name: str, sentence: str) -> None:
        """Adds a sentence for the page to show under the message. It is saved with the next step."""
        self.message.notes[name] = sentence

    def has_done(self, key: str) -> bool:
        return key in self.message.steps

    async def step(self, key: str, effect: Callable[[], T]) -> T:
        """Runs `effect` once for this message, whatever happens to workers. Its result must be plain JSON."""

        def commit() -> None:
            with self._committing():
                self.message.steps[key] = effect()

        if not self.has_done(key):
            await in_db_thread(commit)()
        return cast(T, self.message.steps[key])

    async def decide(
        self,
        purpose: Purpose,
        inputs: Mapping[str, Any],
        *,
        act: Act = lambda result: None,
        shadow: bool = False,
        memory_id: int | None = None,
        commitment_id: int | None = None,
    ) -> list[str]:
        """Asks for a decision, as a step. Returns the option or the items acted on: none on the cautious path."""
        key = f"{purpose.name}:{memory_id}:{commitment_id}"

        def commit(result: PurposeResult) -> None:
            with self._committing():
                acted_on = result.items if purpose.itemised else [result.action] if result.action else []
                if act(result) is False:
                    Verdict.objects.filter(call=result.call_id).update(followed=TOO_LATE)
                    acted_on = []
                self._attach_verdicts(result, memory_id, commitment_id)
                self.message.steps[key] = acted_on

        if not self.has_done(key):
            await consult(purpose, self.agent.asker, inputs, cause=self.cause, shadow=shadow, act=commit)
        return cast(list[str], self.message.steps[key])

    def attach(self, commitment: Commitment) -> None:
        """Records that the message is about this commitment. Call it within a step."""
        self.message.commitment = commitment
        self.message.save(update_fields=["commitment"])

    def finish(self) -> None:
        with self._lease.commit() as message:
            message.status, message.notes, message.steps = MessageStatus.HANDLED, self.message.notes, {}

    def fail(self, failure: CallFailed) -> None:
        """Ends the work because the text model failed, with what the provider said and what to change."""
        with self._lease.commit() as message:
            message.mark_failed(message.CALL_FAILED.format(error=failure))
            message.provider_said = failure.explanation
            if advice := advice_for(failure):
                message.notes[notes.ADVICE] = advice

    def _attach_verdicts(self, result: PurposeResult, memory_id: int | None, commitment_id: int | None) -> None:
        """Puts the verdicts on the message's page, or a note if nothing was set up to decide."""
        if isinstance(result.error, NoRoute):
            cautious = f"No call was made, so the agent {result.purpose.cautious_path}."
            if result.purpose.native_only:
                self.note(notes.ROUTING, f"{result.purpose.title} needs a decision model. {cautious}")
            else:
                self.note(
                    notes.NO_ROUTE, f"Nothing is set up to decide, so each cautious path was taken. {result.error}"
                )
        memory = Memory.objects.filter(pk=memory_id or 0).first()
        commitment = Commitment.objects.filter(pk=commitment_id or 0).first()
        Judgement.objects.bulk_create(
            Judgement(verdict=verdict, message=self.message, memory=memory, commitment=commitment)
            for verdict in result.verdicts
        )
        about = Q(commitment=commitment_id or 0) | Q(memory=memory_id or 0) | Q(remembered=memory_id or 0)
        self.conversation.mark_changed(Q(pk=self.message.pk) | about)

    @contextmanager
    def _committing(self) -> Iterator[None]:
        """Opens a transaction that also saves the steps and notes. Raises Superseded if the lease is lost."""
        with self._lease.locked():
            yield
            self.message.save(update_fields=["steps", "notes"])
