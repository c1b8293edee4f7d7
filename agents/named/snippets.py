"""Writes the code with which a program asks a decision: for curl, TypeSafe's client and Pydantic AI."""

import json
import keyword
import re
import shlex
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from agents.named.models import Version
from decisions.limits import PATIENT_DEADLINE_SECONDS
from decisions.questions import BACKTICKED, PATH, PATH_STEP, Choice, Question, Questions, Score

TEXT, REFERENCE = "Your text goes here.", "case-1042"
WIDTH = 80
# TypeSafe's client would give up after 10 seconds and ask again, while the built-in model was still at work.
CLIENT_TIMEOUT_SECONDS = round(PATIENT_DEADLINE_SECONDS) + 10


@dataclass(frozen=True)
class Snippet:
    key: str
    title: str
    install: str
    code: str


def snippets_for(version: Version, site_url: str) -> list[Snippet]:
    """Returns the snippets. Each takes its token from MESHSITE_TOKEN. `site_url` ends in a slash."""
    base_url = f"{site_url}api/agents/{version.decision.agent.slug}"
    return [
        Snippet("curl", "curl", "", _curl(version, base_url)),
        Snippet("typesafe", "typesafe-sdk", "pip install typesafe-sdk", _typesafe(version, base_url)),
        Snippet("pydantic", "Pydantic AI", "pip install pydantic-ai-slim", _pydantic_ai(version, base_url)),
    ]


def sample_state(questions: Questions) -> str | dict[str, str]:
    """Returns a state to start from: an object with the parts that the questions name in backticks, or plain text."""
    words = [each.instructions for each in questions.values() if isinstance(each.instructions, str)]
    paths = [path for text in words for path in BACKTICKED.findall(text) if PATH.fullmatch(path)]
    return {PATH_STEP.findall(path)[0]: TEXT for path in paths} or TEXT


def _curl(version: Version, base_url: str) -> str:
    body = json.dumps({"state": sample_state(version.questions), "reference": REFERENCE}, ensure_ascii=False)
    return f"""\
curl {shlex.quote(f"{base_url}/decisions/{version.decision.name}/ask")} \\
  -H "Authorization: Bearer $MESHSITE_TOKEN" \\
  -H "Content-Type: application/json" \\
  -d {shlex.quote(body)}"""


def _typesafe(version: Version, base_url: str) -> str:
    questions = "\n".join(f"    {_literal(name)}: {_outline(each)}," for name, each in version.questions.items())
    return f"""\
import os
from typesafe_sdk import RetryPolicy, TypeSafeClient

# The ids and options must be the decision's. The wording comes from Meshsite.
questions = {{
{questions}
}}
client = TypeSafeClient(
    base_url={_literal(base_url)},
    api_key=os.environ["MESHSITE_TOKEN"],
    timeout={CLIENT_TIMEOUT_SECONDS},
    retry=RetryPolicy(max_retries=0),
)
reply = client.system_one(
    state={_literal(sample_state(version.questions))},
    questions=questions,
    extra_headers={_headers(version, indent=4)},
)
print(reply.answers)"""


def _pydantic_ai(version: Version, base_url: str) -> str:
    questions, state = version.questions, sample_state(version.questions)
    fields = "\n".join(_field(name, each, number) for number, (name, each) in enumerate(questions.items(), 1))
    scores = any(isinstance(each, Score) for each in questions.values())
    choices = any(isinstance(each, Choice) for each in questions.values())
    typing = ", ".join(["Annotated"] * scores + ["Literal"] * choices)
    names = ", ".join(["Agent"] + ["Rubric"] * scores + ["StructuredContent"] * isinstance(state, dict))
    imports = "\n".join(["import os", *([f"from typing import {typing}"] if typing else [])])
    prompt = f"[StructuredContent({_literal(state)})]" if isinstance(state, dict) else _literal(state)
    return f"""\
{imports}
from pydantic import BaseModel, Field
from pydantic_ai import {names}
from pydantic_ai.models.system_one import SystemOneModel
from pydantic_ai.providers.system_one import SystemOneProvider

# The fields and options must be the decision's. The wording comes from Meshsite.
class Answers(BaseModel):
{fields}

provider = SystemOneProvider(
    base_url={_literal(base_url)},
    api_key=os.environ["MESHSITE_TOKEN"],
)
agent = Agent(SystemOneModel("meshsite", provider=provider), output_type=Answers)
headers = {_headers(version, indent=0)}
result = agent.run_sync(
    {prompt},
    model_settings={{"extra_headers": headers}},
)
print(result.output)"""


def _outline(question: Question) -> str:
    """Returns the least that a client can send for a question, as Python."""
    if isinstance(question, Choice):
        return f'{{"type": "choice", "criteria": dict.fromkeys([{_items(question.option_names)}])}}'
    if isinstance(question, Score):
        return f'{{"type": "score", "criteria": [{_items(_levels(question))}]}}'
    return f'{{"type": "noul", "instructions": {_literal(_words(question))}}}'


def _field(name: str, question: Question, number: int) -> str:
    """Returns a question as a field of a Pydantic model. An id that cannot be an attribute becomes an alias."""
    if isinstance(question, Choice):
        annotation = f"Literal[{_items(question.option_names)}]"
    elif isinstance(question, Score):
        annotation = f"Annotated[int, Rubric([{_items(_levels(question))}])]"
    else:
        annotation = "bool"
    usable = re.fullmatch("[a-z][a-z0-9_]*", name) and not (keyword.iskeyword(name) or hasattr(BaseModel, name))
    attribute, alias = (name, "") if usable else (f"question_{number}", f"alias={_literal(name)}, ")
    return f"    {attribute}: {annotation} = Field({alias}description={_literal(_words(question))})"


def _headers(version: Version, *, indent: int) -> str:
    headers = {"X-Meshsite-Decision": version.decision.name, "X-Meshsite-Reference": REFERENCE}
    return textwrap.indent(json.dumps(headers, indent=4), " " * indent).lstrip()


def _items(values: Iterable[str]) -> str:
    """Returns the inside of a Python list. One that is too long for a line is spread over several."""
    lines = [""]
    for item in map(_literal, values):
        if lines[-1] and len(lines[-1]) + len(item) > WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    if len(lines) == 1:
        return lines[0].removesuffix(", ")
    return "".join(f"\n        {line.rstrip()}" for line in lines) + "\n    "


def _words(question: Question) -> str:
    return question.instructions if isinstance(question.instructions, str) and question.instructions else "Which?"


def _levels(question: Score) -> list[str]:
    return [level if isinstance(level, str) and level else str(number) for number, level in enumerate(question.levels)]


def _literal(value: str | dict[str, str]) -> str:
    """Returns text, or an object of texts, as Python. JSON's quoting is also Python's."""
    return json.dumps(value, ensure_ascii=False)
