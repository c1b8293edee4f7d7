"""The OpenAPI document and its page, served from this installation to people who belong to it."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import Swagger

from agents.access import bearer_secret
from agents.models import Token

View = Callable[..., HttpResponse]


class LocalDocs(Swagger):
    """Swagger UI from our own static files, with nothing loaded from another host."""

    template = "api/docs.html"


def signed_in_or_with_token(view: View) -> View:
    """Lets a view be seen by anyone who is signed in or sends a valid token."""

    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated or Token.find(bearer_secret(request)):
            return view(request, **kwargs)
        if request.path.endswith(".json"):
            return JsonResponse({"detail": Token.why_refused(bearer_secret(request))}, status=401)
        return redirect_to_login(request.path)

    return guarded
