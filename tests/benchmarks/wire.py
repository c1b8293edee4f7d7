"""Just enough HTTP and WebSocket. The load shares the machine with what it measures, so it has to be cheap."""

import asyncio
import re
import time
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

CLOSE, PING = 8, 9


async def read_message(reader):
    """The words of the first line, and the body."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    length = re.search(r"content-length: *(\d+)", head, re.IGNORECASE)
    return head.partition("\r\n")[0].split(), await reader.readexactly(int(length[1]) if length else 0)


def request_to(url, *, headers=None, body=b""):
    parts = urlsplit(url)
    lines = [f"{'POST' if body else 'GET'} {parts.path}{'?' if parts.query else ''}{parts.query} HTTP/1.1"]
    content = {"Content-Type": "application/json", "Content-Length": len(body)} if body else {}
    lines += [f"{name}: {value}" for name, value in ({"Host": parts.netloc} | content | (headers or {})).items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


@asynccontextmanager
async def connected(url):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    try:
        yield reader, writer
    finally:
        writer.close()


class Target:
    """One request, to be sent many times. Anything but a 200 that holds `expect` ends the benchmark."""

    def __init__(self, url, *, headers=None, body=b"", expect=b""):
        self.url, self.request, self.expect = url, request_to(url, headers=headers, body=body), expect
        self.answered = 0

    @asynccontextmanager
    async def connection(self):
        """Yields a function that sends the request, always on the same connection, and returns how long it took."""
        async with connected(self.url) as (reader, writer):

            async def send():
                started = time.perf_counter()
                writer.write(self.request)
                (_, status, *_), body = await asyncio.wait_for(read_message(reader), 120)
                seconds = time.perf_counter() - started
                assert status == "200", f"{self.url} answered {status}: {body[:300]}"
                assert self.expect in body, f"{self.url} left out {self.expect}"
                self.answered += 1
                return seconds

            yield send

    async def seconds_for(self, count, *, until=lambda: False):
        """The time of each of `count` requests, sent one after another on one connection."""
        times = []
        async with self.connection() as send:
            while len(times) < count and not until():
                times.append(await send())
        return times

    async def seconds_for_all(self, *, clients, each):
        started = time.perf_counter()
        await asyncio.gather(*(self.seconds_for(each) for _ in range(clients)))
        return time.perf_counter() - started


async def socket_messages(url, headers):
    """Yields None once the socket is open, and then each text message."""
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Origin": f"http://{urlsplit(url).netloc}"}
    upgrade |= {"Sec-WebSocket-Version": 13, "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
    async with connected(url) as (reader, writer):
        writer.write(request_to(url, headers=upgrade | headers))
        (_, status, *_), _ = await read_message(reader)
        assert status == "101", f"The socket was refused with {status}."
        yield None
        message = b""
        while True:
            flags, length = await reader.readexactly(2)
            if length >= 126:
                length = int.from_bytes(await reader.readexactly(2 if length == 126 else 8))
            kind, payload = flags & 15, await reader.readexactly(length)
            assert kind != CLOSE, f"The socket was closed with {int.from_bytes(payload[:2])}."
            if kind == PING:
                writer.write(bytes([0x8A, 0x80 | length, 0, 0, 0, 0]) + payload)
                continue
            message += payload
            if flags & 0x80:
                yield message
                message = b""
