"""The API routes that list an agent's calls, read one of them, and erase its bodies."""

from datetime import date, datetime
from typing import Any, NoReturn

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError

from agents.access import Need, agent_for
from agents.ledger import bodies
from agents.ledger.forged import show_or_warn
from agents.ledger.listing import Selection, page_of
from agents.ledger.names import named_answers, named_verdict, names_of, version_of, versions_by_id
from agents.named.models import Version
from agents.sealing.status import CallCheck, check_call
from agents.web.api import TokenRequest
from agents.web.paging import MAX_PAGE_SIZE, PAGE_SIZE, position_at
from decisions.errors import ErrorKind
from decisions.models import Call, Outcome

router = Router(tags=["Ledger"])


class CallFilters(Schema):
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)
    cursor: str = Field("", description="The `next_cursor` of the page before.")
    purpose: str = ""
    outcome: str = Field("", pattern=f"^({'|'.join(Outcome.values)})?$")
    model: str = Field("", description="Requested or served.")
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")
    request_id: str = Field("", description="The provider's, whole.")
    reference: str = Field("", description="The caller's, whole.")


class CallSummary(Schema):
    id: int
    purpose: str
    outcome: Outcome
    error_kind: ErrorKind | None
    provider: str
    requested_model: str
    served_model: str
    request_id: str
    latency_ms: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None = Field(description="Dollars. Null when unknown.")
    cause_kind: str
    cause_id: int | None
    created_at: datetime
    version: int | None = Field(description="Of the named decision that asked. Null also once that is deleted.")
    shortened: bool = Field(description="Whether only the start of the text was read.")
    reference: str | None = Field(description="The caller's. It is deleted with the bodies.")


class CallPage(Schema):
    items: list[CallSummary]
    next_cursor: str | None


class RecordedAnswer(Schema):
    id: str
    type: str
    choice: str | None
    probability: float | None
    probabilities: list[tuple[str, float]] = Field(description="Each option and its probability, in the order sent.")
    screened: bool
    cached: bool
    refused: bool = Field(description="The model declined this question. Only a run goes on after that.")
    lesson: str = Field(description="The digest of the lesson that gave this answer. Blank if none did.")


class RecordedVerdict(Schema):
    question: str
    choice: str
    probability: float | None
    threshold: float
    accepted: bool
    shadow: bool
    followed: str


class CallSeal(Schema):
    number: int | None = Field(description="Of the seal that lists the call. Null until it is sealed.")
    sealed_at: datetime | None
    backlog: bool = Field(description="Whether the call is from before sealing began.")
    problems: list[str] = Field(description="Empty if the call, its bodies, verdicts and labels fit their seals.")


class CallDetail(CallSummary):
    error: str
    answers: list[RecordedAnswer]
    verdicts: list[RecordedVerdict]
    explanation: str | None = Field(description="The provider's own words about a failure, while the bodies are kept.")
    request_body: str | None
    response_body: str | None
    request_sha256: str
    response_sha256: str
    pruned_at: datetime | None = Field(description="When the bodies were deleted, for whatever reason.")
    erased_at: datetime | None = Field(description="When they were erased on request.")
    seal: CallSeal


@router.get("/agents/{slug}/decision-calls", response=CallPage, summary="List calls, newest first")
def list_calls(request: TokenRequest, slug: str, filters: Query[CallFilters]) -> dict[str, Any]:
    agent = agent_for(request.user, slug)
    chosen = filters.model_dump(include={"purpose", "outcome", "model", "since", "until", "reference"})
    selection = Selection([agent.pk], search=filters.request_id, **chosen)
    page = page_of(selection, older_than=position_at(filters.cursor), size=filters.limit)
    columns = CallSummary.model_fields.keys() - {"version", "reference"}
    calls = Call.objects.filter(pk__in=page.ids).order_by("-created_at", "-pk").values(*columns, "version_id")
    versions = versions_by_id(call["version_id"] for call in calls)
    references = bodies.read_references(page.ids, by=request.user, through="the API")
    items = [_summary(call, versions.get(call["version_id"]), references.get(call["id"])) for call in calls]
    return {"items": items, "next_cursor": page.older and page.older.cursor}


@router.get("/agents/{slug}/decision-calls/{id}", response=CallDetail, summary="Read one call with its bodies")
def read_call(request: TokenRequest, slug: str, id: int) -> CallDetail:
    """Reading the bodies is logged. A call that was forged so that it cannot be read gives 409, with its problems."""
    calls = agent_for(request.user, slug).calls.all()
    return show_or_warn([id], lambda: _detail(request, get_object_or_404(calls, pk=id)), _refuse)


def _detail(request: TokenRequest, call: Call) -> CallDetail:
    body = bodies.read_body(call, by=request.user, through="the API")
    sent, received = bodies.shown(call, body)
    names = names_of(call, bodies.recover(call, bytes(body.request)) if body else None)
    answers = named_answers(call, names)
    detail = _summary(vars(call), version_of(call), body.reference if body else None) | {
        "answers": [
            vars(answer)
            | {
                "id": name,
                "type": stored["type"],
                "probability": answer.probability,
                "probabilities": list(answer.probabilities.items()),
            }
            for (name, answer), stored in zip(answers.items(), call.answers, strict=True)
        ],
        "verdicts": [named_verdict(verdict, names) for verdict in call.verdicts.all()],
        "explanation": bodies.explanation_of(call, body) or None,
        "request_body": sent.text,
        "response_body": received.text,
        "seal": _seal(check_call(call.pk)),
    }
    return CallDetail.model_validate(detail)


@router.delete("/agents/{slug}/decision-calls/{id}/bodies", response={204: None}, summary="Erase one call's bodies")
def erase_bodies(request: TokenRequest, slug: str, id: int) -> Status[None]:
    """For the agent's operators. The reference and any example made from the call go too. The call itself stays."""
    call = get_object_or_404(agent_for(request.user, slug, Need.OPERATE).calls, pk=id)
    bodies.erase(call, by=request.user, through="the API")
    return Status(204, None)


def _refuse(forged: dict[int, CallCheck]) -> NoReturn:
    problems = dict.fromkeys(str(problem) for check in forged.values() for problem in check.problems)
    raise HttpError(409, f"What is stored can no longer be read: {' '.join(problems)}")


def _seal(check: CallCheck) -> CallSeal:
    return CallSeal(
        number=check.seal.number if check.seal else None,
        sealed_at=check.seal.moment if check.seal else None,
        backlog=check.is_backlog,
        problems=[str(problem) for problem in check.problems],
    )


def _summary(columns: dict[str, Any], version: Version | None, reference: str | None) -> dict[str, Any]:
    number = version.number if version else None
    return columns | {"error_kind": columns["error_kind"] or None, "version": number, "reference": reference or None}
