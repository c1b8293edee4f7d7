"""Settings, Agents: creating and changing an agent."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import (
    Need,
    SignedInRequest,
    agent_for,
    agents_for,
    is_administrator,
    may,
    require_administrator,
    require_role,
)
from agents.background.models import Resumable
from agents.configuration.forms import BaseUrlField, ChangeForm, StoredKey
from agents.configuration.routes import route_of, routes_of
from agents.configuration.text_checks import try_text_models, why_untestable
from agents.models import Agent, Event
from decisions.models import DecisionSettings
from decisions.models.settings import MAX_RETENTION_DAYS
from decisions.spending import spent_today

CONVERSATION_SETTINGS = ["heartbeat_model", "capture", "model_selection", "commitments", "dreaming"]


class AgentForm(ChangeForm):
    keys = (StoredKey("provider_api_key", "Provider key", "sealed_provider_key", url="provider_url"),)

    class Meta:
        model = Agent
        fields = [
            "slug",
            "name",
            "provider_url",
            "provider_type",
            "provider_tools",
            "provider_logprobs",
            "reasoning_effort",
            "primary_model",
            "fast_model",
            "heartbeat_model",
            "capture",
            "model_selection",
            "commitments",
            "dreaming",
            "daily_spend_cap",
            "body_retention_days",
            "archived",
        ]
        field_classes = {"provider_url": BaseUrlField}
        labels = {
            "provider_url": "Provider URL",
            "daily_spend_cap": "Daily spend cap in dollars",
            "body_retention_days": "Days to keep request and response bodies",
        }
        help_texts = {
            "slug": "Names the agent in URLs and commands. It cannot be changed later.",
            "provider_url": "An OpenAI-compatible base URL, such as http://localhost:11434/v1. "
            "For Azure, paste the endpoint and give your deployments' names as the models.",
            "provider_type": "Automatic goes by the URL and the model's name. Choose one if a proxy hides both.",
            "provider_tools": "Turn off for a model that cannot call them. The agent then replies in words only.",
            "reasoning_effort": "For replies. None also applies to text classification.",
            "provider_logprobs": "They give a text classifier its probabilities. Turn off if the model rejects them.",
            "primary_model": "Writes replies and does the work.",
            "fast_model": "For light turns and text classification. Blank means the primary model.",
            "heartbeat_model": "Follows up commitments and dreams. Blank means the fast model.",
            "capture": "Off: a request for work is an ordinary message. Shadow: it is judged and recorded, and nothing "
            "follows. On: a clear request becomes a commitment, if Commitments is on too.",
            "model_selection": "Off: the primary model always answers. Shadow: the choice is only recorded. "
            "On: the fast model answers simple turns. It needs a decision model.",
            "commitments": "Off: the agent neither takes on nor tracks commitments.",
            "dreaming": "Off: the agent does not go back over its memories in the background. On needs a provider.",
            "daily_spend_cap": "For decisions, by UTC day. Blank means no cap. Only an administrator changes it.",
            "body_retention_days": f"1 to {MAX_RETENTION_DAYS}, or blank to follow the installation. The shorter of "
            "the two applies. Bodies that are already older are deleted within a minute of saving, for good.",
            "archived": "An archived agent takes no new work, but runs that have begun go on until they end or "
            "are cancelled. Its runs, conversations and ledger stay.",
        }

    def __init__(self, data: Mapping[str, Any] | None = None, *, instance: Agent, by: User) -> None:
        super().__init__(data, instance=instance, by=by)
        self.fields["slug"].widget.attrs["readonly"] = instance.pk is not None
        self.fields["daily_spend_cap"].disabled = not is_administrator(by)
        if instance.daily_spend_cap is not None:
            self.initial["daily_spend_cap"] = f"{instance.daily_spend_cap.normalize():f}"

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"]
        if self.instance.pk is None:
            return slug.lower()
        if slug != self.instance.slug:
            raise ValidationError("A slug cannot be changed, since clients and links rely on it.")
        return slug

    def clean_provider_tools(self) -> bool:
        # A page from an earlier release has neither field, which must not read as an unticked box.
        return bool(
            self.cleaned_data["provider_tools"] if "provider_type" in self.data else self.instance.provider_tools
        )

    def clean_daily_spend_cap(self) -> Any:
        field, cap = self.fields["daily_spend_cap"], self.cleaned_data["daily_spend_cap"]
        if field.disabled and "daily_spend_cap" in self.data and field.to_python(self.data["daily_spend_cap"]) != cap:
            raise PermissionDenied("Only an administrator can change a spend cap.")
        return cap

    def submit(self) -> bool:
        try:
            return super().submit()
        except IntegrityError:
            self.add_error("slug", "Another agent has just taken this slug.")
            return False

    def log(self, detail: str) -> None:
        action = "created an agent" if self.before.pk is None else "changed an agent"
        Event.log(self.by, action, detail, agent=self.instance)


@require_http_methods(["GET", "HEAD", "POST"])
def agent_list(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    form = AgentForm(instance=Agent(), by=request.user)
    if request.method == "POST":
        require_administrator(request.user)
        form = AgentForm.amending(Agent(), request.POST.dict(), by=request.user)
        if form.submit():
            messages.success(request, f"{form.instance.name} was created. Give people a role on it under People.")
            return redirect("settings-agent", form.instance.slug)
    routes = routes_of(agents_for(request.user).order_by("archived", "id"), DecisionSettings.load())
    agents = [(agent, route, spent_today(agent.pk)) for agent, route in routes]
    return render(request, "settings/agents.html", {"agents": agents, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
def agent_page(request: SignedInRequest, slug: str) -> HttpResponse:
    posted = request.method == "POST"
    agent = agent_for(request.user, slug, Need.OPERATE if posted else Need.READ)
    form = AgentForm(request.POST if posted else None, instance=agent, by=request.user)
    if form.submit():
        form.report_saved(request)
        return redirect("settings-agent", slug)
    context = {
        "agent": agent,
        "form": form,
        "editable": may(request.user, agent, Need.OPERATE),
        "route": route_of(agent, DecisionSettings.load()),
        "untestable": why_untestable(agent),
        "retention_days": DecisionSettings.load().retention_days_for(agent.body_retention_days),
        "spent": spent_today(agent.pk),
        "runs_going": agent.runs.filter(status__in=Resumable.ACTIVE).order_by("pk").only("pk", "agent"),
        "converses": agent.conversations.exists() or not form.errors.keys().isdisjoint(CONVERSATION_SETTINGS),
    }
    return render(request, "settings/agent.html", context)


@require_POST
def test_text_models(request: SignedInRequest, slug: str) -> HttpResponse:
    agent = agent_for(request.user, slug, Need.OPERATE)
    untestable = why_untestable(agent)
    context = {"agent": agent, "untestable": untestable, "result": None if untestable else try_text_models(agent)}
    return render(request, "settings/text_test.html", context)
