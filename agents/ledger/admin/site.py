"""The ledger's pages, as a Django admin site in which no row can be edited."""

from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, cast

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from agents.access import Need, SignedInRequest, agents_for, has_role, is_administrator, may, require_role
from agents.ledger import bodies, exports, listing, summary, usage
from agents.ledger.admin.forms import FilterForm, UsageForm
from agents.ledger.admin.seals import checkpoint_file, seals_page
from agents.ledger.distributions import distributions_of
from agents.ledger.evidence.views import bundle_file, evidence_page
from agents.ledger.forged import show_or_warn
from agents.ledger.names import named_verdict, names_of, version_of
from agents.sealing.status import CallCheck, Status, check_call
from agents.web.downloads import whole_download
from agents.web.paging import LARGEST_ID
from decisions.models import Call

if TYPE_CHECKING:
    CallModelAdmin = admin.ModelAdmin[Call]
else:
    CallModelAdmin = admin.ModelAdmin


class LedgerSite(admin.AdminSite):
    """An admin site that auditors and operators may read. Signing in and out are Meshsite's own pages."""

    def __init__(self) -> None:
        super().__init__()
        self.register(Call, CallAdmin)

    def has_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> Any:
            if not self.has_permission(request):
                raise PermissionDenied("The ledger is open to auditors and operators.")
            return view(request, **arguments)

        return never_cache(require_safe(guarded))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            path("", self.admin_view(self.index), name="index"),
            path("seals/", self.admin_view(seals_page), name="seals"),
            path("seals/checkpoint.txt", self.admin_view(checkpoint_file), name="checkpoint"),
            path("evidence/", self.admin_view(evidence_page), name="evidence"),
            path("evidence/bundle.zip", self.admin_view(bundle_file), name="bundle"),
            path("decisions/call/", include(self.get_model_admin(Call).urls)),
        ]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:  # type: ignore[override]
        return redirect("admin:decisions_call_changelist")


class CallAdmin(CallModelAdmin):
    """The views of calls. Django's list counts and offsets, and its detail page is a form, so both are replaced."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Call]:
        return Call.objects.filter(agent__in=agents_for(request.user)).select_related("agent")

    def get_urls(self) -> list[URLPattern]:
        pages: list[tuple[str, Any, str]] = [
            ("", self.changelist_view, "changelist"),
            ("usage/", self.usage_view, "usage"),
            ("export.<slug:extension>", self.export_view, "export"),
            ("<int:object_id>/change/", self.call_view, "change"),
            ("<int:object_id>/<slug:side>/", self.body_view, "body"),
        ]
        return [
            path("<int:object_id>/erase/", require_POST(self.erase_view), name="decisions_call_erase"),
            *(path(url, self.admin_site.admin_view(view), name=f"decisions_call_{name}") for url, view, name in pages),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        form = FilterForm(request.GET, agents_for(request.user))
        if not form.is_valid():
            return render(request, "admin/ledger/calls.html", {"form": form}, status=400)
        page = listing.page_of(
            form.selection(), older_than=form.cleaned_data["before"], newer_than=form.cleaned_data["after"]
        )

        def show(forged: Collection[int] = ()) -> HttpResponse:
            rows = summary.rows_of([id for id in page.ids if id not in forged], by=cast(User, request.user))
            context = {"form": form, "page": page, "rows": rows, "forged": forged, "sealing": Status()}
            return render(request, "admin/ledger/calls.html", context)

        return show_or_warn(page.ids, show, warn=show)

    def export_view(self, request: HttpRequest, extension: str) -> HttpResponseBase:
        if extension not in exports.FORMATS:
            raise Http404("No such format.")
        form = FilterForm(request.GET, agents_for(request.user))
        if not form.is_valid():
            return render(request, "admin/ledger/calls.html", {"form": form}, status=400)
        return exports.FORMATS[extension](cast(SignedInRequest, request), form.selection())

    def usage_view(self, request: HttpRequest) -> HttpResponse:
        form = UsageForm(request.GET, agents_for(request.user))
        if not form.is_valid():
            return render(request, "admin/ledger/usage.html", {"form": form}, status=400)
        selection = form.selection()
        overview = usage.overview_of(selection)
        charts = usage.usage_charts(overview, form.ledger_url)
        context = {"form": form, "selection": selection, "overview": overview, "charts": charts}
        return render(request, "admin/ledger/usage.html", context)

    def call_view(self, request: HttpRequest, object_id: int) -> HttpResponse:
        def warn(forged: dict[int, CallCheck], status: int = 200) -> HttpResponse:
            context = {"id": object_id, "check": forged[object_id]}
            return render(request, "admin/ledger/call_unreadable.html", context, status=status)

        try:
            return show_or_warn([object_id], partial(self._call_page, request, object_id), warn)
        except Http404:
            # Nothing says any more whose call it was, so only those who may read every call are told that it is gone.
            if is_administrator(request.user) and object_id <= LARGEST_ID and (check := check_call(object_id)).seal:
                return warn({object_id: check}, status=404)
            raise

    def _call_page(self, request: HttpRequest, object_id: int) -> HttpResponse:
        call = get_object_or_404(self.get_queryset(request), pk=object_id)
        body = bodies.read_body(call, by=cast(User, request.user), through="the ledger")
        asked = bodies.recover(call, bytes(body.request)) if body else None
        verdicts = summary.leading_first(call)
        distributions, names = distributions_of(call, asked, verdicts), names_of(call, asked)
        verdicts = [named_verdict(verdict, names) for verdict in verdicts]
        context = {
            "call": call,
            "check": check_call(call.pk),
            "badge": summary.badge_of(call, verdicts),
            "sentence": summary.sentence_of(call, verdicts, distributions),
            "origin": summary.origin_of(call),
            "distributions": distributions,
            "verdicts": verdicts,
            "asked": asked,
            "explanation": bodies.explanation_of(call, body),
            "version": version_of(call),
            "reference": body.reference if body else "",
            "bodies": bodies.shown(call, body),
            "may_erase": call.request_sha256 and not call.erased_at and may(request.user, call.agent, Need.OPERATE),
        }
        return render(request, "admin/ledger/call.html", context)

    def erase_view(self, request: HttpRequest, object_id: int) -> HttpResponse:
        require_role(request.user)
        call = get_object_or_404(self.get_queryset(request), pk=object_id)
        erased = bodies.erase(call, by=cast(User, request.user), through="the ledger")
        messages.success(request, "The bodies are erased." if erased else "The bodies had already been erased.")
        return redirect("admin:decisions_call_change", call.pk)

    def body_view(self, request: HttpRequest, object_id: int, side: str) -> HttpResponse:
        """Downloads a body's exact bytes, which a page cannot hold when they are not text."""
        call = get_object_or_404(self.get_queryset(request), pk=object_id)
        body = side in bodies.SIDES and bodies.read_body(call, by=cast(User, request.user), through="a download")
        if not body or (content := getattr(body, side)) is None:
            raise Http404("No such body.")
        name, what = f"call-{call.pk}-{side}.json", f"The {side} of call {call.pk}"
        return whole_download(request, name, "application/octet-stream", bytes(content), what=what, agents=[call.agent])
