"""In a crowd the access rule is skipped while its tables are unchanged. The clock stands still unless it is moved."""

from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from agents.access import agent_for
from agents.live import Visitor, admission
from agents.models import Membership
from tests.support.cast import signed_in

LOSSES = {
    "role": lambda user, key: Membership.objects.filter(user=user).delete(),
    "account": lambda user, key: User.objects.filter(pk=user.pk).update(is_active=False),
    "password": lambda user, key: User.objects.filter(pk=user.pk).update(password="another"),
    "session": lambda user, key: Session.objects.filter(pk=key).delete(),
    "expiry": lambda user, key: Session.objects.filter(pk=key).update(expire_date=timezone.now() - timedelta(1)),
}


@pytest.fixture
def clock(monkeypatch):
    clock = mock.Mock(return_value=0)
    monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=clock))
    return clock


@pytest.fixture
def crowd(agent, auditor, operator, clock):
    """The auditor and some operators, who were last admitted without running the rule."""
    users = [auditor, *[operator] * admission.CROWD]
    visitors = [Visitor(session_key=signed_in(user).session.session_key) for user in users]
    rule = mock.Mock(side_effect=lambda visitor: agent_for(visitor.person(), agent.slug).pk)

    def admit():
        rule.reset_mock()
        return list(admission.admit_all(rule, visitors, rule))

    assert admit() == admit() == admit() == visitors
    assert not rule.called
    return SimpleNamespace(visitors=visitors, rule=rule, admit=admit)


@pytest.mark.parametrize("loss", LOSSES)
def test_one_of_a_crowd_who_loses_access_is_refused_the_very_next_update(crowd, auditor, loss):
    LOSSES[loss](auditor, crowd.visitors[0].session_key)
    assert crowd.admit() == crowd.admit() == crowd.visitors[1:]


def test_a_crowd_is_checked_again_as_time_passes(crowd, clock):
    clock.return_value = admission.RECHECK_SECONDS
    crowd.admit()
    assert crowd.rule.call_count == len(crowd.visitors)
