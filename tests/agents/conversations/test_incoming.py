import pytest

from agents.conversations import commitments
from agents.conversations.models import Commitment
from agents.conversations.purposes import PURPOSES, set_threshold
from decisions.models import Call, DecisionSettings
from tests.agents.conversations.talking import Models, configure, fresh, verdicts


def test_the_thresholds_start_at_their_published_defaults():
    assert [purpose.threshold for purpose in PURPOSES.values()] == [
        *(0.70, 0.90, 0.90, 0.80, 0.90, 0.95, 0.80, 0.90, 0.90, 0.80, 0.50, 0.50)
    ]


@pytest.mark.parametrize(("probability", "replies"), [(0.69, 0), (0.70, 1)])
def test_a_room_message_is_answered_only_when_it_surely_wants_the_agent(models, room, probability, replies):
    models.acts("engagement", probability)
    message = room.say("Could someone check the figures?")
    assert (len(room.replies), "silent" in message.notes) == (replies, not replies)


def test_a_direct_message_or_a_mention_needs_no_engagement_call(models, chat, room):
    assert "engagement" not in verdicts(chat.say("Hello")) | verdicts(room.say("Morning, @mesh."))
    assert len(chat.replies) == len(room.replies) == 1
    assert "engagement" in verdicts(room.say("Write to ana@mesh.example or to @meshach."))


def test_a_verdict_keeps_the_threshold_it_was_made_with(models, room, administrator):
    models.acts("engagement", 0.8)
    before = room.say("Anyone?")
    set_threshold(administrator, "engagement", 0.85)
    after = room.say("Anyone at all?")
    judged = [verdicts(message)["engagement"] for message in (before, after)]
    assert [(verdict.threshold, verdict.accepted) for verdict in judged] == [(0.7, True), (0.85, False)]


def test_a_decision_model_turns_on_no_switch(decision_model, chat, assistant):
    models = Models(decision_model)
    configure(**models.account)
    for purpose in PURPOSES.keys() - {"tool_preselection"}:
        models.acts(purpose)
    assert list(verdicts(chat.say("Please find the price changes."))) == ["tool_preselection"]
    assert models.written[0]["model"] == "big"
    assert not models.offered & {"propose_commitment", "list_commitments", "ask_person"}
    assert not Commitment.objects.exists()


@pytest.mark.parametrize(("probability", "captured"), [(0.94, []), (0.96, [("open", "Ana")])])
def test_a_task_is_captured_only_when_sure(models, chat, probability, captured):
    models.acts("task_capture", probability)
    chat.say("Please find the price changes.")
    assert list(Commitment.objects.values_list("state", "person")) == captured
    assert len(chat.replies) == 1


@pytest.mark.parametrize("switches", [{"capture": "shadow"}, {"commitments": False}])
def test_shadow_capture_records_what_would_have_happened_and_changes_nothing(models, chat, switches):
    configure(**switches)
    models.acts("task_capture")
    verdict = verdicts(chat.say("Please find the price changes."))["task_capture"]
    assert (verdict.shadow, verdict.accepted, verdict.followed) == (True, True, "if on: captured a commitment")
    assert not Commitment.objects.exists()


@pytest.mark.parametrize(
    ("option", "probability", "state"),
    [("accepts", 0.9, "open"), ("declines", 0.9, "declined"), ("accepts", 0.89, "proposed")],
)
def test_a_reply_settles_a_proposal_only_when_sure(models, room, option, probability, state):
    commitment = room.propose()
    models.acts("commitment_assent", probability, option=option)
    room.say("Well.")
    assert fresh(commitment).state == state


def test_only_the_person_who_was_asked_can_assent_or_answer(models, room, operator):
    models.acts("commitment_assent")
    models.acts("human_answer")
    commitment = room.propose(person="Ana")
    assert "commitment_assent" not in verdicts(room.say("Yes", author="Ben"))
    assert fresh(commitment).state == "proposed"
    room.say("Yes", author=" ana ")
    commitments.ask(commitment, "Which folder?", person=room.ana, user=operator)
    assert "human_answer" not in verdicts(room.say("The demo one", author="Ben"))
    assert fresh(commitment).state == "waiting"
    room.say("The demo one")
    assert fresh(commitment).state == "open"


def test_an_unsure_answer_keeps_the_commitment_waiting(models, chat):
    commitment = chat.commit_to()
    commitments.ask(commitment, "Which folder?", person=chat.ana)
    models.acts("human_answer", 0.89)
    chat.say("Let me think.")
    assert fresh(commitment).state == "waiting"


def test_words_written_before_a_proposal_do_not_accept_it(models, chat):
    models.acts("commitment_assent")
    early = chat.send("Yes")
    commitment = chat.propose()
    chat.work(early)
    assert fresh(commitment).state == "proposed"


def test_one_yes_accepts_one_proposal_the_one_it_is_about(models, chat):
    first, second = chat.propose("Book the hall"), chat.propose("Order the flour")
    models.acts("commitment_assent")
    models.acts("task_association", option=f"c{first.pk}")
    chat.say("Yes to the hall.")
    assert (fresh(first).state, fresh(second).state) == ("open", "proposed")


def test_a_message_is_attached_only_when_sure_and_then_is_no_new_task(models, chat):
    commitment = chat.commit_to()
    models.acts("task_association", 0.79)
    assert chat.say("How is it going?").commitment is None
    models.acts("task_association", 0.8)
    models.acts("task_capture")
    assert chat.say("Please hurry with it.").commitment == commitment
    assert Commitment.objects.count() == 1
    assert f"is about commitment {commitment.pk}" in models.written[-1]["messages"][0]["content"]


def test_a_failed_call_is_a_failure_and_never_a_no(models, chat):
    commitment = chat.propose()
    models.fails("commitment_assent")
    verdict = verdicts(chat.say("No."))["commitment_assent"]
    assert (verdict.choice, verdict.probability, verdict.accepted) == ("", None, False)
    assert (verdict.call.outcome, verdict.followed, fresh(commitment).state) == (
        "failed",
        "stayed proposed",
        "proposed",
    )
    assert Call.objects.filter(purpose="commitment_assent").count() == 1


def test_with_no_route_it_says_so_and_takes_the_cautious_path(room):
    DecisionSettings(enabled=False).save()
    message = room.say("Anyone?")
    assert (message.status, set(message.notes)) == ("handled", {"no_route", "silent"})
    assert not Call.objects.exists()
