"""Loads the built-in model when the settings call for it, and records its address and status in the database."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models.functions import Now

from decisions.builtin.progress import Progress, ProgressDisplay
from decisions.builtin.service import Service, Status
from decisions.builtin.store import Identity, is_downloaded
from decisions.database import in_db_thread
from decisions.models import BuiltinServer, DecisionSettings, StoredLesson
from decisions.routing import TURNED_OFF_BECAUSE

logger = logging.getLogger(__name__)

OFF = "off"
TURNED_OFF = Status("off", TURNED_OFF_BECAUSE)
NOT_WANTED = Status("off", "It is fetched once Built-in is the source of decisions.")
SECONDS_BETWEEN_BEATS = 2
SECONDS_BETWEEN_BEATS_WHILE_LOADING = 1
FIRST_PAUSE_SECONDS = 15
LONGEST_PAUSE_SECONDS = 600
SECONDS_TO_STOP = 5
FORGOTTEN_AFTER = timedelta(hours=1)


class AnnouncedModel:
    """A context manager that loads the model in one thread and keeps its `BuiltinServer` row current in another."""

    def __init__(self, source: str, url: str, terminal: ProgressDisplay) -> None:
        self.service = Service(source, self._show, load_lesson=in_db_thread(StoredLesson.content_of))
        self._source, self._url, self._terminal = source, url, terminal
        self._shown: Status | None = None
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._announcer = threading.Thread(target=self._keep_announcing, name="announcer", daemon=True)

    def __enter__(self) -> Service:
        if self._source == OFF:
            self.service.set(TURNED_OFF)
        else:
            threading.Thread(target=self._load_when_wanted, name="loader", daemon=True).start()
        self._announcer.start()
        return self.service

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._changed.set()
        self._terminal.clear()
        self._announcer.join(SECONDS_TO_STOP)
        self.service.close()

    def _load_when_wanted(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while not self._stopped.is_set() and not self.service.model:
            if self._may_load():
                self.service.load()
                self._stopped.wait(0 if self.service.model else pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
            else:
                self._stopped.wait(SECONDS_BETWEEN_BEATS_WHILE_LOADING)

    def _may_load(self) -> bool:
        if is_downloaded(self._source):
            return True
        with _surviving_outage():
            if DecisionSettings.load().uses_builtin:
                return True
            self.service.set(NOT_WANTED)
        return False

    def _keep_announcing(self) -> None:
        while not self._stopped.is_set():
            self._changed.clear()
            status = self.service.status
            with _surviving_outage():
                self._announce(status)
            loading = status.state == "loading"
            self._changed.wait(SECONDS_BETWEEN_BEATS_WHILE_LOADING if loading else SECONDS_BETWEEN_BEATS)
        with _surviving_outage():
            BuiltinServer.objects.filter(url=self._url).delete()

    def _announce(self, status: Status) -> None:
        model = "" if self._source == OFF else self.service.name
        identity = self.service.model.identity if self.service.model else Identity()
        fields = {**asdict(status), **asdict(identity), "model": model, "seen_at": Now()}
        if not BuiltinServer.objects.filter(url=self._url).update(**fields):
            BuiltinServer.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER).delete()
            BuiltinServer.objects.create(url=self._url, **fields)

    def _show(self, status: Status) -> None:
        previous, self._shown = self._shown, status
        if self._stopped.is_set() or status == previous:
            return
        if not previous or (status.state, status.detail) != (previous.state, previous.detail):
            self._changed.set()
        if status.state == "loading":
            self._terminal.show(Progress(status.detail, status.done, status.total))
        else:
            self._terminal.say(status.detail or f"The built-in model {self.service.name} is ready.")


@contextmanager
def _surviving_outage() -> Iterator[None]:
    """Logs a database error and goes on. The database may be restarting, and the next try uses a new connection."""
    try:
        yield
    except DatabaseError as error:
        logger.warning("The built-in model cannot reach the database: %s", error)
    finally:
        with suppress(DatabaseError):
            connection.close()
