"""The pages of the memories, commitments and dreams that an agent keeps. Each follows its conversation."""

from functools import partial
from typing import Any, TypeVar

from django.contrib import messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from agents.access import Need, SignedInRequest, agent_for, may
from agents.conversations import commitments, deletion, memories
from agents.conversations.access import (
    Viewer,
    own_conversations,
    require,
    require_posting,
    shared_memories,
    visit,
    visit_row,
)
from agents.conversations.cards import explain_commitment, explain_memory
from agents.conversations.forms import CommitmentForm, MemoryForm
from agents.conversations.models import Commitment, Dream, Memory, MessageKind
from agents.conversations.rendering import decisions_of
from agents.conversations.speakers import Speaker
from agents.conversations.views.replies import act, list_page, offers_inspection
from agents.models import Event

Record = TypeVar("Record", Memory, Commitment, Dream)

NOT_THEIRS = "Only the person whose it is, or an operator in the conversation, can change this."


@offers_inspection
def memory_list(request: SignedInRequest) -> HttpResponse:
    return _list(request, "memories", Memory.objects.all(), also=Q(pk__in=shared_memories(request.user)))


@offers_inspection
def commitment_list(request: SignedInRequest) -> HttpResponse:
    return _list(request, "commitments", Commitment.objects.all(), also=Q())


@offers_inspection
def dream_list(request: SignedInRequest) -> HttpResponse:
    return _list(request, "dreams", Dream.objects.select_related("memory", "message"), also=Q())


def _list(request: SignedInRequest, name: str, rows: QuerySet[Any], *, also: Q) -> HttpResponse:
    """Lists the records of the person's own conversations and any `also`, or those of one `?conversation=`."""
    own = own_conversations(request.user)
    rows = rows.select_related("conversation__agent").order_by("-id")
    if (wanted := request.GET.get("conversation", "")).isdecimal() and len(wanted) < 19:
        only, _ = visit(request.user, int(wanted))
        return list_page(request, name, rows.filter(conversation=only), only=only, readable={only.pk})
    readable = set(own.values_list("pk", flat=True))
    return list_page(request, name, rows.filter(Q(conversation__in=own) | also), readable=readable)


@offers_inspection
@transaction.atomic
def memory_page(request: SignedInRequest, id: int) -> HttpResponse:
    if shared := shared_memories(request.user).exclude(conversation__members=request.user).filter(pk=id).first():
        return _shared_memory_page(request, shared)
    memory, viewer = _open(request, Memory, id)
    form = MemoryForm(request.POST or None, initial={"text": memory.text})
    if "delete" in request.POST:
        deletion.delete_memory(memory, user=request.user)
        return _deleted(request, "memories")
    if "private" in request.POST:
        memories.make_private(memory)
        return _corrected(request, memory)
    if form.is_valid():
        memories.correct(memory, form.cleaned_data["text"], user=request.user)
        return _corrected(request, memory)
    return _page(request, "memory", memory, viewer, form=form, why=explain_memory(memory), derived=memory.descendants())


def _shared_memory_page(request: SignedInRequest, memory: Memory) -> HttpResponse:
    """Shows a shared memory, and nothing else of its conversation. An operator can stop the agent from repeating it."""
    agent = memory.conversation.agent
    if request.method != "POST":
        context = {"memory": memory, "may_withdraw": may(request.user, agent, Need.OPERATE)}
        return render(request, "conversations/shared_memory.html", context)
    agent_for(request.user, agent.slug, Need.OPERATE)
    require("private" in request.POST, NOT_THEIRS)
    memories.make_private(memory)
    _corrected(request, memory)
    return redirect("memories")


@offers_inspection
@transaction.atomic
def commitment_page(request: SignedInRequest, id: int) -> HttpResponse:
    commitment, viewer = _open(request, Commitment, id)
    # The field shows minutes, so the seconds must not count as a change.
    due_at = commitment.due_at and commitment.due_at.replace(second=0, microsecond=0)
    form = CommitmentForm(request.POST or None, initial={"text": commitment.text, "due_at": due_at})
    if "delete" in request.POST:
        deletion.delete_commitment(commitment, user=request.user)
        return _deleted(request, "commitments")
    if form.is_valid():
        commitments.correct(commitment, **form.cleaned_data, reopened="reopen" in request.POST, user=request.user)
        return _corrected(request, commitment)
    history, why = commitment.messages.exclude(kind=MessageKind.HEARTBEAT), explain_commitment(commitment)
    return _page(request, "commitment", commitment, viewer, form=form, why=why, history=history)


@offers_inspection
@transaction.atomic
def dream_page(request: SignedInRequest, id: int) -> HttpResponse:
    dream, viewer = _open(request, Dream, id)
    form = MemoryForm(request.POST or None, initial={"text": dream.memory.text if dream.memory else ""})
    if "delete" in request.POST:
        deletion.delete_dream(dream, user=request.user)
        return _deleted(request, "dreams")
    if dream.memory and form.is_valid():
        memories.correct(dream.memory, form.cleaned_data["text"], user=request.user)
        return _corrected(request, dream)
    return _page(request, "dream", dream, viewer, form=form, decisions=decisions_of(dream.message, {}))


@require_POST
def ask_to_share(request: SignedInRequest, id: int) -> HttpResponse:
    memory, viewer = visit_row(request.user, Memory, id)
    require_posting(viewer)
    ask = partial(memories.ask_to_share, memory, user=request.user)
    return act(request, ask, then=memory.conversation.get_absolute_url())


@require_POST
def close_commitment(request: SignedInRequest, id: int) -> HttpResponse:
    commitment, viewer = visit_row(request.user, Commitment, id)
    require(viewer.may_change(commitment.account_id), NOT_THEIRS)
    if (state := request.POST.get("state")) not in (Commitment.State.DONE, Commitment.State.DROPPED):
        return HttpResponseBadRequest("A commitment is closed as done or as dropped.")
    who = {"author": Speaker.of(request.user).name, "user": request.user}
    close = partial(commitments.close, commitment, done=state == Commitment.State.DONE, **who)
    return act(request, close, then=commitment.get_absolute_url())


def _open(request: SignedInRequest, model: type[Record], record_id: int) -> tuple[Record, Viewer]:
    """Returns a record to show or, for a POST, to change: then it is read under its conversation's lock."""
    record, viewer = visit_row(request.user, model, record_id)
    if request.method != "POST":
        return record, viewer
    require(viewer.may_change(_account_of(record)), NOT_THEIRS)
    record.conversation.lock()
    return get_object_or_404(model, pk=record_id), viewer


def _account_of(record: Memory | Commitment | Dream) -> int | None:
    personal = record.memory if isinstance(record, Dream) else record
    return personal.account_id if personal else None


def _page(
    request: SignedInRequest, name: str, record: Memory | Commitment | Dream, viewer: Viewer, **context: Any
) -> HttpResponse:
    context |= {name: record, "record": record, "viewer": viewer, "may_change": viewer.may_change(_account_of(record))}
    context |= {"conversation": record.conversation, "may_inspect": viewer.reads_agent}
    return render(request, f"conversations/{name}.html", context)


def _corrected(request: SignedInRequest, record: Memory | Commitment | Dream) -> HttpResponse:
    name = type(record).__name__.lower()
    Event.log(request.user, f"corrected a {name}", f"{name} {record.pk}", agent=record.conversation.agent)
    messages.success(request, "Saved.")
    return redirect(record)


def _deleted(request: SignedInRequest, list_name: str) -> HttpResponse:
    messages.success(request, "Deleted, with what was made from it and the bodies of the calls that quoted it.")
    return redirect(list_name)
