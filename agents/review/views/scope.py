"""Reads a review page's address: which subject, agents and served model it is about, and its other values."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import Count, Max, Min, QuerySet
from django.http import QueryDict

from agents.access import SignedInRequest, agent_for, agents_for
from agents.models import Agent
from agents.review.labels import current_labels
from agents.review.subjects import subject_named
from agents.subjects import Subject

LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class ModelInService:
    """A model that has answered under a requested name, and when it first and last did."""

    requested: str
    served: str
    first: datetime
    last: datetime


@dataclass(frozen=True)
class LabelCounts:
    """How many labels a served model has from the random sample and from elsewhere, and how many each other has."""

    sampled: int
    chosen: int
    on_other_models: dict[str, int]


@dataclass(frozen=True)
class Scope:
    """One subject, over the agents that the person may see or the one of them that `?agent=` names."""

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
    def models(self) -> list[ModelInService]:
        """The models that have answered the subject's calls, the latest first."""
        pairs = self.subject.calls(self.agents).values_list("requested_model", "served_model")
        spans = pairs.annotate(first=Min("created_at"), last=Max("created_at"))
        return [ModelInService(*row) for row in spans.order_by("-last")]

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(model.served for model in self.models))

    @cached_property
    def model(self) -> str:
        """The served model that was asked for, else the one that answered last."""
        wanted = self.request.GET.get("model")
        if wanted is not None and wanted in self.model_names:
            return wanted
        latest = self.subject.calls(self.agents).order_by("-created_at")
        return latest.values_list("served_model", flat=True).first() or ""

    @cached_property
    def label_counts(self) -> LabelCounts:
        current = current_labels(subject=self.subject.key, verdict__call__agent__in=self.agents)
        rows = current.values_list("verdict__call__served_model", "sampled").annotate(Count("id")).order_by()
        own, elsewhere = Counter[bool](), Counter[str]()
        for model, sampled, count in rows:
            if model == self.model:
                own[sampled] += count
            else:
                elsewhere[model] += count
        return LabelCounts(own[True], own[False], dict(elsewhere))

    @property
    def alias_changes(self) -> list[tuple[ModelInService, ModelInService]]:
        """The earlier and the present model, for each requested name that more than one has answered to."""
        names = dict.fromkeys(model.requested for model in self.models)
        by_name = ([model for model in self.models if model.requested == name] for name in names)
        return [(before[0], now) for now, *before in by_name if before]

    def context(self, tab: str) -> dict[str, Any]:
        return {"scope": self, "subject": self.subject, "tab": tab, "agents": agents_for(self.request.user)}


def id_field(*, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(required=required, min_value=1, max_value=LARGEST_ID)


def checked(data: QueryDict, **fields: forms.Field) -> dict[str, Any]:
    """Returns the fields' cleaned values, or raises BadRequest. Only our own pages write them, so that is enough."""
    form = forms.Form(data)
    form.fields = fields
    if not form.is_valid():
        raise BadRequest(f"Bad value for {', '.join(form.errors)}.")
    return form.cleaned_data
