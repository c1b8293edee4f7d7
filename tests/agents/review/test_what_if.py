import html
import re
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.conversations.accuracy import TUNING, shipped_cases
from agents.conversations.purposes import PURPOSES, threshold_of
from agents.conversations.purposes.shape import ANY
from agents.finders.models import Finder
from agents.models import Agent, Event
from agents.review.models import Via
from agents.review.subjects import subject_named
from agents.review.whatif import PAGE_SIZE, what_if
from decisions.models import Call, Verdict
from tests.agents.review.records import decided, judged, labelled, many_decided, run_of
from tests.support.cast import signed_in
from tests.support.database import as_owner

PAGE = "/review/task_capture/what-if/"


def trying(threshold, key="task_capture", **page):
    subject = subject_named(key)
    return what_if(subject, subject.verdicts(Agent.objects.all()), threshold, **page)


def test_only_a_choice_that_causes_an_action_can_go_the_other_way(assistant):
    short, over = decided(assistant, "yes", 0.8), decided(assistant, "yes", 0.96)
    decided(assistant, "no", 0.85)
    decided(assistant, "yes", None)
    lower, higher = trying(0.8), trying(0.97)
    assert (lower.count, lower.acted, lower.would_act) == (4, 2, 3)
    assert [(example.verdict_id, example.would_act) for example in lower.examples] == [(short.pk, True)]
    assert [(example.verdict_id, example.would_act) for example in higher.examples] == [(over.pk, False)]
    assert trying(0.95).changed == 0


def test_a_purpose_with_several_questions_acts_only_when_all_agree(assistant):
    first = decided(assistant, "yes", 0.99)
    Verdict.objects.create(call=first.call, question="b", choice="yes", probability=0.7, threshold=0.95, accepted=False)
    assert (trying(0.8).count, trying(0.8).changed, trying(0.7).now_acted) == (1, 0, 1)


def test_a_statement_counts_once_by_its_latest_verdict(agent):
    run = run_of(agent)
    judged(run, 1, 0.99)
    judged(run, 1, 0.3)
    outcome = trying(0.25, f"finder-{run.finder_id}")
    assert (outcome.count, outcome.now_acted) == (1, 1)


def test_100_000_calls_take_one_aggregate_and_one_page_and_no_body(assistant, auditor):
    many_decided(assistant, 100_000)
    subject, client = subject_named("task_capture"), signed_in(auditor)
    with CaptureQueriesContext(connection) as queries:
        outcome = what_if(subject, subject.verdicts(Agent.objects.all()), 0.9)
    assert len(queries) == 2
    assert (outcome.count, outcome.now_acted, len(outcome.examples)) == (100_000, 10_000, PAGE_SIZE)

    with CaptureQueriesContext(connection) as queries:
        page = client.get(PAGE, {"threshold": 0.9, "before": outcome.next_page})
    assert not [query for query in queries if "callbody" in query["sql"]]
    assert "10,000 of 100,000 recent decisions" in page.text
    assert page.context["outcome"].examples[0].call_id < outcome.examples[-1].call_id


def test_the_page_keeps_to_the_period_and_the_served_model(assistant, operator):
    old = decided(assistant, "yes", 0.9)
    with as_owner():
        Call.objects.filter(pk=old.call_id).update(created_at=timezone.now() - timedelta(days=40))
    decided(assistant, "yes", 0.9, served_model="jev-0")
    decided(assistant, "yes", 0.9)
    counts = [signed_in(operator).get(PAGE, {"days": days}).context["outcome"].count for days in (30, 365)]
    assert counts == [1, 2]


