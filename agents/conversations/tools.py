"""The tools that a text model can use. A tool's docstring and fields are what the model is told about it."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from agents.access import Need, people_who_may
from agents.conversations import commitments, memories, runs, thread
from agents.conversations.models import Commitment, Conversation, Message
from agents.conversations.speakers import Speaker
from agents.conversations.thread import ActionRefused
from agents.models import Agent

MEMORY, COMMITMENTS, FINDER = "memory", "commitments", "finder"
MOST_COMMITMENTS = 30
MINUTES_IN_TEN_YEARS = 10 * 366 * 24 * 60

# The bounds are checked but not published, since Anthropic refuses a schema that holds so large a number.
Id = Annotated[int, Field(gt=0, lt=2**63), WithJsonSchema({"type": "integer"})]
Words = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
ToolResult = dict[str, Any]


@dataclass
class ToolContext:
    """The message being answered, the person it is for, and the memories that tools have shown the model so far."""

    message: Message
    person: Speaker
    memories_seen: list[int] = field(default_factory=list)

    @property
    def conversation(self) -> Conversation:
        return self.message.conversation

    def commitment(self, commitment_id: int | None) -> Commitment | None:
        """Returns the commitment named, or else the one under way that the message is about."""
        ours = self.conversation.commitments.all()
        if commitment_id is None:
            return ours.filter(messages=self.message, state__in=Commitment.UNDER_WAY).first()
        if named := ours.filter(pk=commitment_id).first():
            return named
        raise ActionRefused("This conversation has no such commitment.")


class ReplyTool(BaseModel):
    """The base of every tool. Its `kit` is the group of tools with which it is offered or withheld."""

    model_config = ConfigDict(str_strip_whitespace=True)
    name: ClassVar[str]
    kit: ClassVar[str]

    @classmethod
    def offer(cls) -> dict[str, Any]:
        """Returns the tool's description in the form that a chat API takes."""
        schema = cls.model_json_schema()
        for parameter in schema["properties"].values():
            # Servers that compile a schema into a grammar reject many patterns. It is checked here all the same.
            parameter.pop("pattern", None)
        function = {"name": cls.name, "description": schema.pop("description"), "parameters": schema}
        return {"type": "function", "function": function}

    def use(self, context: ToolContext) -> ToolResult:
        raise NotImplementedError


class SearchMemory(ReplyTool):
    """Search the memories that may be used in this conversation. An empty query gives the newest."""

    name, kit = "search_memory", MEMORY
    query: str = ""

    def use(self, context: ToolContext) -> ToolResult:
        found = memories.search(context.conversation, self.query)
        return {"memories": [{"id": m.pk, "text": m.text, "from": m.person, "private": m.private} for m in found]}


class Remember(ReplyTool):
    """Keep one fact that the person has just given you, as a sentence that stands alone."""

    name, kit = "remember", MEMORY
    text: Words = Field(max_length=thread.MAX_MEMORY)

    def use(self, context: ToolContext) -> ToolResult:
        memory = memories.keep(
            context.conversation,
            self.text,
            person=context.person,
            source=context.message,
            drawn_on=context.memories_seen,
        )
        return {"remembered": memory.pk}


class AskToShare(ReplyTool):
    """Ask the person whom a private memory came from whether it may be used in other conversations."""

    name, kit = "ask_to_share", MEMORY
    memory_id: Id

    def use(self, context: ToolContext) -> ToolResult:
        if not (memory := context.conversation.memories.filter(pk=self.memory_id).first()):
            raise ActionRefused("This conversation has no such memory.")
        memories.ask_to_share(memory, reply_to=context.message)
        return {"asked": memory.person, "note": "They have been shown the request. Do not repeat it."}


class ListCommitments(ReplyTool):
    """List this conversation's commitments, newest first."""

    name, kit = "list_commitments", COMMITMENTS

    def use(self, context: ToolContext) -> ToolResult:
        newest = context.conversation.commitments.order_by("-id")[:MOST_COMMITMENTS]
        return {"commitments": list(map(commitments.describe, newest))}


