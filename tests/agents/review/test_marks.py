import pytest
from django.db import IntegrityError
from django.urls import reverse

from agents.finders.models import Check
from agents.models import Membership
from agents.review.models import Label
from decisions.models import Verdict
from tests.agents.review.records import judged, run_of
from tests.support.cast import signed_in


def mark(user, verdict, how):
    return signed_in(user).post(reverse("review-mark", args=[verdict.pk]), {"mark": how})


def marks_of(verdicts):
    marked = Check.objects.filter(statement__verdict__in=verdicts, belongs__isnull=False)
    return dict(marked.values_list("statement__verdict", "belongs"))


def test_the_latest_mark_counts_and_every_mark_is_kept_with_its_author(agent, operator, administrator):
    verdict = judged(run_of(agent), 1, 0.9)
    assert mark(operator, verdict, "right")["HX-Refresh"] == "true"
    assert marks_of([verdict.pk]) == {verdict.pk: True}
    mark(administrator, verdict, "wrong")
    assert marks_of([verdict.pk]) == {verdict.pk: False}
    mark(operator, verdict, "withdrawn")
    assert marks_of([verdict.pk]) == {}
    assert list(Label.objects.values_list("author", "option")) == [("otto", "yes"), ("ada", "no"), ("otto", "")]


def test_a_mark_holds_when_its_run_asks_again_and_not_in_another_run(agent, operator):
    run = run_of(agent)
    mark(operator, judged(run, 1, 0.9), "right")
    again, elsewhere = judged(run, 1, 0.8), judged(run_of(agent), 1, 0.8)
    assert marks_of([again.pk, elsewhere.pk]) == {again.pk: True}


def test_the_database_refuses_to_change_or_delete_a_label(agent, operator):
    mark(operator, judged(run_of(agent), 1, 0.9), "right")
    with pytest.raises(IntegrityError, match="append-only"):
        Label.objects.update(option="no")
    with pytest.raises(IntegrityError, match="append-only"):
        Label.objects.all().delete()


def test_only_operators_mark_and_only_statements(agent, assistant, operator, auditor, outsider):
    verdict = judged(run_of(agent), 1, 0.9)
    move = Verdict.objects.create(call=verdict.call, question="next", choice="read", threshold=0, accepted=True)
    assert mark(auditor, verdict, "right").status_code == 403
    Membership.objects.create(user=outsider, agent=assistant, role="operator")
    assert mark(outsider, verdict, "right").status_code == 404
    assert mark(operator, move, "right").status_code == 404
    assert mark(operator, verdict, "my own words").status_code == 400
    assert not Label.objects.exists()
