"""
How often the built-in model fills a table's cells rightly, for the statements in a key of cells.

A key lists each true statement's rows. A cell is null if it must be blank, a phrase (or one of several) that it must
contain, or `{"optional": [...]}` if it may also be blank. `--cells FOLDER KEY` measures another folder.
"""

import asyncio
import json
import os
import re
from collections import Counter
from importlib import import_module
from itertools import permutations
from pathlib import Path

import django

from tests.support.builtin import LARGE_MODEL, prepared_or_skip

QUALITY = Path(__file__).parents[1] / "quality"
OWN = [
    (Path(__file__).parents[2] / "agents/finders/demo/folder", QUALITY / "cells/demo.json"),
    *((QUALITY / f"folders/{name}/folder", QUALITY / f"cells/{name}.json") for name in ("clubs", "vendors")),
]
# A right cell may be this much longer than its phrase, for a title or a weekday.
SLACK = 20


def is_right(text, expected):
    phrases = (
        expected["optional"] if isinstance(expected, dict) else [expected] if isinstance(expected, str) else expected
    )
    return any(
        re.search(rf"(?<!\w){re.escape(phrase)}(?!\w|[.,]\d)", text) and len(text) <= len(phrase) + SLACK
        for phrase in phrases or ()
    )


def count_cells(rows, expected):
    """Pairs the rows with the key's as well as can be, so that a cell in the wrong row counts as wrong."""

    def counts(paired):
        total = Counter(stated=sum(isinstance(cell, str | list) for row in expected for cell in row.values()))
        for row, wanted in zip(rows, paired, strict=False):
            for key, text in row.items():
                right = is_right(text, wanted.get(key))
                total.update(filled=1, right=right, found=right and not isinstance(wanted[key], dict))
        return total

    padded = expected + [{}] * (len(rows) - len(expected))
    return max(map(counts, permutations(padded)), key=lambda total: total["right"])


async def rows_for(model, artifact, text, columns):
    """The rows as a run would store them, and the passes that they took."""
    from agents.finders.table.filling import picks_about, rows_from
    from decisions.builtin.answers import answer
    from decisions.providers.systemone import SystemOneRequest, question_document
    from decisions.questions import Answer

    picks, answers, passes = picks_about(artifact, columns), {}, 0
    for pick in picks:
        request = {"model": "builtin", "state": pick.state, "questions": {pick.name: question_document(pick.question)}}
        reply = await answer(model, SystemOneRequest.model_validate(request))
        given = reply["answers"][pick.name]
        answers[pick.name], passes = Answer(given["choice"], given["probabilities"]), passes + reply["usage"]["passes"]
    return [{key: cell["plain"] for key, cell in row.items()} for row in rows_from(picks, answers, text)], passes


async def measure(model, folder, slug, entries):
    from agents import documents
    from agents.finders.artifacts import in_context
    from agents.finders.evaluation import Expected
    from agents.finders.table.columns import columns_from
    from agents.thinker.artifacts import Artifact

    columns = columns_from(import_module("agents.finders.migrations._shipped").COLUMNS[slug])
    total = Counter()
    for entry in entries:
        reading = documents.read_document((folder / entry["file"]).read_bytes(), entry["file"])
        statements, expected = in_context(documents.split_statements(reading)), Expected(**entry)
        statement = next(one for one in statements if expected.is_met_by(entry | {"text": one.slice.text}))
        rows, passes = await rows_for(model, Artifact(1, statement), reading.text, columns)
        counts = count_cells(rows, entry["rows"])
        total.update(counts, statements=1, passes=passes, cells=len(rows) * len(columns))
        if counts["right"] < counts["filled"] or counts["found"] < counts["stated"]:
            print(f"  {'wrong' if counts['right'] < counts['filled'] else 'blank'}: {rows} from {statement.digest!r}")
    return total


async def measure_all(sets):
    from decisions.builtin.model import Model

    model = Model(prepared_or_skip(LARGE_MODEL))
    for folder, key in sets:
        for slug, entries in json.loads(key.read_text(encoding="utf-8"))["finders"].items():
            total = await measure(model, folder, slug, entries)
            print(
                f"{key.stem}, {slug}: {total['statements']} statements in {total['passes']} passes. "
                f"{total['filled']} of {total['cells']} cells filled, {total['right']} of them right. "
                f"{total['found']} of the {total['stated']} stated values found."
            )


def main(cells):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    asyncio.run(measure_all(cells or OWN))
