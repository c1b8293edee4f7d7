"""The finder's tools. They know folders, files and sentences, and nothing of what is being looked for."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agents import documents
from agents.documents import FileKind, Reading, UnreadableFile
from agents.finders.artifacts import (
    DOCUMENT,
    FILE,
    FOLDER,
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

NOT_STORED = "not stored"

# Parsing one large Office file can take hundreds of megabytes, and a worker holds many runs.
_one_file_at_a_time = threading.Lock()


@dataclass(frozen=True)
class ListFolderTool(Tool[Folder]):
    """Gives each file's kind and first words, which are all that the model has to choose by."""

    name = "list_folder"
    description = "List the folder's files"
    question = "Which folder is most likely to help with `objective`?"
    takes, gives = FOLDER, FILE
    load: Load
    opens_pdfs: bool = False

    def run(self, artifact: Artifact[Folder]) -> list[File]:
        return [self._describe(stored) for stored in artifact.value.files]

    def _describe(self, stored: StoredFile) -> File:
        if stored.sha256 is None:
            return File(stored, NOT_STORED, "")
        with _one_file_at_a_time:
            data = self.load(stored.sha256)
            kind = documents.kind_of(data)
            closed = kind == FileKind.PDF and not self.opens_pdfs
            return File(stored, kind, "" if closed else documents.preview(data, stored.name))


@dataclass(frozen=True)
class FileReader(Tool[File]):
    """A tool that reads a file into a document. A subclass gives its `name`, `description`, `can_read` and `read`."""

    question = "Which title is on the topic of `objective`?"
    takes, gives = FILE, DOCUMENT
    load: Load
    # A file is read once, so it is not offered to this reader if one of these can read it.
    leaves_to: tuple["FileReader", ...] = field(default=(), kw_only=True)

    @abstractmethod
    def can_read(self, file: File) -> bool: ...

    @abstractmethod
    def read(self, data: bytes, name: str) -> Reading:
        """Returns the file's text, or raises UnreadableFile."""

    def accepts(self, value: File) -> bool:
        return self.can_read(value) and not any(other.can_read(value) for other in self.leaves_to)

    def run(self, artifact: Artifact[File]) -> list[Document]:
        stored = artifact.value.stored
        if stored.sha256 is None:
            raise Refused(stored.problem)
        try:
            with _one_file_at_a_time:
                return [Document(artifact.value, self.read(self.load(stored.sha256), stored.name))]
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

    def read(self, data: bytes, name: str) -> Reading:
        return documents.read_document(data, name)


@special_reader
class ReadPdfTool(FileReader):
    name = "read_pdf"
    description = "Read a PDF"

    def can_read(self, file: File) -> bool:
        return file.kind == FileKind.PDF

    def read(self, data: bytes, name: str) -> Reading:
        return documents.read_pdf(data)


class SplitStatementsTool(Tool[Document]):
    name = "split_statements"
    description = "Split an open document into statements"
    question = FileReader.question
    takes, gives = DOCUMENT, STATEMENT

    def run(self, artifact: Artifact[Document]) -> list[Statement]:
        return in_context(documents.split_statements(artifact.value.reading))


def finder_tools(load: Load, *, pdf: bool, readers: Container[str] | None = None) -> list[Tool[Any]]:
    """Returns a finder's tools in the order of their work. `readers` limits the special readers to those it names."""
    special: tuple[FileReader, ...] = ()
    for reader in _special_readers:
        if (pdf or reader is not ReadPdfTool) and (readers is None or reader.name in readers):
            special += (reader(load, leaves_to=special),)
    general = ReadDocumentTool(load, leaves_to=special)
    return [ListFolderTool(load, opens_pdfs=pdf), general, *special, SplitStatementsTool()]
