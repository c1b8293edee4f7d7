"""Starts finder runs from a conversation and reports their results. It polls, as runs know nothing of conversations."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize, truncatechars

from agents.conversations.commitments import require_under_way
from agents.conversations.models import Commitment, Conversation, Message, MessageKind
from agents.conversations.thread import ActionRefused, post
from agents.finders.folders import FolderError, demo_folder, server_folder
from agents.finders.models import Finder, Run
from agents.finders.results import run_object
from agents.finders.starting import start_run

DELETED = "deleted"  # The `run_status` of a message whose run no longer exists.
MOST_AT_ONCE = 2
MOST_QUOTED = 10
LONGEST_QUOTE = 400


def start(
    conversation: Conversation,
    finder_slug: str,
    *,
    path: str = "",
    commitment: Commitment | None = None,
    started_by: User | None,
    **fields: Any,
) -> Message:
    """Starts a run on a server folder, or on the demo folder if there is no `path`, and posts a message about it."""
    if not (finder := Finder.objects.filter(slug=finder_slug).first()):
        raise ActionRefused(
            f"There is no such finder. There are: {', '.join(Finder.objects.values_list('slug', flat=True))}."
        )
    with conversation.locked():
        if commitment:
            require_under_way(commitment)
        if conversation.messages.filter(kind=MessageKind.RUN, run_status__in=Run.ACTIVE).count() >= MOST_AT_ONCE:
            raise ActionRefused(f"This conversation has {MOST_AT_ONCE} runs under way. Wait for one to end.")
        try:
            folder = server_folder(path) if path else demo_folder()
            run = start_run(agent=conversation.agent, finder=finder, folder=folder, started_by=started_by)
        except FolderError as error:
            raise ActionRefused(str(error)) from None
        fields |= {"text": finder.objective, "commitment": commitment, "run_id": run.pk, "run_status": run.status}
        return post(conversation, MessageKind.RUN, **fields)


def notice_changes() -> None:
    """Copies each run's status to its message. A failed or cancelled run stays watched, since it can be resumed."""
    watched = list(_watched().select_related("conversation__agent"))
    statuses = dict(Run.objects.filter(pk__in=[one.run_id or 0 for one in watched]).values_list("pk", "status"))
    for message in watched:
        if (status := statuses.get(message.run_id or 0, DELETED)) != message.run_status:
            _notice(message, status)


def _watched() -> QuerySet[Message]:
    return Message.objects.filter(kind=MessageKind.RUN).exclude(run_status__in=[Run.Status.FINISHED, DELETED])


def _notice(message: Message, status: str) -> None:
    """Saves the new status. A finished run is also posted as evidence."""
    with message.conversation.locked():
        if not _watched().filter(pk=message.pk).update(run_status=status):
            return
        message.conversation.mark_changed(Q(pk=message.pk))
        if status != Run.Status.FINISHED:
            return
        message.refresh_from_db(fields=["commitment"])
        report = _report(message.text, run_object(Run.objects.get(pk=message.run_id or 0)))
        fields: dict[str, Any] = {"text": report, "commitment": message.commitment, "run_id": message.run_id}
        post(message.conversation, MessageKind.EVIDENCE, pending=message.commitment is not None, **fields)


def _report(objective: str, run: dict[str, Any]) -> str:
    found, coverage = run["answer"], run["coverage"]
    lines = [
        f"The search finished: {objective}",
        f"It read {coverage['read']} of {coverage['files']} files and found {len(found)} statement{pluralize(found)}.",
        *(f"“{truncatechars(item['text'], LONGEST_QUOTE)}” ({item['file']})" for item in found[:MOST_QUOTED]),
    ]
    return "\n".join(lines)
