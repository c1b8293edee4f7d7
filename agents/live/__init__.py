"""
Pages that update themselves over a socket.

A live page shows one row, such as a run, which counts its changes in a `revision`. Whoever changes the row raises the
revision and calls `announce`. Each socket then sends the HTML that changed since the revision that its page has. The
changes are read from the database, so a lost announcement only delays them.

To make a page live, write a `Feed` and route a socket to `RevisionConsumer.as_asgi(feed=...)`.
"""

from agents.live.consumer import NOT_ALLOWED, RevisionConsumer
from agents.live.feeds import Feed, Visitor
from agents.live.listener import EVERYONE, announce

__all__ = ["EVERYONE", "NOT_ALLOWED", "Feed", "RevisionConsumer", "Visitor", "announce"]
