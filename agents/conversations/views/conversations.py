"""Lists, starts and shows conversations, and takes what people do in one."""

from functools import partial

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.utils.html import escape
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from agents.access import Need, SignedInRequest, active_agent_for, agents_for, has_role, require_role
from agents.conversations import access, deletion, dreams, membership, stopping
from agents.conversations.access import require, require_posting, visit, visit_row
from agents.conversations.forms import ComposerForm, DetailsForm, samples_for
from agents.conversations.models import Conversation, Message, MessageKind
from agents.conversations.rendering import MOST_SHOWN, PAGE, page_context, switches_of
from agents.conversations.thread import ActionRefused
from agents.conversations.views.replies import act, list_page, offers_inspection
from agents.finders.models import Finder
from decisions.routing import builtin_status

DEFAULT_AGENT = "assistant"
DEMO = "demo"


def conversation_list(request: SignedInRequest) -> HttpResponse:
    opening = Message.objects.filter(conversation=OuterRef("pk"), kind=MessageKind.SAID).values("text")[:1]
    own = _by_activity(access.own_conversations(request.user)).annotate(opening=Subquery(opening))
    agents = agents_for(request.user, Need.TALK).filter(archived=False)
    default_first = sorted(agents, key=lambda agent: agent.slug != DEFAULT_AGENT)
    return list_page(request, "list", own, agents=default_first, may_demo=has_role(request.user, Need.OPERATE))


def others_list(request: SignedInRequest) -> HttpResponse:
    """Lists the conversations that the person may inspect, without their titles or words."""
    require_role(request.user)
    return list_page(request, "others", _by_activity(access.others_conversations(request.user)))


def _by_activity(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    return (
        conversations.select_related("agent")
        .prefetch_related("members")
        .annotate(size=Count("messages"), latest=Coalesce(Max("messages__created_at"), "created_at"))
        .order_by("-latest")
    )


@require_POST
def start(request: SignedInRequest) -> HttpResponse:
    kind = request.POST.get("kind", "")
    demo = kind == DEMO
    agent = active_agent_for(request.user, request.POST.get("agent", ""), Need.OPERATE if demo else Need.TALK)
    if not demo and kind not in Conversation.Kind.values:
        return HttpResponseBadRequest("A conversation is a direct chat or a room.")
    return redirect(membership.start(agent, Conversation.Kind.ROOM if demo else kind, user=request.user, demo=demo))


@offers_inspection
def conversation_page(request: SignedInRequest, id: int) -> HttpResponse:
    """Shows the latest messages, live. With `until`, it shows the page of messages that ends there, not live."""
    conversation, viewer = visit(request.user, id)
    agent, until = conversation.agent, request.GET.get("until", "")
    shown = conversation.messages.all()
    if past := until.isdecimal() and len(until) < 19:
        shown = shown.filter(pk__lte=int(until))
    ids = list(shown.order_by("-id").values_list("pk", flat=True)[: PAGE + 1])
    earlier = ids[PAGE] if len(ids) > PAGE else 0
    context = {
        "conversation": conversation,
        "agent": agent,
        "viewer": viewer,
        **page_context(conversation, shown.filter(pk__gt=earlier)),
        "most_shown": MOST_SHOWN,
        "past": past,
        "earlier": earlier,
        "samples": samples_for(conversation),
        "finders": Finder.objects.all(),
        "switched_off": [name for name, mode in switches_of(agent).items() if mode == "off"],
        "model": builtin_status(),
    }
    return render(request, "conversations/conversation.html", context)


@require_POST
def inspect(request: SignedInRequest, id: int) -> HttpResponse:
    conversation, wanted = access.begin_inspection(request.user, id), request.POST.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return redirect(wanted if is_ours else conversation)


def details(request: SignedInRequest, id: int) -> HttpResponse:
    """Renames a conversation, and changes who is in a room."""
    with visit(request.user, id)[0].locked():
        conversation, viewer = visit(request.user, id)
        require(viewer.takes_part, "Only the people in this conversation can do this.")
        form = DetailsForm(request.POST or None, conversation)
        if form.is_valid():
            try:
                return _save_details(request, conversation, form)
            except ActionRefused as refusal:
                form.add_error(None, str(refusal))
    context = {"conversation": conversation, "form": form, "may_delete": access.may_delete(viewer, conversation)}
    return render(request, "conversations/details.html", context)


@transaction.atomic
def _save_details(request: SignedInRequest, conversation: Conversation, form: DetailsForm) -> HttpResponse:
    if not conversation.is_direct:
        membership.set_members(conversation, form.ticked(), user=request.user)
    membership.rename(conversation, form.cleaned_data["title"])
    if access.is_in(request.user, conversation):
        return redirect(conversation)
    messages.success(request, "You have left the room.")
    return redirect("conversations")


@offers_inspection
def message_link(request: SignedInRequest, id: int) -> HttpResponse:
    """Redirects to the page of its conversation on which the message appears."""
    message, _ = visit_row(request.user, Message, id)
    later = message.conversation.messages.filter(pk__gt=message.pk).values_list("pk", flat=True)[:PAGE]
    query = f"?until={list(later)[PAGE // 2]}" if len(later) == PAGE else ""
    return redirect(f"{message.conversation.get_absolute_url()}{query}#m{message.pk}")


@require_POST
def compose(request: SignedInRequest, id: int) -> HttpResponse:
    """Answers with what is wrong, or with nothing: the socket brings the message itself."""
    conversation, viewer = visit(request.user, id)
    require_posting(viewer)
    try:
        ComposerForm(request.POST).carry_out(conversation, request.user, viewer)
    except ActionRefused as refusal:
        return HttpResponse(escape(refusal))
    return trigger_client_event(HttpResponse(), "posted")


@require_POST
def stop(request: SignedInRequest, id: int) -> HttpResponse:
    message, viewer = visit_row(request.user, Message, id)
    require(viewer.may_change(message.user_id), "Only its sender or an operator in the room can stop this.")
    return act(request, partial(stopping.stop, message), then=message.get_absolute_url())


@require_POST
def retry(request: SignedInRequest, id: int) -> HttpResponse:
    message, viewer = visit_row(request.user, Message, id)
    require_posting(viewer)
    require(viewer.may_change(message.user_id), "Only its sender or an operator in the room can retry this.")
    return act(request, partial(stopping.retry, message), then=message.get_absolute_url())


@require_POST
def dream_now(request: SignedInRequest, id: int) -> HttpResponse:
    conversation, viewer = visit(request.user, id)
    require_posting(viewer)
    require(viewer.operates, "Only an operator of this agent can do this.")
    return act(request, partial(dreams.start, conversation, user=request.user), then=conversation.get_absolute_url())


@require_POST
def delete(request: SignedInRequest, id: int) -> HttpResponse:
    conversation, viewer = visit(request.user, id)
    require(access.may_delete(viewer, conversation), "Only its owner, or an operator who is in it, can delete this.")
    deletion.delete_conversation(conversation, user=request.user)
    messages.success(request, "The conversation was deleted, with its memories, commitments and dreams.")
    return redirect("conversations")
