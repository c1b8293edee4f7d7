"""
Run again on a saved folder with one new file, after a restart that empties the built-in model's cache.

The new file is one in which the first run's finder has something to find. With no `--folder`, the demo is measured.
"""

from pathlib import Path

from tests.benchmarks.rig import AGENT, ended, report, served
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

ROOT = Path(__file__).parents[2]
NEW_FILE = ROOT / "tests/quality/folders/clubs/folder/thrupley-pc-march.txt"


def main(folder):
    folder = (folder or ROOT / "agents/finders/demo/folder").resolve()
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL, "MESHSITE_FOLDERS": str(folder)}) as installation:
        with served(installation) as (_, api):
            saved = new_folder(api, "Every month")
            api.post(f"{saved}/files", json={"folder": str(folder)}).raise_for_status()
            describe("The first run", ended(api, api.post(f"{saved}/runs")))
        installation.stop()
        with served(installation, "ben") as (_, api):
            describe("Again, with no change", ended(api, api.post(f"{saved}/runs")))
            again = describe("Again, with one new file", run_with_new_file(api, saved))
        installation.stop()
        with served(installation, "cy") as (_, api):
            alone = describe("That file alone", run_with_new_file(api, new_folder(api, "One file")))
    report("Passes for the other files", again - alone, "none", again == alone)


def new_folder(api, name):
    folders = f"/agents/{AGENT}/folders"
    return f"{folders}/{api.post(folders, json={'name': name}).raise_for_status().json()['id']}"


def run_with_new_file(api, saved):
    api.post(f"{saved}/files/upload", files={"file": (NEW_FILE.name, NEW_FILE.read_bytes())}).raise_for_status()
    return ended(api, api.post(f"{saved}/runs"))


def describe(name, run):
    """Reports on a run, and returns its passes."""
    usage = run["usage"]
    counts = f"{run['statements']['statements']:,} statements, {run['reused']:,} reused, {len(run['answer'])} finds"
    report(name, f"{usage['passes']:,} passes in {usage['seconds']:.0f} s; {counts}")
    return usage["passes"]
