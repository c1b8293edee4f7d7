"""Review and Teach, for a thinker's runs."""

from dataclasses import replace

from agents.review.lessons.teachables import examples_of
from agents.review.models import Label
from agents.review.subjects import find_teachable, subject_named
from agents.runs.models import Run
from agents.teaching import Applied, set_applied
from agents.thinkers.models import KnownThinker
from tests.agents.finders.running import carried_out
from tests.agents.thinkers.running import THREAT, begin
from tests.support import inbox
from tests.support.cast import signed_in
from tests.support.crawl import actions_on, pages_from
from tests.support.lessons import make_teaching


def mark(user, run, artifact, how, **more):
    fields = {"artifact": artifact, "mark": how, **more}
    return signed_in(user).post(f"/runs/{run.pk}/marks/", fields, follow=True)


def marks_in(run):
    return dict(run.artifacts.exclude(belongs=None).values_list("name", "belongs"))


def test_a_mark_is_a_label_and_an_older_page_undoes_none(run, operator, administrator):
    assert "Marked right by otto" in mark(operator, run, "m4", "right", shown="withdrawn").text
    assert "otto marked that right after" in mark(administrator, run, "m4", "wrong", shown="withdrawn").text
    assert marks_in(run) == {"m4": True}
    mark(administrator, run, "m4", "withdrawn", shown="right")
    assert marks_in(run) == {}
    labels = [(KnownThinker.objects.get().key, f"run {run.pk} m4", option) for option in ("yes", "")]
    assert list(Label.objects.values_list("subject", "case", "option")) == labels
    assert [mark(operator, run, name, "right").status_code for name in ("t1", "m99", "\0")] == [404, 404, 400]


def test_its_pages_in_review_open_and_a_label_there_is_a_mark(run, administrator):
    key, browser = KnownThinker.objects.get().key, signed_in(administrator)
    assert subject_named(key).verdicts([run.agent]).count() == 5
    pages = pages_from(browser, f"/review/{key}/", f"/review/{key}/teach/", f"/review/{key}/what-if/?threshold=0.3")
    assert {page.status_code for address, page in pages.items() if key in address} == {200}

    address = f"/review/{key}/queue/?verdict={run.artifacts.get(name='m4').verdict_id}"
    page = browser.get(address)
    assert all(text in page.text for text in ("Does this message belong", THREAT, "Billed twice"))
    next(action for action in actions_on(address, page) if action.button[1:] == ("no",)).send(browser)
    assert marks_in(run) == {"m4": False}


def test_a_threshold_from_review_lasts_until_the_code_changes(run, administrator, monkeypatch):
    subject_named(KnownThinker.objects.get().key).set_threshold(administrator, 0.3)
    assert len(carried_out(begin(run.agent)).kind.as_object()["answer"]) == 2
    monkeypatch.setattr(inbox, "thinker", replace(inbox.thinker, conditions=["Is `message` angry?"]))
    assert (begin(run.agent).threshold, KnownThinker.objects.get().runs.count()) == (0.5, 1)


def test_marks_teach_a_lesson_that_later_runs_take_whatever_their_input(agent, decision_model, operator, monkeypatch):
    monkeypatch.setattr(inbox, "thinker", replace(inbox.thinker, conditions=["Is `subject` about {input}?"]))
    decision_model.judge = lambda name, question, state: None
    runs = [carried_out(begin(agent, text)) for text in ("money", "money", "parcels")]
    for run, how in zip(runs, ["wrong", "right", "wrong"], strict=True):
        mark(operator, run, "m4", how)

    teachable = find_teachable(KnownThinker.objects.get().key)
    examples = [(one.question.instructions, one.state["subject"], one.option) for one in examples_of(teachable)]
    assert examples == [
        ("Is `subject.m4` about money?", {"m4": "Billed twice"}, "yes"),
        ("Is `subject.m4` about parcels?", {"m4": "Billed twice"}, "no"),
    ]
    taught = make_teaching(teachable).questions.get()
    set_applied(teachable.key, Applied({taught.fingerprint: taught.digest}))
    assert begin(agent, "anything").goal.lesson == taught.digest != Run.objects.last().lesson
