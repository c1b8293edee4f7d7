import csv
import io
import json
import re

from asgiref.sync import async_to_sync

from agents.finders.folders import local_folder
from agents.finders.models import Finder
from agents.finders.starting import create_run
from agents.runs.turns import carry_out_run

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
FILES = {
    "minutes/june.md": "# June\r\n\r\nMs. Lee was late. The **fee** rises to £5\r\nfrom 1 July. Carried.\r\n".encode(
        "cp1252"
    ),
    "notes.txt": b"Lunch was good. The fee may rise.",
    "photo.txt": PNG,
    "zero.txt": b"",
}
FEES = {"objective": "Find the fees.", "threshold": 0.5}
COLUMNS = [
    {"name": "Was", "kind": "amount", "question": "What was it?"},
    {"name": "Now", "kind": "amount", "question": "What is it now?"},
    {"name": "From", "kind": "date", "question": "From when?"},
]


def write(root, files=FILES):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def reads_on(name, question, state):
    """Splits what it reads, never finishes, and is sure of a fee that rises and unsure of one that may."""
    if name in state.get("cells", ()):
        return picks(question)
    if question["type"] == "choice":
        return "split_statements" if "split_statements" in question["criteria"] else None
    text = state["statements"][name.partition("_")[0]]
    return 0.99 if re.search(r"fee rises|will cost|goes up", text) else 0.4 if "fee" in text else 0.01


def picks(question):
    """Takes the first of several candidates for what something was, and the last for any other cell."""
    *candidates, not_stated = question["criteria"]
    if " was " in question["instructions"]:
        return candidates[0] if len(candidates) > 1 else not_stated
    return candidates[-1]


def new_run(agent, folder, **options):
    return create_run(agent=agent, finder=Finder(**FEES), folder=local_folder(folder), **options)


def carried_out(run):
    async_to_sync(carry_out_run)(run.pk)
    run.refresh_from_db()
    return run


@async_to_sync
async def downloaded(response):
    return b"".join([piece async for piece in response.streaming_content]).decode("utf-8-sig")


def exported(client, run, **query):
    """Returns the rows of the run's CSV, and its JSON record."""
    table, record = (downloaded(client.get(f"/runs/{run.pk}/{name}", query)) for name in ("answer.csv", "record.json"))
    return list(csv.DictReader(io.StringIO(table))), json.loads(record)
