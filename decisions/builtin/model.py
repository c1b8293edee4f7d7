"""The loaded reader and screen, and one request's use of them."""

import asyncio
import os
from statistics import fmean

from decisions.builtin.errors import ModelUnavailable
from decisions.builtin.lesson_cache import LessonCache, LoadLesson
from decisions.builtin.prompts import Prompt
from decisions.builtin.reader import PassResult, Reader
from decisions.builtin.screen import Embedding, Screen
from decisions.builtin.sharing import BACKGROUND, SPARE_THREADS, SharedModel
from decisions.builtin.store import Identity, Store

MAX_CORES = 8
CACHED_READINGS = 50_000
CACHED_EMBEDDINGS = 20_000


class Model:
    def __init__(self, store: Store, load_lesson: LoadLesson | None = None) -> None:
        self.name = store.name
        cores = min(_available_cores(), MAX_CORES)
        try:
            screen, reader = Screen(store.screen), Reader(store.reader, cores + SPARE_THREADS)
        except MemoryError as error:
            raise ModelUnavailable(f"There is not enough memory to load {store.name}.") from error
        except Exception as error:  # The three libraries share no narrower kind.
            raise ModelUnavailable(
                f"The prepared copy of {store.name} cannot be loaded. Delete {store.reader.parent} to fetch it again."
            ) from error
        self.identity = Identity(reader.fingerprint, screen.fingerprint)
        self.lessons = LessonCache(load_lesson)
        self.readings = SharedModel(reader.read, cores, CACHED_READINGS)
        self.embeddings = SharedModel(screen.embed, cores, CACHED_EMBEDDINGS)

    def forget(self) -> None:
        """Empties the caches. They are keyed by hashes, so one person's entries cannot be picked out."""
        for cache in (self.lessons, self.readings, self.embeddings):
            cache.forget()


class ModelUse:
    """One request's use of the model. It reads each distinct prompt once, and counts the tokens and passes."""

    def __init__(self, model: Model, tasks: asyncio.TaskGroup, *, background: bool = False) -> None:
        self._caller = BACKGROUND if background else self
        self._model = model
        self._tasks = tasks
        self._readings: dict[Prompt, asyncio.Task[tuple[PassResult, bool]]] = {}
        self._embeddings: dict[str, asyncio.Task[tuple[Embedding, bool]]] = {}
        self._seconds: list[float] = []
        self.truncated = False

    async def read(self, *prompts: Prompt) -> tuple[list[PassResult], bool]:
        """Returns each prompt's result, and whether all of them came from the cache."""
        for prompt in prompts:
            if prompt not in self._readings:
                self._readings[prompt] = self._tasks.create_task(self._model.readings.get(self._caller, prompt))
        results = [await self._readings[prompt] for prompt in prompts]
        self._seconds += [reading.seconds for reading, _ in results]
        return [reading for reading, _ in results], all(cached for _, cached in results)

    async def embed(self, *texts: str) -> list[Embedding]:
        for text in texts:
            if text not in self._embeddings:
                self._embeddings[text] = self._tasks.create_task(self._model.embeddings.get(self._caller, text))
        return [(await self._embeddings[text])[0] for text in texts]

    def seconds_a_pass(self) -> float:
        """Returns the mean time that this request's passes so far took when they were made, or 0 if there are none."""
        return fmean(self._seconds or [0])

    def usage(self) -> dict[str, int | bool]:
        results = [task.result() for task in self._readings.values()]
        return {
            "input_tokens": sum(reading.tokens for reading, _ in results),
            "output_tokens": 0,
            "passes": sum(not cached for _, cached in results),
            "truncated": self.truncated or any(reading.truncated for reading, _ in results),
        }


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
