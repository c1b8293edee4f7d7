"""The API route by which an application reports the right answer to a call."""

from typing import Any

from django.http import Http404
from ninja import Field, Router, Schema, Status
from pydantic import StrictInt, StrictStr

from agents.named import outcomes
from agents.named.api import D
from agents.named.examples.api import Labels
from agents.named.pages import active_decision
from agents.web.api import AskingTokenAuth, Input, TokenRequest, invalid, refusal
from agents.web.paging import LARGEST_ID
from decisions.providers.strict_json import InvalidRequest

router = Router(tags=["Examples"])


class OutcomeIn(Input):
    reference: StrictStr | StrictInt | None = Field(None, description="Labels the latest call that carried it.")
    call_id: int | None = Field(None, ge=0, le=LARGEST_ID)
    labels: Labels


class OutcomeOut(Schema):
    call_id: int
    labels: dict[str, str]
    example_id: int | None = Field(description="Null when the call's text is gone.")


@router.post(f"{D}/outcomes", response={201: OutcomeOut}, auth=AskingTokenAuth(), summary="Report the right answer")
def report_outcome(request: TokenRequest, slug: str, name: str, body: OutcomeIn) -> Status[dict[str, Any]]:
    """Give `reference` or `call_id`. The latest outcome counts, and the call's text becomes an example."""
    decision = active_decision(request, slug, name)
    if (body.reference is None) == (body.call_id is None):
        raise invalid({"reference": "Give either `reference` or `call_id`."})
    if body.call_id is None:
        call = outcomes.latest_call(decision, str(body.reference).strip())
    else:
        call = decision.calls().filter(pk=body.call_id).first()
    if call is None:
        raise Http404
    try:
        labels, example = outcomes.report(call, body.labels, by=request.user)
    except InvalidRequest as error:
        raise refusal(error) from None
    return Status(201, {"call_id": call.pk, "labels": labels, "example_id": example and example.pk})
