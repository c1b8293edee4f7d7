from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.access import has_role
from agents.ledger.admin.calls import CallAdmin
from decisions.models import Call


class LedgerSite(admin.AdminSite):
    """Open to anyone with a role, and to reading only. Signing in and out are the site's own pages."""

    def __init__(self) -> None:
        super().__init__()
        self.register(Call, CallAdmin)

    def has_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> Any:
            if not self.has_permission(request):
                raise PermissionDenied("The ledger is open to people with a role on an agent.")
            return view(request, **arguments)

        return never_cache(require_safe(guarded))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            path("", self.admin_view(self.index), name="index"),
            path("decisions/call/", include(self.get_model_admin(Call).urls)),
        ]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:  # type: ignore[override]
        return redirect("admin:decisions_call_changelist")
