"""Writes a delivery's body. A name or a reference is read as it stands now, so one that was erased is not sent."""

import json
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.urls import reverse

from agents.ledger.names import version_of
from agents.monitoring.models import Alert, Delivery
from agents.monitoring.wording import described
from agents.review.cases import CaseStatus
from agents.review.models import Label
from decisions.models import CallBody


def body_of(delivery: Delivery) -> bytes:
    message = {"type": delivery.type, "timestamp": delivery.created_at, "data": _data(delivery)}
    return json.dumps(message, cls=DjangoJSONEncoder).encode()


def _data(delivery: Delivery) -> dict[str, Any]:
    facts: dict[str, Any] = delivery.facts | ({"agent": delivery.agent.slug} if delivery.agent else {})
    match delivery.type.partition(".")[0]:
        case "alert":
            as_it_fired = {"cleared_at": None, "ending": None} if delivery.type == Delivery.Type.ALERT_FIRED else {}
            return described(Alert.objects.get(pk=facts["alert"])) | as_it_fired
        case "run":
            return facts | {"url": settings.PUBLIC_URL + reverse("run", args=[facts["id"]])}
        case "case":
            label = Label.objects.select_related("verdict__call").get(pk=facts["label"])
            return {"agent": facts["agent"], **_case(label, with_reference=delivery.webhook.references)}
    return facts


def _case(label: Label, *, with_reference: bool) -> dict[str, Any]:
    """The names are null if the decision has been deleted."""
    call, question = label.verdict.call, label.verdict.question
    version = version_of(call)
    references = CallBody.objects.filter(call=call).values_list("reference", flat=True)
    return {
        "decision": version and version.decision.name,
        "version": version and version.number,
        "call_id": call.pk,
        "reference": (references.first() or None) if with_reference else None,
        "question": version and version.names.question(question),
        "status": CaseStatus.ANSWERED if label.option else CaseStatus.CANNOT_TELL,
        "answer": (version and version.names.option(question, label.option)) or None,
        "answered_at": label.created_at,
    }
