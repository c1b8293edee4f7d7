import pytest

from agents.finders.models import Finder
from agents.finders.starting import delete_run
from agents.models import Agent, Membership
from agents.review.calibration import calibrate
from agents.review.models import Via
from agents.review.subjects import subject_named
from tests.agents.ledger.calls import link
from tests.agents.review.records import decided, judged, labelled, run_of
from tests.support.cast import signed_in

PAGE = "/review/task_capture/"


def calibration(key="task_capture", model="jev-1"):
    return calibrate(subject_named(key), Agent.objects.all(), model)


def test_the_sample_is_kept_apart_from_hard_cases_and_the_latest_label_counts(assistant, operator):
    corrected = decided(assistant, "yes", 0.99)
    labelled(corrected, "no", operator)
    labelled(corrected, "yes", operator, Via.PICKED)
    labelled(decided(assistant, "no", 0.8), "no", operator)
    labelled(decided(assistant, "yes", 0.96), "no", operator, Via.CLOSE)
    found = calibration()
    assert (found.sample.accuracy.value, found.sample.accuracy.count) == (1, 2)
    assert found.sample.brier.value == pytest.approx((0.01**2 + 0.2**2) / 2)
    assert (found.sample.today.precision.count, found.sample.today.coverage.value) == (1, 0.5)
    assert (found.chosen.accuracy.value, found.chosen.accuracy.count) == (0, 1)


def test_the_page_says_what_it_left_out_and_that_the_labels_are_too_few(assistant, auditor, operator):
    labelled(decided(assistant, "no", 0.99, screened=True), "no", operator)
    labelled(decided(assistant, "yes", None), "yes", operator)
    labelled(decided(assistant, "yes", 0.9), "", operator)
    for _ in range(2):
        labelled(decided(assistant, "yes", 0.9, request_sha256="same"), "yes", operator)
    page = signed_in(auditor).get(PAGE).text
    assert "Too few labels to judge by:</strong> 1 of at least 30" in page
    for words in ("1 screened", "1 without a probability", "1 marked “cannot tell”", "1 repeating a request"):
        assert words in page


def test_a_new_model_behind_an_alias_starts_a_new_record_with_a_warning(assistant, operator):
    client = signed_in(operator)
    labelled(decided(assistant, "yes", 0.99), "yes", operator)
    decided(assistant, "yes", 0.99, requested_model="other", served_model="other")
    assert "has changed" not in client.get(PAGE).text
    decided(assistant, "yes", 0.99, served_model="jev-2")
    page = client.get(PAGE)
    assert "The model behind <code>jev-latest</code> has changed" in page.text
    assert page.context["sample"]["evidence"].predictions == []
    assert len(client.get(f"{PAGE}?model=jev-1").context["sample"]["evidence"].predictions) == 1


def test_labels_on_an_agent_reach_only_its_people(agent, assistant, operator, outsider):
    labelled(decided(assistant, "yes", 0.99), "yes", operator)
    assert signed_in(operator).get("/review/").context["rows"][0]["sampled"] == 1
    Membership.objects.create(user=outsider, agent=agent, role="operator")
    assert signed_in(outsider).get("/review/").context["rows"] == []
    assert "jev-1" not in signed_in(outsider).get(PAGE).text
    assert "otto" not in signed_in(outsider).get(f"{PAGE}labels/").text


def test_a_finders_labels_outlive_the_run_but_not_a_change_of_its_conditions(agent, operator):
    run = run_of(agent)
    key = f"finder-{run.finder_id}"
    labelled(judged(run, 1, 0.99), "yes", operator)
    labelled(judged(run, 2, 0.01), "no", operator)
    labelled(judged(run, 3, 0.02), "yes", operator)
    delete_run(run, by=operator)
    assert calibration(key).sample.accuracy.value == pytest.approx(2 / 3)
    Finder.objects.update(conditions=["Is it about cats?"])
    assert calibration(key).left_out == {"from before the finder's conditions changed": 3}


def test_after_a_change_of_model_the_labels_can_be_found_and_the_queue_deals_the_new_model(assistant, operator):
    labelled(decided(assistant, "yes", 0.99), "yes", operator)
    old = {decided(assistant, "yes", 0.9) for _ in range(9)}
    new, client = decided(assistant, "yes", 0.9, served_model="jev-2"), signed_in(operator)
    page = client.get(PAGE)
    assert len(client.get(link(page, "1 label on jev-1")).context["sample"]["evidence"].predictions) == 1
    queue = client.get(link(page, "Label more"))
    assert (queue.context["verdict"], queue.context["backlog"][Via.SAMPLE]) == (new, "1")
    assert "0 so far" in queue.text
    assert client.get(f"{PAGE}queue/?model=jev-1").context["verdict"] in old
    (row,) = client.get("/review/").context["rows"]
    assert (row["sampled"], row["on_other_models"], row["waiting"][Via.CLOSE]) == (0, {"jev-1": 1}, "1")
