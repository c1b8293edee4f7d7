import pytest

from agents.conversations import commitments, dreams, memories
from agents.conversations.purposes import PURPOSES
from decisions.builtin_limits import passes_for
from decisions.catalog import DEADLINE_SECONDS, passes_within
from decisions.models import Call, DecisionSettings
from tests.agents.conversations.talking import EVERYTHING_ON, Models, fresh, tool
from tests.support.browser import installation_on_test_database
from tests.support.cast import ApiClient

AGENT = "/api/agents/assistant"


@pytest.fixture
def worker(db, tmp_path):
    (tmp_path / "minutes").mkdir()
    (tmp_path / "minutes" / "march.txt").write_text("From 1 May the day rate rises to 90 pounds.")
    with installation_on_test_database(MESHSITE_FOLDERS=str(tmp_path)) as installation:
        yield installation.start("worker")


def test_one_conversation_exercises_all_twelve_purposes(decision_model, administrator, worker):
    models, api = Models(decision_model), ApiClient(administrator)
    assert api.patch(AGENT, models.account | EVERYTHING_ON).status_code == 200
    room = f"{AGENT}/conversations/{api.post(f'{AGENT}/conversations', {'kind': 'room'}).json()['id']}"

    def handled(message_id):
        worker.wait_until(lambda: api.get(f"{room}/messages/{message_id}").json()["status"] != "pending")
        message = api.get(f"{room}/messages/{message_id}").json()
        assert message["status"] == "handled", message["notes"]
        return message

    def say(text, *writes, author="Ana"):
        models.will_write(*writes)
        return handled(api.post(f"{room}/messages", {"author": author, "text": text}).json()["id"])

    def kept(what):
        return api.get(room).json()[what]

    assert say("Lunch, anyone?", author="Ben")["replies"] == []

    for purpose in ("engagement", "task_capture", "model_routing"):
        models.acts(purpose)
    asked = say("Mesh, find our price changes.", tool("ask_person", question="In which folder?"), "One question.")
    assert [(reply["kind"], reply["model"]) for reply in asked["replies"]] == [("question", ""), ("reply", "quick")]
    assert kept("commitments")[0]["state"] == "waiting"

    models.rests("task_capture")
    for purpose in ("task_association", "human_answer", "completion_check"):
        models.acts(purpose)
    models.acts("reaction_topic", option="money")
    models.acts("tool_preselection", only=["memory"])
    started = say("The minutes.", tool("run_finder", finder="price-changes", folder="minutes"), "Looking now.")
    assert "remember" not in models.offered
    worker.wait_until(lambda: kept("commitments")[0]["reaction"] == "💰")
    assert kept("commitments")[0]["state"] == "done"
    assert api.get(f"{AGENT}/runs/{started['replies'][0]['run_id']}").json()["status"] == "finished"

    models.rests("tool_preselection")
    say("I am off sick on Friday.", tool("remember", text="Ana is off sick on Friday"), "Get well.")
    (memory,) = kept("memories")
    assert memory["sharing"] == "private"
    say("The others should know.", tool("ask_to_share", memory_id=memory["id"]), "May I?")
    models.acts("consent")
    models.acts("commitment_assent")
    say("Yes, you may.", tool("propose_commitment", task="Move Friday's meeting"), "Shall I?")
    say("Please do.")
    assert (kept("memories")[0]["sharing"], kept("commitments")[1]["state"]) == ("consented", "open")

    models.acts("dreaming_relevance")
    models.will_write("Ana is away on Friday.")
    (dream,) = api.post(f"{AGENT}/heartbeat").json()
    handled(dream["id"])
    assert (kept("memories")[1]["text"], kept("memories")[1]["sharing"]) == ("Ana is away on Friday.", "private")

    decisions = [decision for item in api.get(f"{room}/messages").json()["items"] for decision in item["decisions"]]
    assert {decision["purpose"] for decision in decisions} == set(PURPOSES)
    assert api.get(f"{AGENT}/decision-calls/{decisions[0]['call_id']}").json()["purpose"] == "engagement"


def test_every_purpose_but_routing_works_on_a_text_classifier(models, room):
    DecisionSettings.objects.update(enabled=False)
    for purpose in PURPOSES.keys() - {"memory_sensitivity"}:
        models.acts(purpose)
    captured = room.say("Please find the price changes.").commitment
    commitments.ask(captured, "Where?", person=room.ana)
    room.say("In the demo folder.")
    room.observe(captured)
    proposed = room.propose("Order flour")
    room.say("Yes")
    memory = room.remember("Ana is off sick")
    memories.ask_to_share(memory)
    room.say("You may")
    dream = dreams.start(room.conversation)
    room.work()
    assert (fresh(captured).state, fresh(proposed).state, fresh(memory).sharing) == ("done", "open", "consented")
    assert (fresh(captured).reaction, fresh(dream).memory.text, models.offered) == ("💰", "Noted.", set())
    answered = Call.objects.filter(native=False, outcome="answered").values_list("purpose", flat=True)
    assert set(answered) == PURPOSES.keys() - {"model_routing"}


@pytest.mark.parametrize(("open_commitments", "busy"), [(30, False), (1, True)])
def test_a_messages_decisions_take_at_most_twelve_passes(models, room, open_commitments, busy):
    for number in range(open_commitments):
        commitment = room.commit_to(f"Task {number}")
    if busy:
        commitments.ask(commitment, "Which?", person=room.ana)
        room.propose()
        models.will_write(tool("remember", text="Lunch is at noon"))
    models.acts("engagement")
    room.say("Mesh, lunch is at noon.")
    asked = [request.json["questions"].values() for request in models.provider.posts if "questions" in request.json]
    passes = [sum(passes_for(q["type"], len(q.get("criteria") or ())) for q in questions) for questions in asked]
    assert len(passes) == (8 if busy else 5)
    assert sum(passes) <= 12
    assert max(passes) <= passes_within(DEADLINE_SECONDS)
