from django.core.exceptions import PermissionDenied
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents.conversations.pages.fragments import Fragments, render_fragments
from agents.conversations.pages.lookup import conversation_for
from agents.conversations.thread import topic_of
from agents.live import LiveConsumer
from decisions.database import in_db_thread


class ConversationConsumer(LiveConsumer):
    """The page names its first message and a digest of what it shows. From then on, only what differs is sent."""

    _sent: Fragments | None = None

    def admit(self) -> str:
        self._person, self._query = self.person(), QueryDict(self.scope["query_string"])
        self._conversation = conversation_for(self._person, self.scope["url_route"]["kwargs"]["id"])
        try:
            self._first = int(self._query.get("first", "0"))
        except ValueError:
            raise PermissionDenied from None
        return topic_of(self._conversation.pk)

    async def news(self) -> str:
        shown = self._conversation.messages.filter(pk__gte=self._first)
        now = await in_db_thread(render_fragments)(self._conversation, self._person, shown)
        before, self._sent = self._sent, now
        if before is None and now.digest == self._query.get("digest"):
            return ""
        swaps = _message_swaps(before, now)
        if before is None or now.rail != before.rail:
            swaps.append(_swap("innerHTML:#rail", now.rail))
        if before is None or now.commitment_options != before.commitment_options:
            swaps.append(format_html('<select hx-swap-oob="innerHTML:#commitment">{}</select>', now.commitment_options))
        return "".join(swaps)


def _message_swaps(before: Fragments | None, now: Fragments) -> list[SafeString]:
    if before is None or not before.messages.keys() <= now.messages.keys():
        return [_swap("innerHTML:#thread", SafeString("".join(map(_slot, now.messages, now.messages.values()))))]
    return [
        _swap(f"innerHTML:#m{pk}", html) if pk in before.messages else _swap("beforeend:#thread", _slot(pk, html))
        for pk, html in now.messages.items()
        if html != before.messages.get(pk)
    ]


def _slot(message_id: int, html: SafeString) -> SafeString:
    return format_html('<article id="m{}">{}</article>', message_id, html)


def _swap(where: str, html: SafeString) -> SafeString:
    return format_html('<div hx-swap-oob="{}">{}</div>', where, html)
