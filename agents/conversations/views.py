"""The pages of conversations, of the memories, commitments and dreams that agents keep, and of thresholds."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.utils.html import escape
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from agents.access import (
    Need,
    SignedInRequest,
    active_agent_for,
    agents_for,
    is_administrator,
    may,
    require_administrator,
    require_role,
)
from agents.conversations import commitments, deletion, dreams, memories
from agents.conversations.access import active_conversation_for, conversation_for, may_post, row_for, visible
from agents.conversations.cards import explain_commitment, explain_memory
from agents.conversations.forms import CommitmentForm, ComposerForm, MemoryForm, samples_for
from agents.conversations.models import Commitment, Conversation, Dream, Memory, Message, MessageKind
from agents.conversations.purposes import PURPOSES, set_threshold, threshold_of
from agents.conversations.purposes.measured import BUILTIN_NOTES
from agents.conversations.rendering import MOST_SHOWN, PAGE, decisions_of, page_context, switches_of
from agents.conversations.thread import ActionRefused
from agents.finders.models import Finder
from agents.models import Event
from decisions.models import DecisionSettings
from decisions.routing import builtin_status

DEFAULT_AGENT = "assistant"
ROWS_A_PAGE = 50


def conversation_list(request: SignedInRequest) -> HttpResponse:
    opening = Message.objects.filter(conversation=OuterRef("pk"), kind=MessageKind.SAID).values("text")[:1]
    conversations = (
        Conversation.objects.filter(agent__in=agents_for(request.user))
        .select_related("agent")
        .annotate(size=Count("messages"), latest=Coalesce(Max("messages__created_at"), "created_at"))
        .annotate(opening=Subquery(opening))
        .order_by("-latest")
    )
    agents = agents_for(request.user, Need.OPERATE).filter(archived=False)
    context = {
        "page": Paginator(conversations, ROWS_A_PAGE).get_page(request.GET.get("page")),
        "agents": sorted(agents, key=lambda agent: agent.slug != DEFAULT_AGENT),
    }
    return render(request, "conversations/list.html", context)


@require_POST
def start(request: SignedInRequest) -> HttpResponse:
    agent = active_agent_for(request.user, request.POST.get("agent", ""))
    if (kind := request.POST.get("kind", "")) not in Conversation.Kind.values:
        return HttpResponseBadRequest("A conversation is a direct chat or a room.")
    return redirect(agent.conversations.create(kind=kind))


def conversation_page(request: SignedInRequest, id: int) -> HttpResponse:
    """Shows the latest messages, live. With `until`, it shows the page of messages that ends there, not live."""
    conversation = conversation_for(request.user, id)
    agent, until = conversation.agent, request.GET.get("until", "")
    shown = conversation.messages.all()
    if past := until.isdecimal() and len(until) < 19:
        shown = shown.filter(pk__lte=int(until))
    ids = list(shown.order_by("-id").values_list("pk", flat=True)[: PAGE + 1])
    earlier = ids[PAGE] if len(ids) > PAGE else 0
    spoken = (
        conversation.messages.filter(kind=MessageKind.SAID).values("author").annotate(last=Max("id")).order_by("-last")
    )
    context = {
        "conversation": conversation,
        "agent": agent,
        **page_context(conversation, shown.filter(pk__gt=earlier)),
        "most_shown": MOST_SHOWN,
        "may_post": may_post(request.user, conversation),
        "past": past,
        "earlier": earlier,
        "may_operate": may(request.user, agent, Need.OPERATE),
        "speakers": [row["author"] for row in spoken[:20]],
        "samples": samples_for(conversation),
        "finders": Finder.objects.all(),
        "switched_off": [name for name, mode in switches_of(agent).items() if mode == "off"],
        "model": builtin_status(),
    }
    return render(request, "conversations/conversation.html", context)


def message_link(request: SignedInRequest, id: int) -> HttpResponse:
    """Redirects to the page of its conversation on which the message appears."""
    message = row_for(request.user, Message, id)
    later = message.conversation.messages.filter(pk__gt=message.pk).values_list("pk", flat=True)[:PAGE]
    query = f"?until={list(later)[PAGE // 2]}" if len(later) == PAGE else ""
    return redirect(f"{message.conversation.get_absolute_url()}{query}#m{message.pk}")


@require_POST
def compose(request: SignedInRequest, id: int) -> HttpResponse:
    """Answers with what is wrong, or with nothing: the socket brings the message itself."""
    try:
        ComposerForm(request.POST).carry_out(active_conversation_for(request.user, id), request.user)
    except ActionRefused as refusal:
        return HttpResponse(escape(refusal))
    return trigger_client_event(HttpResponse(), "posted")


@require_POST
def dream_now(request: SignedInRequest, id: int) -> HttpResponse:
    try:
        dreams.start(active_conversation_for(request.user, id), user=request.user)
    except ActionRefused as refusal:
        return HttpResponse(escape(refusal))
    return HttpResponse()


@require_POST
def delete(request: SignedInRequest, id: int) -> HttpResponse:
    deletion.delete_conversation(conversation_for(request.user, id, Need.OPERATE), user=request.user)
    messages.success(request, "The conversation was deleted, with its memories, commitments and dreams.")
    return redirect("conversations")


def memory_list(request: SignedInRequest) -> HttpResponse:
    return _list_page(request, "memories", visible(request.user, Memory))


def commitment_list(request: SignedInRequest) -> HttpResponse:
    return _list_page(request, "commitments", visible(request.user, Commitment))


def dream_list(request: SignedInRequest) -> HttpResponse:
    return _list_page(request, "dreams", visible(request.user, Dream).select_related("memory", "message"))


def memory_page(request: SignedInRequest, id: int) -> HttpResponse:
    memory = row_for(request.user, Memory, id, _need(request))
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
    return _record_page(request, "memory", memory, form=form, why=explain_memory(memory))


def commitment_page(request: SignedInRequest, id: int) -> HttpResponse:
    commitment = row_for(request.user, Commitment, id, _need(request))
    form = CommitmentForm(request.POST or None, initial={"text": commitment.text, "due_at": commitment.due_at})
    if "delete" in request.POST:
        deletion.delete_commitment(commitment, user=request.user)
        return _deleted(request, "commitments")
    if form.is_valid():
        commitments.correct(commitment, **form.cleaned_data, reopened="reopen" in request.POST, user=request.user)
        return _corrected(request, commitment)
    history = commitment.messages.exclude(kind=MessageKind.HEARTBEAT)
    return _record_page(
        request, "commitment", commitment, form=form, why=explain_commitment(commitment), history=history
    )


def dream_page(request: SignedInRequest, id: int) -> HttpResponse:
    dream = row_for(request.user, Dream, id, _need(request))
    form = MemoryForm(request.POST or None, initial={"text": dream.memory.text if dream.memory else ""})
    if "delete" in request.POST:
        deletion.delete_dream(dream, user=request.user)
        return _deleted(request, "dreams")
    if dream.memory and form.is_valid():
        memories.correct(dream.memory, form.cleaned_data["text"], user=request.user)
        return _corrected(request, dream)
    return _record_page(request, "dream", dream, form=form, decisions=decisions_of(dream.message, {}))


@require_POST
def ask_to_share(request: SignedInRequest, id: int) -> HttpResponse:
    memory = row_for(request.user, Memory, id)
    active_conversation_for(request.user, memory.conversation_id)
    try:
        memories.ask_to_share(memory, user=request.user)
    except ActionRefused as refusal:
        return HttpResponse(escape(refusal))
    return HttpResponse()


def _need(request: SignedInRequest) -> Need:
    return Need.OPERATE if request.method == "POST" else Need.READ


def _list_page(request: SignedInRequest, name: str, rows: QuerySet[Any]) -> HttpResponse:
    page = Paginator(rows.order_by("-id"), ROWS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, f"conversations/{name}.html", {"page": page})


def _record_page(request: SignedInRequest, name: str, row: Memory | Commitment | Dream, **context: Any) -> HttpResponse:
    context |= {name: row, "record": row, "may_operate": may(request.user, row.conversation.agent, Need.OPERATE)}
    return render(request, f"conversations/{name}.html", context)


def _corrected(request: SignedInRequest, row: Memory | Commitment | Dream) -> HttpResponse:
    name = type(row).__name__.lower()
    Event.log(request.user, f"corrected a {name}", f"{name} {row.pk}", agent=row.conversation.agent)
    messages.success(request, "Saved.")
    return redirect(row)


def _deleted(request: SignedInRequest, list_name: str) -> HttpResponse:
    messages.success(request, "Deleted, with the bodies of the calls that quoted it.")
    return redirect(list_name)


def thresholds_page(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    if request.method == "POST":
        require_administrator(request.user)
    may_edit = is_administrator(request.user)
    form = forms.Form(request.POST or None, initial={name: threshold_of(name) for name in PURPOSES})
    for name, purpose in PURPOSES.items():
        form.fields[name] = forms.FloatField(label=purpose.title, min_value=0, max_value=1, disabled=not may_edit)
    if form.is_valid():
        with transaction.atomic():
            for name in form.changed_data:
                set_threshold(request.user, name, form.cleaned_data[name])
        messages.success(request, "Saved. Earlier verdicts keep the thresholds that they were made with.")
        return redirect("thresholds")
    context = {
        "rows": [(purpose, form[name], BUILTIN_NOTES.get(name)) for name, purpose in PURPOSES.items()],
        "may_edit": may_edit,
        "uses_builtin": DecisionSettings.load().uses_builtin,
    }
    return render(request, "settings/thresholds.html", context)
