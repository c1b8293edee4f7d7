"""Runs on providers as they really are: with small contexts, refusals and rate limits."""

import threading

import pytest
from django.core.management import call_command

from agents.finders.folders import demo_folder, local_folder
from agents.finders.models import Finder, Run
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.report.gaps import gaps_of
from agents.finders.results import run_object
from agents.finders.starting import create_run
from agents.runs import rate_limits
from decisions.maintenance import remove_bodies
from decisions.models import Call
from decisions.secrets import seal
from tests.agents.finders.running import COLUMNS, FEES, carried_out, new_run, reads_on, write
from tests.support.cast import ApiClient, signed_in
from tests.support.installation import eventually
from tests.support.provider import REFUSE, Response

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

RISES, MAY_RISE = "The fee rises to £5 from 1 July.", "The fee may rise."
SLOW_DOWN = Response({"error": {"message": "Too many calls for org-7."}}, 429, {"Retry-After": "0"})


def answer_of(run):
    return sorted(run.statements.filter(probability__gte=run.threshold).values_list("plain", flat=True))


def demo(agent):
    return carried_out(create_run(agent=agent, finder=Finder.objects.get(slug=DEFAULT_FINDER), folder=demo_folder()))


def by_its_words(name, question, state):
    """Says yes to a statement with an amount, whatever else it is shown."""
    if name in state.get("cells", ()) or question["type"] == "choice":
        return None
    return 0.99 if {"£", "$", "€"} & set(state["statements"][name.partition("_")[0]]) else 0.01


@pytest.mark.parametrize(("server", "context"), [("llama_cpp", 512), ("ollama", 2050)])
def test_the_demo_finishes_within_a_small_context_and_judges_everything(agent, provider, servers, server, context):
    getattr(servers, server)(context)
    provider.judge = by_its_words
    provider.become_the_source()
    stopped = demo(agent)
    assert (stopped.status, "too large for the model's context" in stopped.error) == ("failed", True)

    provider.become_the_source(self_hosted_context_tokens=context)
    servers.longest = 0
    run = demo(agent)
    assert (run.status, run.ended_by) == ("finished", "exhausted")
    assert context / 2 < servers.longest <= context
    statements = list(run.statements.values_list("plain", "probability"))
    assert all(probability is not None for _, probability in statements)
    assert answer_of(run) == sorted(text for text, _ in statements if {"£", "$", "€"} & set(text)) != []
    assert not run.statements.filter(probability__gte=run.threshold, cells=None).exists()


def test_long_names_many_refusals_and_a_long_statement_do_not_stop_a_run_at_512(agent, provider, servers, tmp_path):
    servers.llama_cpp()
    provider.judge = reads_on
    provider.become_the_source(self_hosted_context_tokens=512)
    files = {f"{'2026-07_' * 20}{n}.txt": b"" if n % 2 else b"Lunch was good." for n in range(16)}
    files["long.txt"] = f"{RISES} It goes up for {' '.join(['the'] * 250)} members.".encode()
    finder = Finder(objective="Find " + "1, 2, " * 30 + "fees.", conditions=["Is `statement` about " + "3, " * 30])
    finder.turn_budget = 10
    run = carried_out(create_run(agent=agent, finder=finder, folder=local_folder(write(tmp_path, files))))
    result = run_object(run)
    assert (run.status, answer_of(run)) == ("finished", [RISES])
    assert [(one["file"], one["reason"]) for one in result["not_judged"]] == [("long.txt", "too_long")]
    assert "context was too small for 1 statement" in result["warnings"][0]


