import hashlib
import json

import pytest
from django.urls import reverse
from django.utils import timezone

from agents.ledger.bodies import recover
from agents.models import Agent, Event, Token
from decisions.askers import Cause
from decisions.errors import CallFailed
from decisions.maintenance import remove_bodies_of
from decisions.models import Call, DecisionSettings
from decisions.questions import Asked, Choice, YesNo
from tests.agents.ledger.calls import LEDGER, judge, page_of, row
from tests.decisions.asking import EFFORT, IS_TASK, NEXT, STATE, ask
from tests.support.cast import signed_in

ILLNESS = {"illness": Choice("What has Bob got?", {"gout": None, "flu": None})}


@pytest.fixture
def classifier(assistant, provider):
    """Gives the agent a text classifier that will answer with these labels and no probabilities."""
    assistant.provider_url, assistant.fast_model = f"{provider.url}/v1", "small"

    def will_label(**labels):
        DecisionSettings(enabled=False).save()
        provider.will_send({"choices": [{"finish_reason": "stop", "message": {"content": json.dumps(labels)}}]})

    return will_label


@pytest.mark.parametrize(
    ("verdict", "badge", "ending"),
    [
        (None, "answered", "“reply” won at 0.96; no threshold was applied here."),
        ({}, "accepted", "“reply” won at 0.96, reaching the threshold of 0.50; what followed: replied."),
        ({"threshold": 0}, "accepted", "“reply” won at 0.96, with no threshold to reach;"),
        (
            {"question": "s12", "choice": "yes", "probability": 0.499, "accepted": False},
            "below threshold",
            "“s12” came to 0.499, below the threshold of 0.50;",
        ),
        (
            {"threshold": 0.104, "probability": 0.1042},
            "accepted",
            "“reply” won at 0.104, reaching the threshold of 0.104;",
        ),
        (
            {"threshold": 0.99, "accepted": False, "shadow": True, "followed": "if on: waited"},
            "below threshold",
            "“reply” won at 0.96, below the threshold of 0.99; it ran in shadow, so nothing followed (if on: waited).",
        ),
    ],
)
def test_a_call_opens_with_one_sentence(assistant, auditor, decision_model, verdict, badge, ending):
    call = ask(assistant).call
    if verdict is not None:
        judge(call, **verdict)
    page = page_of(call, auditor)
    assert f"Mesh asked 1 question (test): {ending}" in page.text
    assert page.context["badge"].words == badge


def test_dozens_of_verdicts_still_make_one_sentence_and_long_lists_fold(assistant, auditor, decision_model):
    call = ask(assistant, NEXT | {f"s{n}": YesNo("Is it?") for n in range(30)}).call
    for n in range(30):
        judge(call, question=f"s{n}", choice="no", accepted=n < 2)
    leading = judge(call)
    assert signed_in(auditor).get(LEDGER).context["rows"][0].verdict == leading
    page = page_of(call, auditor).text
    assert "what followed: replied (2 of 30 further verdicts accepted)." in page
    assert "23 more questions" in page
    assert page.count('class="bars"') == 31


def test_a_failure_shows_the_cautious_path_and_the_providers_markup_as_text(assistant, auditor, decision_model):
    decision_model.will_send(b"<script>alert(1)</script>\xff\0", 500)
    with pytest.raises(CallFailed):
        ask(assistant)
    call = Call.objects.get()
    judge(call, choice="", probability=None, accepted=False, followed="stayed silent")
    page = page_of(call, auditor).text
    assert "but the call failed; what followed: stayed silent." in page
    assert "&lt;script&gt;alert(1)" in page
    exact = signed_in(auditor).get(reverse("admin:decisions_call_body", args=[call.pk, "response"]))
    assert exact.content == b"<script>alert(1)</script>\xff\0"
    assert hashlib.sha256(exact.content).hexdigest() in page


def test_names_from_outside_show_while_the_request_is_kept_and_not_after(agent, auditor, decision_model):
    call = ask(agent, ILLNESS, foreign_names=True, cause=Cause("token", 0)).call
    kept = page_of(call, auditor).text
    assert "“gout” won" in kept
    assert 'title="flu"' in kept

    remove_bodies_of("token", [0])
    pruned = page_of(call, auditor).text
    assert "gout" not in pruned
    assert "“#1” won at 0.96" in pruned
    assert f'Pruned on <time datetime="{Call.objects.get().pruned_at.isoformat()}"' in pruned
    assert call.request_sha256 in pruned


def test_reading_a_body_is_logged_and_a_pruned_call_logs_nothing(agent, auditor, decision_model):
    call = ask(agent).call
    page_of(call, auditor)
    page_of(row(agent, pruned_at=timezone.now()), auditor)
    event = Event.objects.get()
    assert (event.username, event.agent, event.detail) == ("audrey", agent, f"Call {call.pk}, through the ledger")


def test_screened_and_cached_answers_are_marked(agent, auditor, decision_model):
    decision_model.will_send({"answers": {"is_task": {"type": "noul", "noul": 0.01, "screened": True, "cached": True}}})
    page = page_of(ask(agent, IS_TASK).call, auditor).text
    assert ">screened<" in page
    assert ">cached<" in page
    assert f"<code>message</code> {STATE['message']}" in page


def test_a_classifiers_label_is_uncalibrated_and_has_no_bar(assistant, auditor, classifier):
    classifier(label="B")
    page = page_of(ask(assistant).call, auditor).text
    assert "“react” won with no probability (uncalibrated)" in page
    assert "What now?</h3>" in page
    assert 'class="bars"' not in page


@pytest.mark.parametrize("native", [True, False])
def test_state_and_questions_are_recovered_as_they_were_asked(assistant, provider, classifier, native):
    questions = NEXT | EFFORT | ILLNESS | {"sure": YesNo(None, yes="It is", no={"or": "not"})}
    provider.become_the_source() if native else classifier(label1="A", label2="B", label3="A", label4="unsure")
    call = ask(assistant, questions).call
    assert recover(call, bytes(call.body.request)) == Asked(STATE, questions)


def test_a_call_names_its_cause_or_says_that_it_is_gone(agent, operator):
    token = Token.find(Token.issue(operator, name="billing"))
    for kind, pk, words in [
        ("token", token.pk, "the token “billing” of otto"),
        ("user", operator.pk, "Caused by otto"),
        ("user", 0, "user 0, which has been deleted"),
        ("message", 0, "message 0, which has been deleted"),
    ]:
        assert words in " ".join(page_of(row(agent, cause_kind=kind, cause_id=pk), operator).text.split())


def test_a_call_of_another_agent_is_not_found(auditor, administrator):
    call = row(Agent.objects.create(slug="private", name="Private"))
    assert page_of(call, auditor).status_code == 404
    assert page_of(call, administrator).status_code == 200
