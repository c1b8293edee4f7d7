"""Settings, Models: choosing where the installation gets its decisions from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import get_text_list
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from agents.access import SignedInRequest, agents_for, has_role, is_administrator, require_administrator, require_role
from agents.configuration.forms import ChangeForm, RootUrlField, StoredKey, one_line
from agents.configuration.routes import known_not_to_serve, routes_of
from agents.models import Event
from decisions.database import wait_for
from decisions.limits import DEADLINE_SECONDS, PATIENT_DEADLINE_SECONDS
from decisions.models import DecisionSettings
from decisions.models.settings import MAX_RETENTION_DAYS, SOURCE_SETTINGS
from decisions.probe import ProbeResult, probe, why_untestable
from decisions.routing import builtin_status
from decisions.servers import SERVERS
from decisions.sources import HOSTED_SOURCES, SOURCES_WITH_KEYS, Source

KEYS = {
    source: StoredKey(
        field=f"{source}_api_key",
        label=f"{source.entry.provider} key",
        attribute=source.key_setting,
        url="self_hosted_url" if source is Source.SELF_HOSTED else None,
    )
    for source in SOURCES_WITH_KEYS
}


class DecisionSettingsForm(ChangeForm):
    """The fields in `Meta`, and a model and a key for each hosted source in the table."""

    keys = tuple(KEYS.values())

    class Meta:
        model = DecisionSettings
        fields = [
            "enabled",
            "source",
            "self_hosted_url",
            "self_hosted_model",
            "self_hosted_server",
            "self_hosted_context_tokens",
            "self_hosted_price",
            "self_hosted_deadline",
            "text_model",
            "body_retention_days",
        ]
        field_classes = {"self_hosted_url": RootUrlField}
        labels = {
            "self_hosted_url": "Server URL",
            "self_hosted_model": "Self-hosted model",
            "self_hosted_server": "Kind of server",
            "self_hosted_context_tokens": "Context size in tokens",
            "self_hosted_price": "Price per million input tokens",
            "self_hosted_deadline": "Deadline in seconds",
            "text_model": "Text classification model",
            "body_retention_days": "Days to keep request and response bodies",
        }
        help_texts = {
            "enabled": "This does not turn on task capture, model selection, commitments or dreaming for any agent.",
            "self_hosted_url": "The root, without /v1, such as http://localhost:11434.",
            "self_hosted_model": "Blank means the first decision model that the server lists.",
            "self_hosted_server": "It sets the usual limits of that server.",
            "self_hosted_context_tokens": "How much the model reads at once. Runs fit their calls to it. "
            "Blank means the usual size for the kind of server.",
            "self_hosted_price": "In dollars, for a paid host. Blank means free.",
            "self_hosted_deadline": f"For one call. Runs allow at least {PATIENT_DEADLINE_SECONDS:g}.",
            "text_model": "Blank means each agent's fast model. Every agent's provider must serve an override.",
            "body_retention_days": f"0 keeps them for good; otherwise 1 to {MAX_RETENTION_DAYS}. "
            "Attribution, outcomes, distributions and usage always stay.",
        }

    def __init__(self, data: Mapping[str, Any] | None = None, *, instance: DecisionSettings, by: User) -> None:
        super().__init__(data, instance=instance, by=by)
        self.fields["self_hosted_server"].widget.choices = [(name, one.summary) for name, one in SERVERS.items()]
        for source in HOSTED_SOURCES:
            self.initial[source.model_setting] = getattr(instance, source.model_setting)
            self.fields[source.model_setting] = forms.CharField(
                label=f"{source.entry.provider} model",
                help_text=f"Blank means {source.entry.default_model}.",
                required=False,
                max_length=200,
                validators=[one_line],
            )

    def fields_by_source(self) -> Iterator[tuple[Source, dict[str, forms.BoundField]]]:
        """Yields each source with its `model`, `key` and `remove` fields, as far as it has them."""
        for source in Source:
            key = KEYS.get(source)
            names = {"model": source.model_setting, "key": key.field, "remove": key.remove_field} if key else {}
            yield source, {part: self[name] for part, name in names.items() if name in self.fields}

    def setting_names(self) -> list[str]:
        names = ["enabled", "source", *SOURCE_SETTINGS]
        return names + [name for name in self.Meta.fields if name not in names]

    def clean(self) -> None:
        super().clean()
        for source in HOSTED_SOURCES:
            setattr(self.instance, source.model_setting, self.cleaned_data.get(source.model_setting, ""))
        model = self.cleaned_data.get("text_model")
        # A provider that has since dropped the model must not stand in the way of other changes.
        if model and "text_model" in self.changed_data and (agents := known_not_to_serve(model)):
            names = get_text_list([f"{agent.name} ({agent.slug})" for agent in agents], "and")
            self.add_error("text_model", f"This model is not served by the provider of {names}.")

    def log(self, detail: str) -> None:
        Event.log(self.by, "changed the Decision settings", detail)


@require_safe
def first_tab(request: SignedInRequest) -> HttpResponse:
    return redirect("settings-models" if has_role(request.user) else "settings-tokens")


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
def decision_model(request: SignedInRequest) -> HttpResponse:
    posted = request.method == "POST"
    (require_administrator if posted else require_role)(request.user)
    settings = DecisionSettings.load()
    form = DecisionSettingsForm(request.POST if posted else None, instance=settings, by=request.user)
    if form.submit():
        form.report_saved(request)
        return redirect("settings-models")
    context = {
        "form": form,
        "editable": is_administrator(request.user),
        "sources": list(Source),
        "model": builtin_status(),
        "untestable": why_untestable(settings),
        "deadline": DEADLINE_SECONDS,
    }
    return render(request, "settings/models.html", context | _routes(request, settings))


@require_POST
@sensitive_post_parameters()
def preview(request: SignedInRequest) -> HttpResponse:
    """Shows the routes that saving would give. It uses the same form, so a stored key never goes to a new URL."""
    require_administrator(request.user)
    form = DecisionSettingsForm(request.POST, instance=DecisionSettings.load(), by=request.user)
    context = _routes(request, form.instance) | {"unsaved": form.changed_settings()} if form.is_valid() else {}
    return render(request, "settings/preview.html", context | {"draft": form})


@require_safe
def builtin_progress(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    model = builtin_status()
    response = render(request, "settings/builtin.html", {"model": model})
    return trigger_client_event(response, "builtin-ready") if model.state == model.State.READY else response


@require_POST
def test_connection(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    settings = DecisionSettings.load()
    reason = why_untestable(settings)
    result = ProbeResult(ok=False, detail=reason) if reason else wait_for(lambda: probe(settings))
    return render(request, "settings/test_result.html", {"result": result, "tested": settings})


def _routes(request: SignedInRequest, settings: DecisionSettings) -> dict[str, Any]:
    """Returns each different route with the agents that take it, so that a problem is stated once."""
    takers = defaultdict(list)
    for agent, route in routes_of(agents_for(request.user).filter(archived=False), settings):
        takers[route].append(agent)
    return {"routes": list(takers.items())}
