"""Rough guesses at how long a run takes. Judging statements is nearly all of it."""

from dataclasses import dataclass, replace

from agents.finders.artifacts import DOCUMENT, FILE, STATEMENT
from agents.finders.folders import ChosenFolder
from agents.runs.models import Run
from agents.thinker.best_first import TURN_BY_TURN_UP_TO
from agents.thinker.goal import Goal
from agents.thinker.history import History
from agents.thinker.offers import Candidates
from decisions.models import DecisionSettings

CHARACTERS_PER_STATEMENT = 90
# Bytes of a file for each character of its text. A name is all there is to go by before a file is read.
BYTES_PER_CHARACTER = {
    **dict.fromkeys(["txt", "md", "markdown", "csv", "tsv", "json", "yaml", "yml", "toml", "ini", "log", "rst", ""], 1),
    **dict.fromkeys(["eml", "html", "htm", "xml", "rtf"], 4),
    **dict.fromkeys(["docx", "odt", "xlsx", "ods", "doc", "xls"], 10),
    **dict.fromkeys(["pdf", "pptx", "odp", "ppt"], 40),
}
# The built-in model on two cores; docs/figures.md has the measurements behind these.
SECONDS_PER_PASS = 0.25
SHARE_PAST_THE_SCREEN = 0.2
SHARE_ASKED_FURTHER = 0.4
SHARE_READ_BEST_FIRST = 0.01
SECONDS_PER_EMBEDDING = 0.006
PASSES_PER_FILE = 1.5
SECONDS_PER_STATEMENT_ELSEWHERE = 0.05
# The first guess counts as this many statements of evidence, until the run's own pace outweighs it.
TRUST_IN_THE_GUESS = 30


@dataclass(frozen=True)
class Estimate:
    files: int
    byte_count: int
    statements: int
    seconds: float


def estimate(folder: ChosenFolder, goal: Goal, *, best_first: bool = True) -> Estimate:
    """Guesses a run's size and time from its files' names and sizes."""
    stored = [entry for entry in folder.entries if not entry.problem]
    statements = sum(_statements_in(entry.name, entry.byte_count) for entry in stored)
    builtin = DecisionSettings.load().uses_builtin
    choosing = min(len(stored), 6 * goal.turn_budget) * PASSES_PER_FILE * SECONDS_PER_PASS if builtin else 0
    seconds = choosing + statements * _guessed_pace(goal, builtin=builtin)
    if builtin and best_first and statements > TURN_BY_TURN_UP_TO:
        judged = min(statements, TURN_BY_TURN_UP_TO + SHARE_READ_BEST_FIRST * statements)
        seconds = statements * SECONDS_PER_EMBEDDING + judged * _guessed_pace(replace(goal, topic=""), builtin=True)
    return Estimate(
        files=len(folder.entries),
        byte_count=sum(entry.byte_count for entry in stored),
        statements=round(statements),
        seconds=seconds,
    )


def statements_expected(history: History, candidates: Candidates) -> float:
    """Counts the statements split off so far, plus a guess for each document and file that is still waiting."""
    expected = float(len(history.artifacts[STATEMENT]))
    for tool, waiting in candidates.items():
        if tool.takes == DOCUMENT:
            expected += sum(document.value.size for document in waiting) / CHARACTERS_PER_STATEMENT
        elif tool.takes == FILE:
            files = (file.value.stored for file in waiting)
            expected += sum(_statements_in(file.name, file.byte_count) for file in files if file.sha256)
    return expected


def seconds_left(run: Run, judged: int, expected: float) -> float:
    """Guesses the time that the unjudged statements will take, from the first guess and the run's pace so far."""
    goal = replace(run.goal, topic="") if run.curve else run.goal
    guessed = TRUST_IN_THE_GUESS * _guessed_pace(goal, builtin=run.builtin)
    pace = (run.seconds + guessed) / (max(0, judged - run.reused) + TRUST_IN_THE_GUESS)
    return max(0, expected - judged) * pace


def _guessed_pace(goal: Goal, *, builtin: bool) -> float:
    """Returns the seconds that one statement is likely to take."""
    if not builtin:
        return SECONDS_PER_STATEMENT_ELSEWHERE
    passes = 1 + SHARE_ASKED_FURTHER * (len(goal.asked_conditions) - 1)
    return SECONDS_PER_PASS * passes * (SHARE_PAST_THE_SCREEN if goal.topic else 1)


def _statements_in(name: str, byte_count: int) -> float:
    base = name.rpartition("/")[2]
    density = BYTES_PER_CHARACTER.get(base.rpartition(".")[2].lower() if "." in base else "")
    return byte_count / density / CHARACTERS_PER_STATEMENT if density else 0
