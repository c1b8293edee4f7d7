from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations import dreams, heartbeat, runs
from agents.conversations.models import Commitment, Dream, Message, MessageKind
from agents.finders.models import Run
from agents.models import Agent
from decisions.models import Call, DecisionSettings
from tests.agents.conversations.talking import configure, fresh, tool, verdicts


def beat(**options):
    return heartbeat.beat(Agent.objects.all(), **options)


def make_due():
    Commitment.objects.exclude(wake_at=None).update(wake_at=timezone.now())


def test_a_claim_alone_triggers_no_check_and_completes_nothing(models, chat):
    commitment = chat.commit_to()
    models.acts("completion_check")
    models.acts("task_association")
    models.will_write("I have finished it.", "It is done, mark it complete.")
    chat.say("Is it done?")
    make_due()
    beat()
    chat.work()
    assert (len(chat.replies), fresh(commitment).state) == (2, "open")
    assert not Call.objects.filter(purpose="completion_check").exists()


@pytest.mark.parametrize(
    ("met", "topic", "state", "reaction"), [(0.89, 0.9, "open", ""), (0.9, 0.49, "done", "✓"), (0.9, 0.5, "done", "💰")]
)
def test_evidence_completes_and_marks_a_commitment_only_when_sure(models, chat, met, topic, state, reaction):
    commitment = chat.commit_to()
    models.acts("completion_check", met)
    models.acts("reaction_topic", topic, option="money")
    chat.observe(commitment)
    assert (fresh(commitment).state, fresh(commitment).reaction) == (state, reaction)
    assert set(Call.objects.values_list("cause_kind", "cause_id")) == {("commitment", commitment.pk)}


def test_only_a_finished_run_is_evidence_and_only_once(models, chat, operator):
    commitment = chat.commit_to()
    runs.start(chat.conversation, "price-changes", commitment=commitment, started_by=operator)
    for status, pieces in [("failed", 0), ("running", 0), ("finished", 1), ("finished", 1)]:
        Run.objects.update(status=status)
        runs.notice_changes()
        assert commitment.messages.filter(kind=MessageKind.EVIDENCE).count() == pieces


def test_background_purposes_get_the_long_deadline(models, chat):
    DecisionSettings.objects.update(self_hosted_deadline=30)
    chat.observe(chat.commit_to())
    chat.say("Hello")
    dreams.start(chat.conversation)
    chat.work()
    patient = {call.purpose for call in Call.objects.all() if (call.abandoned_after - call.created_at).seconds > 75}
    assert patient == {"completion_check", "dreaming_relevance"}


def test_the_heartbeat_works_on_what_is_due_with_its_own_model(models, chat):
    commitment = chat.commit_to()
    assert beat() == []
    make_due()
    models.will_write(tool("run_finder", finder="price-changes"), "I have started looking.")
    assert len(beat() + beat()) == 1
    chat.work()
    assert {asked["model"] for asked in models.written} == {"slow"}
    assert commitment.messages.get(kind=MessageKind.RUN).run_id == Run.objects.get().pk


def test_the_heartbeat_gives_up_on_a_commitment_that_nobody_moves_on(models, chat):
    chat.commit_to()
    for _ in range(5):
        make_due()
        beat()
        chat.work()
    assert len(chat.replies) == 3


@pytest.mark.parametrize("switches", [{"commitments": False, "dreaming": False}, {"archived": True}])
def test_the_heartbeat_leaves_alone_what_is_switched_off(models, chat, switches):
    chat.commit_to()
    chat.say("The flour comes on Thursday.")
    make_due()
    configure(**switches)
    assert beat(quiet=timedelta(0)) == []


def test_a_quiet_conversation_is_dreamt_once_from_what_is_surely_relevant(models, chat):
    wanted, _ = chat.say("The flour comes on Thursday."), chat.say("Ha, nice one.")
    assert beat() == []
    Message.objects.update(created_at=timezone.now() - timedelta(hours=1))
    models.acts("dreaming_relevance", 0.8, only=[f"m{wanted.pk}"])
    models.will_write("Flour comes on Thursdays.")
    (dreaming,) = beat()
    chat.work()
    asked = models.written[-1]
    assert (asked["model"], asked["messages"][1]["content"]) == ("slow", "Ana: The flour comes on Thursday.")
    assert Dream.objects.get().memory.text == "Flour comes on Thursdays."
    assert verdicts(dreaming)["dreaming_relevance"].call.cause_kind == "dream"
    assert beat(quiet=timedelta(0)) == []
