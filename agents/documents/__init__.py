"""Reads a file's bytes into text, and splits that text into statements: sentences, headings and table rows."""

from .archives import member_names
from .english import looks_english
from .kinds import FileKind, kind_of
from .limits import MAX_CHARACTERS, MAX_FILE_BYTES, MAX_STATEMENT_TOKENS, MAX_UNPACKED_BYTES
from .readers import preview, read_document, read_pdf
from .reading import Block, Reading, Role, UnreadableFile
from .statements import Statement, split_statements
from .tokens import clip, estimate_tokens

# Earlier names, which programs may still import.
Kind = FileKind
Refusal = UnreadableFile

__all__ = [
    "MAX_CHARACTERS",
    "MAX_FILE_BYTES",
    "MAX_STATEMENT_TOKENS",
    "MAX_UNPACKED_BYTES",
    "Block",
    "FileKind",
    "Kind",
    "Reading",
    "Refusal",
    "Role",
    "Statement",
    "UnreadableFile",
    "clip",
    "estimate_tokens",
    "kind_of",
    "looks_english",
    "member_names",
    "preview",
    "read_document",
    "read_pdf",
    "split_statements",
]
