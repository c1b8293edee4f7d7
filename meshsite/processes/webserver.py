"""
Serves the site with daphne, keeping large uploads and downloads out of memory.

Importing this installs Twisted's reactor, so only the `web` command does.
"""

from daphne.server import Server  # isort: skip

import asyncio
from io import BytesIO
from typing import IO, Any

from asgiref.typing import ASGI3Application, ASGIReceiveCallable, ASGIReceiveEvent, ASGISendCallable
from daphne import http_protocol, ws_protocol
from daphne.endpoints import build_endpoint_description_strings
from django.conf import settings
from twisted.internet.task import LoopingCall

from meshsite.home import InstallationError
from meshsite.processes import heartbeat
from meshsite.processes.address import Address

LARGEST_SOCKET_MESSAGE_BYTES = 64 * 1024  # Browsers send only short commands.
BACKLOG = 1024  # Twisted's 50 would drop connections when a room opens one page together.
HANDSHAKE_SECONDS = 60  # And on a busy machine, daphne's 5 would drop the last of that room's sockets.
CHUNK_BYTES = 256 * 1024
LINGER_SECONDS = 2
SPOOLED_BODY = "meshsite.spooled_body"


class BoundedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    """Refuses a body past the limit. Django cannot, as Twisted stores the whole body before handing any over."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse every form in memory, and daphne would then ignore the result.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self.refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if (length or 0) > settings.MAX_REQUEST_BYTES:
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if not self.refused and self.content.tell() + len(data) > settings.MAX_REQUEST_BYTES:
            self._refuse()
        if not self.refused:
            super().handleContentChunk(data)

    def process(self) -> None:
        if not self.refused:
            super().process()

    def _refuse(self) -> None:
        self.refused = True
        self.requestHeaders.removeHeader(b"Expect")
        body = b'{"detail": "The request is larger than the limit of %d bytes."}' % settings.MAX_REQUEST_BYTES
        self.channel.transport.write(
            b"HTTP/1.1 413 Content Too Large\r\nContent-Type: application/json\r\nConnection: close\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        # Closing at once, with data still arriving, would reset the connection before the client read the answer.
        self.channel.callLater(LINGER_SECONDS, self.channel.transport.loseConnection)


class BoundedSocket(ws_protocol.WebSocketProtocol):  # type: ignore[misc]
    """Limits only incoming messages. autobahn's limit holds in both directions, and a page's update can be long."""

    def sendMessage(self, *args: Any, **kwargs: Any) -> None:
        self.maxMessagePayloadSize = 0
        try:
            super().sendMessage(*args, **kwargs)
        finally:
            self.maxMessagePayloadSize = LARGEST_SOCKET_MESSAGE_BYTES


class BufferWatch:
    """A Twisted producer, which is told when the socket's buffer has filled and when it has drained."""

    def __init__(self) -> None:
        self.drained = asyncio.Event()
        self.drained.set()
        self.pauseProducing = self.drained.clear
        self.resumeProducing = self.stopProducing = self.drained.set


class SpoolingServer(Server):  # type: ignore[misc]
    """Hands a large body over piece by piece from its temporary file. daphne would read it all into memory."""

    def __init__(self, site: ASGI3Application, **options: Any) -> None:
        super().__init__(self._call_site, ready_callable=self._use_bounded_sockets, **options)
        self.site = site

    def _use_bounded_sockets(self) -> None:
        self.ws_factory.protocol = BoundedSocket

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if scope["type"] == "http" and not isinstance(protocol.content, BytesIO):
            scope[SPOOLED_BODY], protocol.content = protocol.content, BytesIO()
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Makes a streamed response wait for a slow client. daphne would keep whatever is unread in memory."""
        channel = protocol.channel if message.get("more_body") else None
        if channel is None:
            return await super().handle_reply(protocol, message)  # type: ignore[no-any-return]
        channel.registerProducer(buffer := BufferWatch(), streaming=True)
        try:
            await super().handle_reply(protocol, message)
            await buffer.drained.wait()
        finally:
            channel.unregisterProducer()

    async def _call_site(self, scope: Any, receive: ASGIReceiveCallable, send: ASGISendCallable) -> None:
        spooled: IO[bytes] | None = scope.pop(SPOOLED_BODY, None)
        if spooled is None:
            return await self.site(scope, receive, send)

        async def receive_spooled() -> ASGIReceiveEvent:
            if not spooled.closed and (chunk := spooled.read(CHUNK_BYTES)):
                return {"type": "http.request", "body": chunk, "more_body": True}
            spooled.close()
            return await receive()  # The end of the empty body left in its place, and later the disconnection.

        with spooled:
            return await self.site(scope, receive_spooled, send)


def serve_site(site: ASGI3Application, address: Address) -> None:
    """Serves until Ctrl-C or SIGTERM. There is no access log, since a URL can be a one-time link."""
    http_protocol.WebRequest = BoundedRequest  # daphne offers no other way to choose this class.
    (endpoint,) = build_endpoint_description_strings(host=address.host, port=address.port)
    server = SpoolingServer(
        site,
        endpoints=[f"{endpoint}:backlog={BACKLOG}"],
        websocket_handshake_timeout=HANDSHAKE_SECONDS,
        websocket_connect_timeout=HANDSHAKE_SECONDS,
        websocket_max_message_size=LARGEST_SOCKET_MESSAGE_BYTES,
        websocket_max_frame_size=LARGEST_SOCKET_MESSAGE_BYTES,
    )
    LoopingCall(heartbeat.beat).start(heartbeat.SECONDS_BETWEEN_BEATS)
    server.run()
    if server.abort_start:
        raise InstallationError(f"Cannot listen on {address.host}, port {address.port}.")
