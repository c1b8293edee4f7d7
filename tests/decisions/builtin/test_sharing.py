import asyncio
import threading

import pytest

from decisions.builtin.sharing import BACKGROUND, SharedModel


class Work:
    """Items in lower case hold their thread until told to go on."""

    def __init__(self, cores=1):
        self.done = []
        self.go = threading.Event()
        self.shared = SharedModel(self, cores, cache_size=2)

    def __call__(self, item):
        if item.islower():
            self.go.wait()
        self.done.append(item)
        return item * 2

    async def queue(self, caller, items):
        tasks = [asyncio.create_task(self.shared.get(caller, item)) for item in items]
        await asyncio.sleep(0)
        return tasks


@pytest.fixture
def work():
    work = Work()
    yield work
    work.go.set()


async def test_a_small_call_is_answered_while_a_large_one_holds_every_core(work):
    large = await work.queue("large", "abcd")
    await asyncio.wait_for(work.shared.get("small", "Z"), 120)
    work.go.set()
    await asyncio.gather(*large)
    assert work.done == list("Zabcd")


async def test_background_work_leaves_the_spare_thread_to_a_small_call(work):
    large = await work.queue("large", "ab")
    background = await work.queue(BACKGROUND, "XY")
    await asyncio.wait_for(work.shared.get("small", "Z"), 120)
    assert work.done == ["Z"]
    work.go.set()
    await asyncio.gather(*large, *background)


async def test_background_work_has_one_thread_while_another_caller_is_at_work():
    work = Work(cores=3)
    try:
        held = [*await work.queue("large", "a"), *await work.queue(BACKGROUND, "bX")]
        await asyncio.wait_for(work.shared.get("large", "Z"), 120)
        assert work.done == ["Z"]
    finally:
        work.go.set()
    await asyncio.gather(*held)


async def test_the_work_of_a_caller_who_left_is_dropped(work):
    abandoned = await work.queue("gone", "abcd")
    for task in abandoned:
        task.cancel()
    await asyncio.wait(abandoned)
    work.go.set()
    await work.shared.get("gone", "Z")
    assert work.done == ["a", "Z"]


async def test_the_cache_forgets_what_was_used_longest_ago(work):
    cached = [(await work.shared.get("caller", item))[1] for item in "ABACAB"]
    assert cached == [False, False, True, False, True, False]


async def test_a_failure_reaches_its_caller_and_no_other(work):
    with pytest.raises(AttributeError):
        await work.shared.get("caller", None)
    assert await work.shared.get("caller", "A") == ("AA", False)
