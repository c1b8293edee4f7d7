"""Reads a review page's address: which subject, agents and served model it is about, and its other values."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import Count, Max, Min, QuerySet
from django.http import Http404, QueryDict

from agents.access import Need, SignedInRequest, agent_for, agents_for, is_administrator, may
from agents.models import Agent
from agents.review.labels import current_labels
from agents.review.served import latest_model, model_of
from agents.review.subjects import find_teachable, subject_named, subjects_of
from agents.subjects import Subject, Wording
from agents.web.paging import LARGEST_ID


@dataclass(frozen=True)
class ModelInService:
    """A model that has answered under a requested name, and when it first and last did."""

    requested: str
    served: str
    name: str  # With the lessons that it used.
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
    """
    One subject, over the agents that the person may see or the one of them that `?agent=` names. With `?wording=`,
    the subject is as it was under that earlier wording.
    """

    request: SignedInRequest
    subject: Subject
    agents: QuerySet[Agent]

    @classmethod
    def of(cls, request: SignedInRequest, key: str) -> "Scope":
        subject, agents = subject_named(key), agents_for(request.user)
        if subject.agent:
            agents = agents.filter(pk=subject.agent.pk)
            if not agents.exists():
                raise Http404("No such decision.")
        elif slug := request.GET.get("agent"):
            agents = agents.filter(pk=agent_for(request.user, slug).pk)
        for wording in subject.wordings:
            if wording.digest == request.GET.get("wording"):
                subject = replace(subject, wording=wording.digest, only=wording.only)
        return cls(request, subject, agents)

    @property
    def may_set_threshold(self) -> bool:
        user, agent = self.request.user, self.subject.agent
        return may(user, agent, Need.OPERATE) if agent else is_administrator(user)

    @property
    def on_earlier_wording(self) -> bool:
        return any(wording.digest == self.subject.wording for wording in self.subject.wordings[1:])

    @cached_property
    def other_wordings(self) -> list[tuple[Wording, int]]:
        """The subject's other wordings that have labels, with how many."""
        counts = dict(current_labels(subject=self.subject.key).values_list("wording").annotate(Count("id")).order_by())
        counts.pop(self.subject.wording, None)
        return [(wording, counts[wording.digest]) for wording in self.subject.wordings if wording.digest in counts]

    @cached_property
    def siblings(self) -> list[Subject]:
        """The other questions of the same decision."""
        url, key = self.subject.url, self.subject.key
        return [other for other in subjects_of(self.agents) if other.url == url and other.key != key] if url else []

    @cached_property
    def models(self) -> list[ModelInService]:
        """The models that have answered the subject's calls, the latest first."""
        pairs = self.subject.calls(self.agents).values_list("requested_model", "served_model", model_of())
        spans = pairs.annotate(first=Min("created_at"), last=Max("created_at"))
        return [ModelInService(*row) for row in spans.order_by("-last")]

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(model.name for model in self.models))

    @cached_property
    def model(self) -> str:
        """The served model that was asked for, else the one that answered last."""
        wanted = self.request.GET.get("model")
        if wanted is not None and wanted in self.model_names:
            return wanted
        return latest_model(self.subject.calls(self.agents))

    @cached_property
    def label_counts(self) -> LabelCounts:
        current = current_labels(subject=self.subject.key, verdict__call__agent__in=self.agents)
        if self.subject.wordings:
            current = current.filter(wording=self.subject.wording)
        rows = current.values_list(model_of("verdict__call__"), "sampled").annotate(Count("id")).order_by()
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
        changes = ((next((one for one in rest if one.served != now.served), None), now) for now, *rest in by_name)
        return [(before, now) for before, now in changes if before]

    @cached_property
    def teach_key(self) -> str:
        """The key of the subject's Teach page, or "" if it cannot be taught."""
        teachable = find_teachable(self.subject.teach_key or self.subject.key)
        return teachable.key if teachable else ""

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
