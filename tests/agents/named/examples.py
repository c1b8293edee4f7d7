"""What the tests of examples, outcomes and Measure share."""

from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from agents.named.asking import ask
from agents.named.examples import store
from agents.named.examples.files import Draft
from agents.named.models import ExampleSource
from decisions.models import Call, CallBody
from decisions.routing import destination_of, route_for

API = "/api/agents/assistant/decisions/tickets"
PAGE = "/agents/assistant/decisions/tickets"


def give(decision, labels, question="queue"):
    """Adds an example for each text in `labels`."""
    drafts = [Draft(text, {question: option}) for text, option in labels.items()]
    store.add(decision, drafts, source=ExampleSource.API, by=None)


def stored(decision):
    return {each.text: each.labels for each in decision.examples.order_by("pk")}


def asked(decision, state, **options):
    version = decision.versions.select_related("decision").latest("number")
    return async_to_sync(ask)(decision.agent.asker, version, state, **options).call


def as_file(content):
    return SimpleUploadedFile("tickets.csv", content.encode() if isinstance(content, str) else content)


def upload(client, content, **fields):
    return Client.post(client, f"{API}/examples", {"file": as_file(content), **fields})


def downloaded(response):
    async def read():
        return b"".join([piece async for piece in response.streaming_content])

    return async_to_sync(read)()


def with_examples(decision, text):
    """Gives a decision an example, a call to report on and a finished measurement, and returns their ids."""
    give(decision, {text: "billing"})
    version, example = decision.current, decision.examples.get(text=text)
    call = Call.objects.create(
        agent=decision.agent, purpose=decision.name, version_id=version.pk, abandoned_after=timezone.now()
    )
    CallBody.objects.create(call=call, request=b"", reference="T-1")
    route = async_to_sync(route_for)(decision.agent.asker)
    measurement = version.measurements.create(status="finished", destination=destination_of(route))
    answered = {"example": example, "labels": example.labels, "state": "answered", "call": call}
    # Enough right answers for a threshold to be suggested, and one mistake.
    for answer in [["billing", 0.97]] * 16 + [["sales", 0.5]]:
        measurement.items.create(answers={"queue": answer}, **answered)
    return {"example": example.pk, "measurement": measurement.pk}
