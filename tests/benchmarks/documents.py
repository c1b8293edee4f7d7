"""
The processor time that splitting and reading take. It needs no database and no model.

    python -m tests.benchmarks documents [--folder FOLDER]

Splitting is measured on one paragraph of each kind, and on one ten times as long. Reading is measured on the folder's
files, or the demo's, in a new process, so that imports count.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

from agents.documents import read_document, split_statements

ROOT = Path(__file__).parents[2]
# What each paragraph repeats, and the length of the longer one in characters.
PARAGRAPHS = {
    "prose": ("The committee met on Monday (in the hall). Ms. Lee said that fees rise by 5.5% in May. ", 1_000_000),
    "Chinese": ("理事会决定从四月一日起提高会费。", 1_000_000),
    "Chinese with no stops": ("理事会决定提高会费", 1_000_000),
    "<!--": ("<!--", 1_000_000),
    '". "': ('". "', 4_000_000),
    "?! ": ("?! ", 1_000_000),
}
READ_FOLDER = """
import sys
from pathlib import Path
from agents import documents
for file in filter(Path.is_file, Path(sys.argv[1]).rglob("*")):
    data = file.read_bytes()
    try:
        is_pdf = documents.kind_of(data) == "PDF"
        documents.split_statements(documents.read_pdf(data) if is_pdf else documents.read_document(data, file.name))
    except documents.Refusal:
        pass
"""


def seconds_to_split(unit, length):
    data = (unit * (length // len(unit))).encode()
    started = time.process_time()
    split_statements(read_document(data, "long.txt"))
    return time.process_time() - started


def seconds_to_read(folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", READ_FOLDER, folder.resolve()], cwd=ROOT, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder):
    folder = folder or ROOT / "agents/finders/demo/folder"
    for name, (unit, length) in PARAGRAPHS.items():
        short, long = (min(seconds_to_split(unit, size) for _ in range(2)) for size in (length // 10, length))
        print(f"{name}: {short:.2f} s, and {long:.2f} s for {length:,} characters: {long / short:.1f} times as long")
    files = sum(map(Path.is_file, folder.rglob("*")))
    print(f"Reading and splitting {files} files: {min(seconds_to_read(folder) for _ in range(5)):.2f} s at best of 5")
