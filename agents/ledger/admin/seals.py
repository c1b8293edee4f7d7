"""The page that shows how far the ledger is sealed, and the download of a checkpoint."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.access import is_administrator
from agents.ledger.seals_api import checkpoint_download
from agents.sealing.status import NoCheckpoint, Status


def seals_page(request: HttpRequest, refusal: str = "") -> HttpResponse:
    context = {"sealing": Status(), "sees_all": is_administrator(request.user), "refusal": refusal}
    return render(request, "admin/ledger/seals.html", context, status=409 if refusal else 200)


def checkpoint_file(request: HttpRequest) -> HttpResponse:
    try:
        return checkpoint_download(request)
    except NoCheckpoint as error:
        return seals_page(request, str(error))
