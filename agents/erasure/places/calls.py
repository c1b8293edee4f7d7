"""The bodies of calls on the ledger. The calls themselves stay, and only `decisions.maintenance` changes them."""

from collections.abc import Sequence

from django.urls import reverse

from agents.conversations.models import Commitment, Conversation, Dream, Message
from agents.erasure.places.base import Location, Place, Source, counted
from agents.erasure.places.decisions import within_decision
from agents.erasure.redacting import Eraser
from agents.named.models import Example, Version
from agents.review.models import Copy
from decisions.maintenance import remove_bodies
from decisions.models import Call, CallBody

IN_A_CONVERSATION = {"message": Message, "dream": Dream, "commitment": Commitment}


class Calls(Place):
    name = "call"
    title = "Calls’ bodies"
    effect = "The request, the response and the reference go. The call stays on the ledger, with its verdicts."
    sources = (Source(CallBody, ("reference", "request", "response"), at_once=50),)

    def locate(self, keys: Sequence[str]) -> dict[str, Location]:
        calls = Call.objects.filter(pk__in=keys, body__isnull=False).select_related("agent").defer("answers")
        conversations = _conversations_of(list(calls))
        versions = Version.objects.filter(pk__in={call.version_id or 0 for call in calls})
        decisions = dict(versions.values_list("pk", "decision"))
        found = {}
        for call in calls:
            if conversation := conversations.get((call.cause_kind, call.cause_id or 0)):
                within = conversation.plain_name
            elif decision := decisions.get(call.version_id or 0):
                within = within_decision(decision)
            else:
                within = f"Run {call.cause_id}" if call.cause_kind == "run" else ""
            label, url = f"{call} ({call.purpose})", reverse("admin:decisions_call_change", args=[call.pk])
            chat = conversation.pk if conversation else None
            found[str(call.pk)] = Location(label, url, within, call.agent, call.created_at, chat)
        return found

    def goes_with(self, key: str) -> list[str]:
        examples, copies = Example.objects.filter(calls=int(key)), Copy.objects.filter(original=int(key))
        return [
            *(f"{some} taken from it" for some in counted(examples.count(), "example")),
            *(f"{some} in replays or the playground" for some in counted(copies.count(), "cop", "y,ies")),
        ]

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        # `agents.erasure.erasing` marks every call that loses its text as erased, these among them.
        remove_bodies(Call.objects.filter(pk__in=keys))


def _conversations_of(calls: Sequence[Call]) -> dict[tuple[str, int], Conversation]:
    """Returns the conversation of each of the calls' causes that has one."""
    ids: dict[tuple[str, int], int] = {}
    for kind, model in IN_A_CONVERSATION.items():
        causes = model._default_manager.filter(pk__in=[call.cause_id for call in calls if call.cause_kind == kind])
        ids |= {(kind, pk): conversation for pk, conversation in causes.values_list("pk", "conversation")}
    conversations = Conversation.objects.in_bulk(set(ids.values()))
    return {cause: conversations[pk] for cause, pk in ids.items() if pk in conversations}
