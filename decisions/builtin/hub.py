"""Downloads files from the Hugging Face hub, continuing where an earlier start left off."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from decisions.builtin.errors import HubRefused, ModelUnavailable
from decisions.builtin.store import REVISIONS

SHA256_DIGITS = 64


@dataclass(frozen=True)
class RemoteFile:
    url: str
    etag: str
    size: int
    target: Path

    @property
    def present(self) -> int:
        return self.target.stat().st_size if self.target.exists() else 0


class Repository:
    """One model on the hub. All its files come from its pinned revision, or else from the same as the first."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._folder = folder
        self._revision = REVISIONS.get(name)

    def find(self, path: str) -> RemoteFile | None:
        with self._explained(f"Cannot reach {constants.ENDPOINT} to download {self.name}. Check the network."):
            try:
                found = get_hf_file_metadata(self._url(path), timeout=constants.HF_HUB_ETAG_TIMEOUT)
            except RemoteEntryNotFoundError:
                return None
        if not found.etag or found.size is None:
            raise ModelUnavailable(f"{constants.ENDPOINT} does not answer like a model hub. Check the network.")
        self._revision = self._revision or found.commit_hash
        # A folder for each revision, so that the bytes of another are never continued.
        folder = self._folder / hashlib.sha256(str(self._revision).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        return RemoteFile(self._url(path), found.etag, found.size, folder / Path(path).name)

    def require(self, path: str) -> RemoteFile:
        if file := self.find(path):
            return file
        raise HubRefused(f"The hub has no {path} for {self.name}. Check MESHSITE_MODEL.")

    def download(self, file: RemoteFile, advance: Callable[[int], None] = lambda count: None) -> Path:
        # `hf_hub_download` throws a partial file away when it is interrupted; the call beneath it can continue one.
        def bar(**_: object) -> Any:
            return nullcontext(SimpleNamespace(update=advance))

        interrupted = f"The download of {self.name} was interrupted. It continues from there on the next try."
        with self._explained(interrupted), file.target.open("ab") as output:
            if file.present < file.size:
                http_get(
                    file.url,
                    output,
                    resume_size=file.present,
                    headers=build_hf_headers(),
                    expected_size=file.size,
                    tqdm_class=bar,  # type: ignore[arg-type]
                )
        if not _intact(file):
            file.target.unlink()
            raise ModelUnavailable(f"The download of {self.name} arrived damaged. The next try fetches it again.")
        return file.target

    def _url(self, path: str) -> str:
        return hf_hub_url(self.name, path, revision=self._revision)

    @contextmanager
    def _explained(self, otherwise: str) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status >= 500 or status in (408, 429):
                raise ModelUnavailable(f"The hub cannot serve {self.name} just now (HTTP {status}).") from error
            raise HubRefused(
                f"The hub refused {self.name} (HTTP {status}). Check MESHSITE_MODEL, and HF_TOKEN for a private model."
            ) from error
        except Exception as error:
            # The hub's client raises the errors of an HTTP library of its own. Only the disk's carry a number.
            if isinstance(error, OSError) and error.errno:
                raise
            raise ModelUnavailable(otherwise) from error


def _intact(file: RemoteFile) -> bool:
    """Checks a file's size and, for a large one, the SHA-256 that the hub gives as its ETag."""
    if file.present != file.size:
        return False
    with file.target.open("rb") as content:
        return len(file.etag) != SHA256_DIGITS or hashlib.file_digest(content, "sha256").hexdigest() == file.etag
