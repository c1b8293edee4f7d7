"""What a finder's tools take and give: a folder, its files, their documents and the statements in them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agents import documents
from agents.documents import Reading, clip, estimate_tokens
from agents.thinker.artifacts import ArtifactType, Value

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

    @property
    def digest(self) -> str:
        return self.slice.plain

    @property
    def views(self) -> Mapping[str, str]:
        """Adds `passage`: the statement and the next, where minutes put "Carried.", as far as the model has room."""
        room = min(NEIGHBOUR_TOKENS, documents.MAX_STATEMENT_TOKENS - estimate_tokens(self.digest))
        return {"passage": f"{self.digest} {clip(self.following, room)}".strip()}


def in_context(slices: Iterable[documents.Statement]) -> list[Statement]:
    """Pairs each of one document's statements with the text of the next."""
    slices = list(slices)
    following = [piece.plain for piece in slices[1:]] + [""]
    return [Statement(piece, after) for piece, after in zip(slices, following, strict=False)]


def _digest(name: str, facts: str, first_words: str) -> str:
    # The end of a long path tells more than its start.
    while estimate_tokens(name) > NAME_TOKENS and "/" in name:
        name = name.partition("/")[2]
    return f"{clip(name, NAME_TOKENS)} ({facts}): {clip(first_words, FIRST_WORDS_TOKENS)}".removesuffix(": ")


def _size(byte_count: int) -> str:
    if byte_count < 1000:
        return f"{byte_count} bytes"
    return f"{byte_count / 1000:.0f} kB" if byte_count < 1_000_000 else f"{byte_count / 1_000_000:.1f} MB"
