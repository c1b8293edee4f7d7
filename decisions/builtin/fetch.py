"""Downloads and converts the models that the cache lacks. `prepare` runs this module as a process of its own."""

import errno
import json
import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from decisions.builtin.convert import convert, not_t5, read_config
from decisions.builtin.errors import HubRefused, ModelUnavailable
from decisions.builtin.hidden_state import expose_hidden_state
from decisions.builtin.hub import RemoteFile, Repository
from decisions.builtin.lifeline import when_stdin_closes
from decisions.builtin.progress import Progress, Report
from decisions.builtin.store import SCREEN, Store

SPARE_BYTES = 50_000_000
SECONDS_BETWEEN_REPORTS = 0.2


def fetch(model: str, cache: Path, report: Report) -> None:
    try:
        store = Store.of(model, cache)
        cache.mkdir(parents=True, exist_ok=True)
        _fetch_reader(store, report)
        _fetch_screen(store, report)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise ModelUnavailable(f"The disk that holds {cache} is full. Free some space for the model.") from error
        raise ModelUnavailable(f"Cannot prepare the model: {error.strerror} ({error.filename or cache}).") from error


def _fetch_reader(store: Store, report: Report) -> None:
    with _preparing(store.reader, report) as downloads:
        if store.reader.is_dir():
            return
        # An older copy stays where it is: other installations share the cache, and may not be upgraded yet.
        converted = store.older_reader if store.older_reader.is_dir() else _convert_reader(store, downloads, report)
        size = (converted / "model.bin").stat().st_size
        with _published(store.reader) as draft:
            _require_space(draft, size)
            expose_hidden_state(converted, draft, Meter(report, f"Preparing {store.name} for lessons", size).advance)
        shutil.rmtree(_converted_folder(store), ignore_errors=True)


def _convert_reader(store: Store, downloads: Path, report: Report) -> Path:
    converted = _converted_folder(store)
    if not converted.is_dir():
        source = store.own_folder or _download_reader(store.name, downloads, report)
        size = sum(file.stat().st_size for file in source.glob("*.safetensors"))
        with _published(converted) as draft:
            _require_space(draft, _converted_size(size, read_config(source, store.name)))
            convert(source, draft, store.name, Meter(report, f"Converting {store.name}", size).advance)
    shutil.rmtree(downloads, ignore_errors=True)
    return converted


def _converted_folder(store: Store) -> Path:
    return store.reader.with_name(f"{store.reader.name}.converted")


def _download_reader(name: str, downloads: Path, report: Report) -> Path:
    repository = Repository(name, downloads)
    folder = repository.download(repository.require("config.json")).parent
    config = read_config(folder, name)
    files = [*_weight_files(repository), repository.require("tokenizer.json")]
    _download(repository, files, report, then_needs=_converted_size(sum(file.size for file in files), config))
    return folder


def _weight_files(repository: Repository) -> list[RemoteFile]:
    if whole := repository.find("model.safetensors"):
        return [whole]
    if index := repository.find("model.safetensors.index.json"):
        shards = json.loads(repository.download(index).read_bytes())["weight_map"].values()
        return [repository.require(shard) for shard in sorted(set(shards))]
    raise not_t5(repository.name, "it has no safetensors weights")


def _fetch_screen(store: Store, report: Report) -> None:
    with _preparing(store.screen, report) as downloads:
        if not store.screen.is_dir():
            repository = Repository(SCREEN, downloads)
            files = [repository.require("onnx/model.onnx"), repository.require("tokenizer.json")]
            _download(repository, files, report)
            with _published(store.screen) as draft:
                for file in files:
                    file.target.rename(draft / file.target.name)


def _download(repository: Repository, files: list[RemoteFile], report: Report, then_needs: int = 0) -> None:
    total, present = sum(file.size for file in files), sum(file.present for file in files)
    _require_space(files[0].target.parent, total - present + then_needs)
    meter = Meter(report, f"Downloading {repository.name}", total, present)
    for file in files:
        repository.download(file, meter.advance)


def _converted_size(source_bytes: int, config: dict[str, object]) -> int:
    """Estimates the size after conversion, at one byte for each weight."""
    return source_bytes // (2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4)


def _require_space(folder: Path, needed: int) -> None:
    needed += SPARE_BYTES
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise ModelUnavailable(
            f"The model needs {needed / 1e6:,.0f} MB of disk in {folder.parent}, and {free / 1e6:,.0f} MB are free."
        )


@contextmanager
def _preparing(folder: Path, report: Report) -> Iterator[Path]:
    """Locks a model's folder and yields one for its downloads. After a failure they stay, to be continued."""
    downloads = folder.with_name(f"{folder.name}.download")
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        report(Progress("Waiting for another process that is preparing the model"))
        lock.acquire()
    try:
        yield downloads
        shutil.rmtree(downloads, ignore_errors=True)
    finally:
        lock.release()


@contextmanager
def _published(folder: Path) -> Iterator[Path]:
    """Yields a draft folder, and renames it to `folder` once all of it is safely on the disk."""
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


class Meter:
    """Counts the bytes of one stage, and reports them a few times a second."""

    def __init__(self, report: Report, stage: str, total: int, done: int = 0) -> None:
        self._report, self._stage, self._total, self._done = report, stage, total, done
        self._reported_at = float("-inf")
        self.advance(0)

    def advance(self, count: int) -> None:
        self._done = min(self._done + count, self._total)
        if self._done == self._total or time.monotonic() - self._reported_at > SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            self._report(Progress(self._stage, self._done, self._total))


def _tell(**message: object) -> None:
    try:
        print(json.dumps(message), flush=True)
    except BrokenPipeError:
        os._exit(1)


def main(model: str, cache: str) -> None:
    # Ctrl-C reaches the whole process group. The parent handles it, and its going ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_stdin_closes(lambda: os._exit(1))
    logging.disable(logging.WARNING)
    try:
        fetch(model, Path(cache), lambda progress: _tell(progress=progress))
    except ModelUnavailable as error:
        _tell(error=" ".join(str(error).split()), refused=isinstance(error, HubRefused))


if __name__ == "__main__":
    main(*sys.argv[1:])