def test_a_statement_that_proves_longer_than_it_was_estimated_is_listed_too(agent, provider, servers, tmp_path):
    servers.llama_cpp()
    provider.judge = reads_on
    provider.become_the_source(self_hosted_context_tokens=512)
    files = {"a.txt": f"It goes up for {'xqzjvk ' * 50}members.".encode(), "b.txt": RISES.encode()}
    finder = Finder(objective=f"Find {'3; ' * 40}fees.", conditions=[f"Is `statement` about {'3; ' * 40}fees?"])
    run = carried_out(create_run(agent=agent, finder=finder, folder=local_folder(write(tmp_path, files))))
    assert (run.status, answer_of(run), Call.objects.filter(error_kind="too_large").count()) == ("finished", [RISES], 1)
    assert [(one["file"], one["reason"]) for one in run_object(run)["not_judged"]] == [("a.txt", "too_long")]


def refusing(words):
    def judge(name, question, state):
        refuses = words in state.get("statements", {}).get(name.partition("_")[0], "")
        return REFUSE if refuses else reads_on(name, question, state)

    return judge


@pytest.fixture(params=["self_hosted", "openai"])
def either_wire(request, decision_model, settings):
    settings.OPENAI_URL = decision_model.url
    decision_model.become_the_source(source=request.param, sealed_openai_key=seal("sk-openai-key"))
    return decision_model


def test_a_refused_statement_is_listed_and_never_a_no_or_asked_again(agent, operator, either_wire, tmp_path):
    either_wire.judge = refusing(MAY_RISE)
    run = carried_out(new_run(agent, write(tmp_path, {"a.txt": MAY_RISE.encode(), "b.txt": RISES.encode()})))
    result = ApiClient(operator).get(f"/api/agents/{agent.slug}/runs/{run.pk}").json()
    assert (run.status, answer_of(run), result["statements"]["unjudged"]) == ("finished", [RISES], 1)
    assert result["not_judged"] == [{"file": "a.txt", "line": 1, "statement": 1, "text": MAY_RISE, "reason": "refused"}]
    assert run.statements.get(number=1).probability is None
    [call] = [call for call in Call.objects.all() if any(answer["id"] == "s1_1" for answer in call.answers)]
    assert [gap.kind for gap in gaps_of(run, run.threshold)] == ["not_judged"]

    client = signed_in(operator)
    assert "1 could not be judged" in client.get(f"/runs/{run.pk}/result/").text
    assert "The model refused to judge 1 statement" in client.get(f"/runs/{run.pk}/").text
    turn = run.turns.get(record__has_key="unjudged")
    assert "Left unjudged" in client.get(f"/runs/{run.pk}/turns/{turn.number}/").text
    assert "The model declined this question" in client.get(f"/admin/decisions/call/{call.pk}/change/").text


def test_a_resumed_run_remembers_a_refusal(agent, decision_model, tmp_path):
    decision_model.judge = refusing(MAY_RISE)
    run = new_run(agent, write(tmp_path, {"a.txt": MAY_RISE.encode(), "b.txt": RISES.encode()}))
    decision_model.on_request = lambda request: b"s2_1" in request.body and Response({}, 500)
    assert carried_out(run).status == "failed"
    decision_model.on_request = lambda request: None
    run.resume()
    assert (carried_out(run).status, len(run_object(run)["not_judged"])) == ("finished", 1)
    assert sum(b"s1_1" in sent.body for sent in decision_model.posts) == 1


def test_a_refused_pick_leaves_its_cell_blank(agent, operator, decision_model, tmp_path):
    decision_model.judge = lambda name, *asked: REFUSE if name.endswith("c2") else reads_on(name, *asked)
    folder = local_folder(write(tmp_path, {"a.txt": RISES.encode()}))
    run = carried_out(create_run(agent=agent, finder=Finder(**FEES, columns=COLUMNS), folder=folder))
    cells = run_object(run)["answer"][0]["columns"]
    assert (run.status, cells["now"], cells["from"]["text"]) == ("finished", None, "1 July")
    client = signed_in(operator)
    assert "The model refused to answer." in client.get(f"/runs/{run.pk}/turns/{run.turn_count}/").text
    assert client.get(f"/runs/{run.pk}/result/").status_code == 200


