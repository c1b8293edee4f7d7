"""Shares a model among concurrent calls, with one cache of results and a fair queue for its threads."""

import asyncio
import hashlib
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Input = TypeVar("Input")
Result = TypeVar("Result")

SPARE_THREADS = 1
# The one caller that all work of low priority belongs to.
BACKGROUND = object()


class SharedModel(Generic[Input, Result]):
    """
    Callers take turns, one piece of work each, so a small call never waits behind the whole of a large one.
    One thread more than there are cores is kept for a caller with nothing under way, since a single long pass can
    outlast a small call's deadline.

    `BACKGROUND` never takes that thread, and has only one while anybody else is at work.
    """

    def __init__(self, work: Callable[[Input], Result], cores: int, cache_size: int) -> None:
        self._work = work
        self._cores = cores
        self._cache_size = cache_size
        self._cache: OrderedDict[bytes, Result] = OrderedDict()
        self._waiting: dict[object, deque[tuple[Input, Future[Result]]]] = {}
        self._running = Counter[object]()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(cores + SPARE_THREADS, thread_name_prefix="model")

    async def get(self, caller: object, item: Input) -> tuple[Result, bool]:
        """Returns the result, and whether it was cached. Work that is cancelled before its turn is never done."""
        key = _key(item)
        future = Future[Result]()
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
                return self._cache[key], True
            self._waiting.setdefault(caller, deque()).append((item, future))
            self._start_what_may()
        return await asyncio.wrap_future(future), False

    def forget(self) -> None:
        with self._lock:
            self._cache.clear()

    def _start_what_may(self) -> None:
        while ready := [caller for caller in self._waiting if self._may_start(caller)]:
            caller = min(ready, key=self._running.__getitem__)
            queue = self._waiting.pop(caller)
            item, future = queue.popleft()
            if queue:
                self._waiting[caller] = queue
            if future.set_running_or_notify_cancel():
                self._running[caller] += 1
                self._threads.submit(self._run, caller, item, future)

    def _may_start(self, caller: object) -> bool:
        busy, own = self._running.total(), self._running[caller]
        if caller is BACKGROUND:
            return busy < self._cores and (not own or (busy == own and len(self._waiting) == 1))
        return busy < self._cores + (0 if own else SPARE_THREADS)

    def _run(self, caller: object, item: Input, future: Future[Result]) -> None:
        try:
            result = self._work(item)
        except Exception as error:
            future.set_exception(error)
        else:
            self._remember(item, result)
            future.set_result(result)
        with self._lock:
            self._running -= Counter([caller])
            self._start_what_may()

    def _remember(self, item: Input, result: Result) -> None:
        with self._lock:
            self._cache[_key(item)] = result
            if len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)


def _key(item: object) -> bytes:
    return hashlib.sha256(repr(item).encode()).digest()