def test_a_suggestion_rests_on_enough_of_the_sample_and_on_nothing_else(assistant, operator):
    def suggested(target):
        point = signed_in(operator).get(PAGE, {"target": target}).context["suggested"]
        return point and point.threshold

    for _ in range(29):
        labelled(decided(assistant, "yes", 0.875), "yes", operator)
        labelled(decided(assistant, "yes", 0.7), "yes", operator, Via.CLOSE)
    assert suggested(80) is None
    for _ in range(4):
        labelled(decided(assistant, "yes", 0.6), "no", operator)
    assert (suggested(70), suggested(80), suggested(90)) == (0.6, 0.87, None)


def test_only_an_administrator_applies_a_threshold_and_it_is_logged(administrator, operator):
    finder = Finder.objects.get(slug="price-changes")
    for key in ("task_capture", f"finder-{finder.pk}"):
        url = f"/review/{key}/threshold/"
        assert signed_in(operator).post(url, {"threshold": 0.1}).status_code == 403
        assert signed_in(administrator).post(url, {"threshold": 1.5}).status_code == 400
        assert signed_in(administrator).post(url, {"threshold": 0.77}).status_code == 302
    assert threshold_of("task_capture") == Finder.objects.get(pk=finder.pk).threshold == 0.77
    assert Finder.objects.filter(threshold=0.77).count() == 1
    assert Event.objects.filter(username="ada", action="changed a threshold", detail__endswith="to 0.77").count() == 2


@pytest.mark.parametrize("kind", ["purpose", "finder"])
def test_an_older_page_does_not_replace_a_threshold_unseen(administrator, kind):
    key = "task_capture" if kind == "purpose" else f"finder-{Finder.objects.get(slug='price-changes').pk}"
    client = signed_in(administrator)

    def apply(page):
        snapshot = html.unescape(re.search(r'name="snapshot" value="([^"]*)"', page.text)[1])
        threshold = re.search(r'value="([^"]*)">Apply', page.text)[1]
        return client.post(f"/review/{key}/threshold/", {"threshold": threshold, "snapshot": snapshot}, follow=True)

    older, newer = (client.get(f"/review/{key}/what-if/", {"threshold": tried}) for tried in (0.6234567, 0.804))
    assert "is now 0.804" in apply(newer).text
    clash = apply(older)
    assert "Someone changed the threshold to 0.804" in clash.text
    assert subject_named(key).threshold == 0.804
    apply(clash)
    assert subject_named(key).threshold == 0.6234567


def test_an_example_reads_on_the_right_side_of_both_thresholds(assistant):
    decided(assistant, "yes", 0.9496)
    assert trying(0.9).examples[0].written == "0.9496"


def test_a_threshold_too_low_to_have_an_effect_cannot_be_applied(administrator, monkeypatch):
    subject, client = replace(subject_named("task_capture"), lowest_threshold=0.5), signed_in(administrator)
    monkeypatch.setattr("agents.review.views.scope.subject_named", lambda key: subject)
    assert [">Apply" in client.get(PAGE, {"threshold": tried}).text for tried in (0.3, 0.5)] == [False, True]
    assert client.post("/review/task_capture/threshold/", {"threshold": 0.3}).status_code == 400
    assert threshold_of("task_capture") == 0.95


def test_a_purposes_lowest_threshold_follows_from_its_number_of_options(db):
    counts = defaultdict(set)
    for case in shipped_cases(TUNING):
        counts[case.purpose.name] |= {len(question.option_names) for question in case.questions.values()}
    for name, purpose in PURPOSES.items():
        fixed = len(counts[name]) == 1 and ANY not in purpose.actions
        lowest = subject_named(name).lowest_threshold
        assert lowest == ({2: 0.5, 4: 0.25, 7: 0.14}[min(counts[name])] if fixed else 0), name
        assert lowest <= purpose.threshold


def test_no_threshold_is_suggested_that_could_not_be_applied(assistant, administrator):
    """A text classifier's "yes" can have less than a half."""
    for probability in [0.4, 0.7] * 40:
        labelled(decided(assistant, "yes", probability), "yes", administrator)
    assert signed_in(administrator).get(PAGE).context["suggested"].threshold == 0.7
