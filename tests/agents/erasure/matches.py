"""A search as a worker would leave it, for the tests that walk every route."""

from agents.erasure.models import Erasure
from decisions.secrets import seal


def a_search(message=None, status="finished"):
    stage = "review" if status == "finished" else "searching"
    erasure = Erasure.objects.create(sealed_text=seal("Somebody"), stage=stage, status=status)
    if message:
        place = {"place": "message", "key": message.pk, "conversation_id": message.conversation_id}
        excerpts = seal(f'[["", "{message.text}", ""]]')
        erasure.matches.create(certainty=2, ticked=True, round=0, sealed_excerpts=excerpts, **place)
    return erasure


def with_a_search(message):
    erasure = a_search(message)
    return {"search": f"/settings/erasure/{erasure.pk}", "search_api": f"/api/erasures/{erasure.pk}"}
