"""What a review page is about: one purpose or finder, over the agents that the person may see."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import QueryDict

from agents.access import SignedInRequest, agent_for, agents_for
from agents.models import Agent
from agents.review.calibration import Served, alias_changes, models_served
from agents.review.subjects import Subject, subject_named

F = TypeVar("F", bound=forms.Form)
LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Scope:
    request: SignedInRequest
    subject: Subject
    agents: QuerySet[Agent]

    @classmethod
    def of(cls, request: SignedInRequest, key: str) -> "Scope":
        agents = agents_for(request.user)
        if slug := request.GET.get("agent"):
            agents = agents.filter(pk=agent_for(request.user, slug).pk)
        return cls(request, subject_named(key), agents)

    @cached_property
    def models(self) -> list[Served]:
        return models_served(self.subject, self.agents)

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(model.served for model in self.models))

    @property
    def model(self) -> str:
        """The served model that was asked for, else the one that answered last."""
        wanted = self.request.GET.get("model")
        return wanted if wanted in self.model_names else next(iter(self.model_names), "")

    @property
    def alias_changes(self) -> list[tuple[Served, Served]]:
        return alias_changes(self.models)

    def context(self, tab: str) -> dict[str, Any]:
        return {"scope": self, "subject": self.subject, "tab": tab, "agents": agents_for(self.request.user)}


def id_field(*, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(required=required, min_value=1, max_value=LARGEST_ID)


def checked(form_class: type[F], data: QueryDict) -> dict[str, Any]:
    """For values that only our own pages write, so that a bad one needs no more than a refusal."""
    form = form_class(data)
    if not form.is_valid():
        raise BadRequest(f"Bad value for {', '.join(form.errors)}.")
    return form.cleaned_data
