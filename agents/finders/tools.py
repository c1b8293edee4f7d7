"""The finder's tools. They know folders, files and sentences, and nothing of what is being looked for."""

import operator
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from typing import Any, TypeVar

from agents import documents
from agents.documents import FileKind, Reading, Role, UnreadableFile
from agents.documents.reading import PAGE_ROLES
from agents.documents.statements import iter_statements
from agents.finders.artifacts import (
    DOCUMENT,
    FILE,
    FOLDER,
    MAX_RUN_STATEMENTS,
    STATEMENT,
    Document,
    File,
    Folder,
    Statement,
    StoredFile,
    in_context,
)
from agents.thinker.artifacts import Artifact
from agents.thinker.tools import Refused, Tool

# From a stored file's SHA-256 to its bytes.
Load = Callable[[str], bytes]
# Calls a function with the arguments that follow it. A run gives one that does so in a child process.
Caller = Callable[..., Any]

NOT_STORED = "not stored"

UNKNOWN_KIND = "unknown"


@dataclass(frozen=True)
class ListFolderTool(Tool[Folder]):
    """Gives each file's kind and first words, which are all that the model has to choose by."""

    name = "list_folder"
    description = "List the folder's files"
    question = "Which folder is most likely to help with `objective`?"
    takes, gives = FOLDER, FILE
    load: Load
    opens_pdfs: bool = False
    call: Caller = operator.call

    def run(self, artifact: Artifact[Folder]) -> list[File]:
        return [self._describe(stored) for stored in artifact.value.files]

    def _describe(self, stored: StoredFile) -> File:
        if stored.sha256 is None:
            return File(stored, NOT_STORED, "")
        data, kind, first_words = self.load(stored.sha256), UNKNOWN_KIND, ""
        # A file that passes a limit here is still listed. Reading it will give the reason.
        with suppress(UnreadableFile):
            kind = self.call(documents.kind_of, data)
            if self.opens_pdfs or kind != FileKind.PDF:
                first_words = self.call(partial(documents.preview, attached_pdfs=self.opens_pdfs), data, stored.name)
        return File(stored, kind, first_words)


@dataclass(frozen=True)
class FileReader(Tool[File]):
    """A tool that reads a file into a document. A subclass gives its `name`, `description`, `can_read` and `read`."""

    question = "Which title is on the topic of `objective`?"
    takes, gives = FILE, DOCUMENT
    load: Load
    # A file is read once, so it is not offered to this reader if one of these can read it.
    leaves_to: tuple["FileReader", ...] = field(default=(), kw_only=True)
    call: Caller = field(default=operator.call, kw_only=True)

    @abstractmethod
    def can_read(self, file: File) -> bool: ...

    @staticmethod
    @abstractmethod
    def read(data: bytes, name: str) -> Reading:
        """Returns the file's text, or raises UnreadableFile. It runs in a child process, without Django."""

    def accepts(self, value: File) -> bool:
        return self.can_read(value) and not any(other.can_read(value) for other in self.leaves_to)

    def run(self, artifact: Artifact[File]) -> list[Document]:
        stored = artifact.value.stored
        if stored.sha256 is None:
            raise Refused(stored.problem)
        try:
            return [Document(artifact.value, self.call(self.read, self.load(stored.sha256), stored.name))]
        except UnreadableFile as error:
            raise Refused(str(error)) from None


_special_readers: list[type[FileReader]] = []
R = TypeVar("R", bound=FileReader)


def special_reader(reader: type[R]) -> type[R]:
    """Class decorator that gives every new run a reader for files that read_document would otherwise get."""
    _special_readers.append(reader)
    return reader


@dataclass(frozen=True)
class ReadDocumentTool(FileReader):
    """Reads text, mail, web pages and Office files, and refuses whatever no other reader takes."""

    name = "read_document"
    description = "Read another file"
    leaves_pdfs: bool = False

    def can_read(self, file: File) -> bool:
        return not (self.leaves_pdfs and file.kind == FileKind.PDF)

    @staticmethod
    def read(data: bytes, name: str) -> Reading:
        return documents.read_document(data, name)


class _ReadDocumentWithoutPdfsTool(ReadDocumentTool):
    """The same tool in a run with PDF reading off, which holds for a PDF attached to a file too."""

    @staticmethod
    def read(data: bytes, name: str) -> Reading:
        return documents.read_document(data, name, attached_pdfs=False)


@special_reader
class ReadPdfTool(FileReader):
    name = "read_pdf"
    description = "Read a PDF"

    def can_read(self, file: File) -> bool:
        return file.kind == FileKind.PDF

    @staticmethod
    def read(data: bytes, name: str) -> Reading:
        return documents.read_pdf(data)


@dataclass(frozen=True)
class SplitStatementsTool(Tool[Document]):
    name = "split_statements"
    description = "Split an open document into statements"
    question = FileReader.question
    takes, gives = DOCUMENT, STATEMENT
    call: Caller = operator.call

    def run(self, artifact: Artifact[Document]) -> list[Statement]:
        try:
            return in_context(self.call(_split, artifact.value.reading))
        except UnreadableFile as error:
            raise Refused(str(error)) from None


def _split(reading: Reading) -> list[documents.Statement]:
    """Splits a document, and gives up as soon as it has more statements than any run may hold."""
    statements = list(islice(_without_table_headers(reading), MAX_RUN_STATEMENTS + 1))
    if len(statements) > MAX_RUN_STATEMENTS:
        raise UnreadableFile(f"The run would pass its limit of {MAX_RUN_STATEMENTS:,} statements.")
    return statements


def _without_table_headers(reading: Reading) -> Iterator[documents.Statement]:
    """Yields a document's statements. A header row states nothing, and its words are in each row that it names."""
    blocks = [block for block in reading.blocks if block.role not in PAGE_ROLES]
    headers = [above for above, below in pairwise(blocks) if (above.role, below.role) == (Role.COLUMNS, Role.ROW)]
    for statement in iter_statements(reading):
        place = bisect_right(headers, statement.start, key=lambda header: header.start)
        if not place or statement.start >= headers[place - 1].end:
            yield statement


def finder_tools(
    load: Load, *, pdf: bool, readers: Container[str] | None = None, call: Caller = operator.call
) -> list[Tool[Any]]:
    """Returns a finder's tools in the order of their work. `readers` limits the special readers to those it names."""
    special: tuple[FileReader, ...] = ()
    for reader in _special_readers:
        if (pdf or reader is not ReadPdfTool) and (readers is None or reader.name in readers):
            special += (reader(load, leaves_to=special, call=call),)
    general = (ReadDocumentTool if pdf else _ReadDocumentWithoutPdfsTool)(load, leaves_to=special, call=call)
    return [ListFolderTool(load, opens_pdfs=pdf, call=call), general, *special, SplitStatementsTool(call)]
