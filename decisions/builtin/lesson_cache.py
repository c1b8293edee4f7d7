"""Finds lessons by their digests for the model server, and keeps those in use in memory."""

import hashlib
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from decisions.builtin.lesson import Lesson, shipped

logger = logging.getLogger(__name__)

# Gives the bytes that are stored under a digest, or None.
LoadLesson = Callable[[str], Awaitable[bytes | None]]

CACHED_LESSONS = 256


class LessonCache:
    def __init__(self, load: LoadLesson | None) -> None:
        self._load = load
        self._lessons: OrderedDict[str, Lesson] = OrderedDict()

    def forget(self) -> None:
        self._lessons.clear()

    async def get(self, digest: str) -> Lesson | None:
        """Returns a shipped or stored lesson. One that is missing is looked for again next time."""
        if digest not in self._lessons:
            content = shipped(digest) or (await self._load(digest) if self._load else None)
            if content is None:
                return None
            if hashlib.sha256(content).hexdigest() != digest:
                logger.warning("Lesson %s does not match its digest, so it is not used.", digest)
                return None
            self._lessons[digest] = Lesson.from_bytes(content)
        self._lessons.move_to_end(digest)
        if len(self._lessons) > CACHED_LESSONS:
            self._lessons.popitem(last=False)
        return self._lessons[digest]