class ProposeCommitment(ReplyTool):
    """Offer to take on a task. It opens only if the person accepts."""

    name, kit = "propose_commitment", COMMITMENTS
    task: Words = Field(max_length=thread.MAX_COMMITMENT)
    due_in_minutes: int | None = Field(default=None, ge=0, le=MINUTES_IN_TEN_YEARS)

    def use(self, context: ToolContext) -> ToolResult:
        if captured := context.message.committed.first():
            raise ActionRefused(f"This message is commitment {captured.pk} already.")
        due_at = None if self.due_in_minutes is None else timezone.now() + timedelta(minutes=self.due_in_minutes)
        commitment = commitments.propose(
            context.conversation, self.task, person=context.person, due_at=due_at, reply_to=context.message
        )
        return {"proposed": commitment.pk, "note": "They have been shown the proposal. Do not repeat it."}


class AskPerson(ReplyTool):
    """Ask the person something that an open commitment needs. It waits until they answer."""

    name, kit = "ask_person", COMMITMENTS
    question: Words = Field(max_length=thread.MAX_QUESTION)
    commitment_id: Id | None = Field(default=None, description="By default, the one that the message is about.")

    def use(self, context: ToolContext) -> ToolResult:
        if not (commitment := context.commitment(self.commitment_id)):
            raise ActionRefused("Name an open commitment, or simply ask in your reply.")
        commitments.ask(commitment, self.question, person=commitment.speaker, reply_to=context.message)
        return {"asked": commitment.person, "note": "They have been shown the question. Do not repeat it."}


class CloseCommitment(ReplyTool):
    """Drop a commitment, or mark it done. Use it only when the last message itself asks for that, or says so."""

    name, kit = "close_commitment", COMMITMENTS
    outcome: Literal["dropped", "done"]
    commitment_id: Id | None = Field(default=None, description="By default, the one that the message is about.")

    def use(self, context: ToolContext) -> ToolResult:
        if not (commitment := context.commitment(self.commitment_id)):
            raise ActionRefused("Name the commitment. list_commitments gives their numbers.")
        commitments.close_as_said(commitment, context.message, done=self.outcome == "done")
        return {"closed": commitment.pk, "state": commitment.state}


class RunFinder(ReplyTool):
    """Start a finder on a folder of documents. Its findings are posted here later, as evidence for the commitment."""

    name, kit = "run_finder", FINDER
    finder: Words = Field(description="The finder's slug.")
    folder: str = Field(
        default="", pattern=r"^[^\x00]*$", description="A path on the server. Empty for the demo folder."
    )
    commitment_id: Id | None = Field(default=None, description="By default, the one that the message is about.")

    def use(self, context: ToolContext) -> ToolResult:
        started = runs.start(
            context.conversation,
            self.finder,
            path=self.folder,
            commitment=context.commitment(self.commitment_id) if context.conversation.agent.commitments else None,
            started_by=context.message.user,
            reply_to=context.message,
        )
        return {"run": started.run_id, "status": started.run_status}


TOOLS: tuple[type[ReplyTool], ...] = (
    SearchMemory,
    Remember,
    AskToShare,
    ListCommitments,
    ProposeCommitment,
    AskPerson,
    CloseCommitment,
    RunFinder,
)


def permitted_kits(agent: Agent, person: Speaker) -> list[str]:
    """Returns the kits that may be used for this person. Only an operator may start a run, even through the agent."""
    if not agent.provider_tools:
        return []
    operates = people_who_may(agent, Need.OPERATE).filter(pk=person.account_id or 0).exists()
    permitted = {MEMORY: True, COMMITMENTS: agent.commitments, FINDER: operates}
    return [kit for kit, allowed in permitted.items() if allowed]
