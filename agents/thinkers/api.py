"""The API's list of thinkers, and the shape of their runs. A run of any kind is started and read at one address."""

from typing import Any

from ninja import Router, Schema
from pydantic import Field

from agents.access import require_role
from agents.authoring.errors import ThinkerError
from agents.models import Agent
from agents.runs.models import Run
from agents.runs.objects import RunSummary
from agents.runs.unjudged import UnjudgedOut
from agents.thinker.tools import Refused
from agents.thinkers import starting
from agents.thinkers.registry import all_installed
from agents.web.api import TokenRequest, invalid

router = Router(tags=["Finders and runs"])


class ThinkerOut(Schema):
    slug: str
    name: str
    objective: str | None = None
    conditions: list[str] = []
    input_label: str | None = Field(default=None, description="What its input is. Null if it takes none.")
    error: str | None = Field(default=None, description="Why it cannot be loaded.")


class FoundOut(Schema):
    id: str = Field(description="Its name in the run's requests.")
    text: str = Field(description="Its line.")
    value: dict[str, Any] = Field(description="Its fields.")
    probability: float
    conditions: list[float]
    parent: str | None = Field(description="The id of what it came from.")


class RefusalOut(Schema):
    tool: str
    input: str
    reason: str


class ThinkerRunOut(RunSummary):
    thinker: str = Field(description="Its slug, or the name of its file.")
    thinker_name: str
    input: str
    moves: int = Field(description="How often a tool ran.")
    untried: int = Field(description="How often one still could have, on the values that the run had.")
    judged: int
    unjudged: int
    refusals: list[RefusalOut]
    not_judged: list[UnjudgedOut] = Field(description="What the run came to and could not judge.")
    answer: list[FoundOut]


@router.get("/thinkers", response=list[ThinkerOut])
def list_thinkers(request: TokenRequest) -> list[dict[str, Any]]:
    """The thinkers that come with Meshsite or with an installed package."""
    require_role(request.user)
    working, problems = all_installed()
    listed = [
        {
            "slug": one.slug,
            "name": one.name,
            "objective": one.thinker.objective,
            "conditions": list(one.thinker.conditions),
            "input_label": one.thinker.input_label if one.thinker.compiled.takes_input else None,
        }
        for one in working
    ]
    return [*listed, *({"slug": slug, "name": slug, "error": error} for slug, error in problems.items())]


def start(request: TokenRequest, agent: Agent, slug: str, text: str, *, wait: bool) -> Run:
    """Starts a run, or raises the 422 that names the field at fault."""
    try:
        return starting.start_run(agent=agent, slug=slug, text=text, started_by=request.user, wait=wait)
    except Refused as refusal:
        raise invalid({"input": str(refusal)}) from None
    except ThinkerError as error:
        raise invalid({"thinker": str(error)}) from None
