"""What a finder's tools take and give: a folder, its files, their documents and the statements in them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from agents import documents
from agents.documents import Reading, clip, estimate_tokens
from agents.documents.limits import MAX_HEADING_TOKENS
from agents.thinker.artifacts import ArtifactType, Context, Value

MAX_RUN_CHARACTERS = 100_000_000
MAX_RUN_STATEMENTS = 200_000

FOLDER = ArtifactType("folder", "folders", "folder", "not yet listed")
FILE = ArtifactType("file", "files", "f", "still unread")
DOCUMENT = ArtifactType(
    "document", "documents", "d", "waiting to be split into statements", MAX_RUN_CHARACTERS, "characters"
)
STATEMENT = ArtifactType("statement", "statements", "s", limit=MAX_RUN_STATEMENTS, unit="statements")

NAME_TOKENS = 70
FIRST_WORDS_TOKENS = 60
NEIGHBOUR_TOKENS = 60


@dataclass(frozen=True)
class StoredFile:
    """A file as the run stored it. If its bytes could not be stored, `problem` says why and `sha256` is None."""

    name: str
    byte_count: int
    sha256: str | None
    problem: str = ""


@dataclass(frozen=True)
class Folder(Value):
    type = FOLDER
    files: tuple[StoredFile, ...]

    @property
    def digest(self) -> str:
        # Not its name: moving or renaming a folder must not change a request.
        return f"A folder of {FILE.count(len(self.files))}"


@dataclass(frozen=True)
class File(Value):
    type = FILE
    stored: StoredFile
    kind: str
    first_words: str

    @property
    def digest(self) -> str:
        return _digest(self.stored.name, f"{self.kind}, {_size(self.stored.byte_count)}", self.first_words)

    @property
    def label(self) -> str:
        return self.stored.name


@dataclass(frozen=True)
class Document(Value):
    type = DOCUMENT
    file: File
    reading: Reading

    @property
    def digest(self) -> str:
        return _digest(self.file.stored.name, f"{self.size:,} characters", self.file.first_words)

    @property
    def label(self) -> str:
        return self.file.label

    @property
    def size(self) -> int:
        return len(self.reading.text)


@dataclass(frozen=True)
class Statement(Value):
    type = STATEMENT
    slice: documents.Statement
    following: str
    # Its neighbours in the document, and the heading, parent item or lead-in that it stands under.
    before: documents.Statement | None = None
    after: documents.Statement | None = None
    lead_in: documents.Statement | None = None

    @property
    def digest(self) -> str:
        return self.slice.plain

    @property
    def views(self) -> Mapping[str, str]:
        """Adds `passage`: the statement and the next, where minutes put "Carried.", as far as the model has room."""
        return {"passage": f"{self.digest} {self._clipped(self.following, beside=self.digest)}".strip()}

    @cached_property
    def context(self) -> Context:
        """The heading that it stands under, and the next statement."""
        after = self._clipped(self.following, beside=self.digest)
        return Context(self._clipped(self.slice.heading, beside=f"{self.digest} {after}"), after)

    @staticmethod
    def _clipped(text: str, *, beside: str) -> str:
        return clip(text, min(NEIGHBOUR_TOKENS, documents.MAX_STATEMENT_TOKENS - estimate_tokens(beside)))


def in_context(slices: Iterable[documents.Statement]) -> list[Statement]:
    """Gives each of one document's statements its neighbours and its lead-in."""
    slices, statements = list(slices), []
    latest: dict[str, documents.Statement] = {}
    for before, piece, after in zip([None, *slices], slices, [*slices[1:], None], strict=False):
        statements.append(Statement(piece, after.plain if after else "", before, after, latest.get(piece.heading)))
        latest[clip(piece.plain, MAX_HEADING_TOKENS)] = piece
    return statements


def _digest(name: str, facts: str, first_words: str) -> str:
    # The end of a long path tells more than its start.
    while estimate_tokens(name) > NAME_TOKENS and "/" in name:
        name = name.partition("/")[2]
    return f"{clip(name, NAME_TOKENS)} ({facts}): {clip(first_words, FIRST_WORDS_TOKENS)}".removesuffix(": ")


def _size(byte_count: int) -> str:
    if byte_count < 1000:
        return f"{byte_count} bytes"
    return f"{byte_count / 1000:.0f} kB" if byte_count < 1_000_000 else f"{byte_count / 1_000_000:.1f} MB"
