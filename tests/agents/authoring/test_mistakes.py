"""A mistake in an author's file gets one clear line, before anything is asked."""

import re
import sys
from pathlib import Path

import pytest

from agents.authoring.loading import from_file
from meshsite.thinker import ThinkerError, run_scripted
from tests.support import inbox

SOURCE = Path(inbox.__file__).read_text()
TOOLS, MESSAGE = "tools=[list_tickets, open_ticket]", "@dataclass(frozen=True)\nclass Message:\n"
CONDITIONS = '["Does `message` threaten to cancel?"]'
MISTAKES = [
    ("(inbox: Inbox)", "(inbox)", "list_tickets has no annotation on `inbox`"),
    (" -> list[Ticket]:", ":", "list_tickets has no return annotation"),
    (" -> list[Ticket]:", " -> None:", "list_tickets is annotated to give nothing"),
    (" -> list[Ticket]:", " -> list:", "list_tickets gives list, which is not a dataclass"),
    (" -> list[Ticket]:", " -> set[Ticket]:", "list_tickets gives set["),
    (" -> list[Ticket]:", " -> 'list[Tiket]':", "The annotations of list_tickets cannot be read (NameError"),
    ("(inbox: Inbox)", "(inbox: str)", "list_tickets takes str, which is not a dataclass"),
    ("(inbox: Inbox)", "(inbox: Inbox, limit: int)", "list_tickets must take exactly one argument"),
    ('@tool("List the tickets")', "@tool", "list_tickets has no description"),
    ('@tool("List the tickets")', "", "list_tickets is not a tool"),
    ('"List the tickets"', '"List", timeout=0', "timeout is a number of seconds"),
    ("list_tickets", "finish", "A tool cannot be called finish"),
    ("list[Message | Ticket]", "list[Ticket]", "No tool gives Message"),
    (TOOLS, "tools=[open_ticket]", "open_ticket takes Ticket, which nothing leads to from `start`"),
    (TOOLS, "tools=[list_tickets, open_ticket, open_ticket]", "Two tools are called open_ticket"),
    (TOOLS, "tools=open_ticket", "`tools` must be a list"),
    (MESSAGE, "@dataclass\nclass Message:\n", "open_ticket gives Message, which is not frozen"),
    (MESSAGE, f"import socket\n{MESSAGE}    wire: socket.socket\n", "Message.wire cannot be stored"),
    (MESSAGE, f"import typing\n{MESSAGE}    reply: typing.Callable\n", "Message.reply cannot be stored"),
    (MESSAGE, f"{MESSAGE}    anything: object\n", "Message.anything cannot be stored"),
    ("start=Inbox", "start=Inbox('a')", "`start` must be a class or a function"),
    ("start=Inbox", "start=Message", "Message needs more arguments"),
    ("start=Inbox", "start=lambda text: [Inbox(text)] * 2", "`start` gave 2 values, and must give one Inbox"),
    ("start=Inbox", "start=lambda text: Inbox(print)", "One Inbox cannot be stored"),
    (CONDITIONS, '"Is it angry?"', "`conditions` must be a list"),
    (CONDITIONS, '["Is it angry? " * 50]', "each condition to 80 tokens"),
    ("answer=Message", "answer=Message, threshold=70", "`threshold` must be a number from 0 to 1"),
    ("answer=Message", "answer=Message, turns=3", "unexpected keyword argument 'turns'"),
    ("thinker = Thinker(", "agent = Thinker(", "mine.py has no thinker"),
    ("from dataclasses", "import nothing_of_the_kind\nfrom dataclasses", "mine.py, line 6: ModuleNotFoundError"),
    ("from dataclasses import", "from import", "SyntaxError: invalid syntax (mine.py, line 6)"),
]


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.mark.parametrize(("right", "wrong", "line"), MISTAKES, ids=[line for *_, line in MISTAKES])
def test_a_mistake_gets_one_line(tmp_path, right, wrong, line):
    assert right in SOURCE
    (tmp_path / "mine.py").write_text(SOURCE.replace(right, wrong))
    with pytest.raises(ThinkerError, match=re.escape(line)) as raised:
        from_file(tmp_path / "mine.py").begin()
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["json.py", "my agent.v2.py", "agent"])
def test_a_file_loads_whatever_its_name_and_however_it_was_saved(tmp_path, name):
    (tmp_path / "inbox_neighbour.py").write_text("")
    source = SOURCE.replace(
        "from dataclasses", "from __future__ import annotations\nimport inbox_neighbour\nfrom dataclasses"
    )
    (tmp_path / name).write_text(source, encoding="utf-8-sig", newline="\r\n")
    assert len(run_scripted(from_file(tmp_path / name)).answer) == 5
    assert sys.modules["json"].dumps