def test_a_run_stops_if_the_model_refuses_to_choose_its_next_step(agent, decision_model, tmp_path):
    decision_model.judge = lambda name, *asked: REFUSE if name == "next" else reads_on(name, *asked)
    run = carried_out(new_run(agent, write(tmp_path)))
    assert (run.status, "refused by the model" in run.error) == ("failed", True)


def limit_the_rate(provider, times, response=SLOW_DOWN):
    provider.judge = reads_on
    provider.on_request = lambda request: 1 < len(provider.posts) <= 1 + times and response


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(rate_limits, "SHORTEST_WAIT_SECONDS", 0)


def test_a_rate_limit_stops_a_run_until_it_is_told_to_wait(agent, operator, decision_model, short_waits, tmp_path):
    limit_the_rate(decision_model, 3)
    run, client = carried_out(new_run(agent, write(tmp_path))), signed_in(operator)
    assert (run.status, len(decision_model.posts)) == ("failed", 2)
    assert "org-7" not in run.error
    page = client.get(f"/runs/{run.pk}/result/").text
    assert "Resume, and wait out rate limits" in page
    call_page = f"/admin/decisions/call/{run.failed_call}/change/"
    assert call_page in page
    assert "The provider said: <q>Too many calls for org-7." in client.get(call_page).text
    remove_bodies(Call.objects.filter(pk=run.failed_call))
    assert "org-7" not in client.get(call_page).text

    client.post(f"/runs/{run.pk}/resume/", {"wait": "on"})
    assert (carried_out(run).status, answer_of(run), run.waiting_until) == ("finished", [RISES], None)
    outcomes = list(Call.objects.order_by("pk").values_list("outcome", flat=True))
    assert (outcomes[:5], len(outcomes)) == (["answered", *["failed"] * 3, "answered"], len(decision_model.posts))


@pytest.mark.parametrize(
    ("response", "calls"),
    [
        (SLOW_DOWN, 2 + rate_limits.MOST_WAITS_IN_A_ROW),
        (Response({"error": {"code": "insufficient_quota"}}, 429), 2),
        (Response({}, 429, {"Retry-After": "86400"}), 2),
        (Response({}, 503, {"Retry-After": "0"}), 2),
    ],
)
def test_a_run_does_not_wait_where_that_cannot_help(agent, decision_model, short_waits, tmp_path, response, calls):
    limit_the_rate(decision_model, 100, response)
    run = carried_out(new_run(agent, write(tmp_path), wait_for_rate_limit=True))
    assert (run.status, len(decision_model.posts), run.waiting_until) == ("failed", calls, None)


def test_a_waiting_run_says_so_and_can_be_cancelled(agent, operator, decision_model, tmp_path):
    limit_the_rate(decision_model, 100, Response({}, 429, {"Retry-After": "600"}))
    api, runs = ApiClient(operator), f"/api/agents/{agent.slug}/runs"
    run = Run.objects.get(pk=api.post(runs, {"wait_for_rate_limit": True}).json()["id"])
    worker = threading.Thread(target=carried_out, args=[run])
    worker.start()
    try:
        eventually(lambda: api.get(f"{runs}/{run.pk}").json()["waiting_until"])
        assert "The run goes on with a new call at" in signed_in(operator).get(f"/runs/{run.pk}/").text
    finally:
        cancelled = api.post(f"{runs}/{run.pk}/cancel").json()
        worker.join()
    assert (cancelled["status"], cancelled["waiting_until"], len(decision_model.posts)) == ("cancelled", None, 2)


def test_the_command_can_wait_and_lists_what_was_refused(agent, decision_model, short_waits, tmp_path, capsys):
    limit_the_rate(decision_model, 1)
    decision_model.judge = refusing(MAY_RISE)
    call_command("find", write(tmp_path), "--objective", "Find the fees.", "--wait-for-rate-limit")
    assert f"Not judged: notes.txt:1: {MAY_RISE}" in capsys.readouterr().err
