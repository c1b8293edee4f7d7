"""Stand-ins for parsers that misbehave. A child process imports this, so it must not need Django."""

import os
import re
import signal
from pathlib import Path

from agents import documents


def by_content(data, name):
    """Does what the file's first word says."""
    command, _, argument = data.decode().partition(" ")
    if command == "spin":
        if argument:
            Path(argument).write_text(str(os.getpid()))
        re.match(r"(a+)+$", "a" * 100 + "b")  # It holds the interpreter's lock, as a native parser does.
    elif command == "grow":
        bytearray(2 * 1024**3)
    elif command == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    elif command == "wait":
        signal.pause()
    print("Chatter on standard output.", flush=True)
    return documents.read_document(data, name)
