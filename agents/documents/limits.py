"""How large a file, and a statement, may be."""

MEGABYTE = 1024 * 1024

MAX_FILE_BYTES = 25 * MEGABYTE
MAX_CHARACTERS = 5_000_000
MAX_PAGES = 5_000
MAX_STATEMENT_TOKENS = 280
MAX_HEADING_TOKENS = 48

# An Office file is parsed whole, and its memory follows its elements and cells more closely than its bytes.
MAX_UNPACKED_BYTES = 100 * MEGABYTE
MAX_ELEMENTS = 600_000
MAX_SHEET_AREA = 1_000_000

# These hold for all the attachments of one file together, including attachments of attachments.
MAX_ATTACHMENT_DEPTH = 8
MAX_ATTACHMENTS = 1_000
MAX_ATTACHMENT_BYTES = 50 * MEGABYTE
