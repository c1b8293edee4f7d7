"""Says who may see and teach a decision, and gathers its examples."""

from collections.abc import Iterator
from functools import partial

from django.contrib.auth.models import User
from django.http import Http404
from django.shortcuts import get_object_or_404

from agents.access import Need, active_agent_for, agent_for, is_administrator, may, require_administrator, require_role
from agents.review.copies import asked_in
from agents.review.labels import CANNOT_TELL, current_labels
from agents.review.lessons.models import Teaching
from agents.review.subjects import find_teachable
from agents.subjects import Example, Labelled, Teachable


def teachable_for(user: User, key: str) -> Teachable:
    """Returns a teachable whose lessons the person may see. Raises Http404 or PermissionDenied."""
    require_role(user)
    if (teachable := find_teachable(key)) is None:
        raise Http404("No such decision.")
    if teachable.agent:
        agent_for(user, teachable.agent.slug)
    return teachable


def teaching_for(user: User, id: int) -> tuple[Teaching, Teachable]:
    require_role(user)
    teaching = get_object_or_404(Teaching, pk=id)
    return teaching, teachable_for(user, teaching.key)


def may_teach(user: User, teachable: Teachable) -> bool:
    return may(user, teachable.agent, Need.OPERATE) if teachable.agent else is_administrator(user)


def require_teacher(user: User, teachable: Teachable, *, new_work: bool = False) -> None:
    """Raises PermissionDenied unless the person may change its lessons. An archived agent takes no `new_work`."""
    if teachable.agent is None:
        require_administrator(user)
    else:
        (active_agent_for if new_work else agent_for)(user, teachable.agent.slug, Need.OPERATE)


def examples_of(teachable: Teachable) -> list[Example]:
    """Returns its examples so far. They may come from every agent and no reading is logged, so show them to nobody."""
    return list(teachable.examples(_labels_on(teachable.key)))


def _labels_on(key: str) -> Iterator[Labelled]:
    labels = current_labels(subject=key).exclude(option=CANNOT_TELL).select_related("verdict__call")
    for label in labels.order_by("verdict_id"):
        yield Labelled(label.verdict, label.option, label.wording, partial(asked_in, label.verdict.call))
