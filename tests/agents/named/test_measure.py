import json
from decimal import Decimal
from io import StringIO

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.named import definitions
from agents.named.examples import store
from agents.named.measuring import fitted, planning, runner
from agents.named.measuring.report import NO_ANSWER, Report, Result
from agents.named.models import Example, Measurement
from decisions.database import in_db_thread
from decisions.models import CallBody, DecisionSettings, Verdict
from decisions.secrets import seal
from tests.agents.named.examples import API, PAGE, downloaded, give
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import actions_on
from tests.support.named import QUEUES, make_decision
from tests.support.provider import Response

# Each text says what the model will answer, and how surely.
EXAMPLES = {
    "billing 0.9 a": "billing",
    "sales 0.9 b": "sales",
    "sales 0.6 c": "billing",
    "technical 0.8 d": "billing",
}
carry_out = async_to_sync(runner.carry_out_measurement)


def as_the_text_says(name, question, state):
    option, sure, _ = state.split()
    return dict.fromkeys(QUEUES, (1 - float(sure)) / 2) | {option: float(sure)}


@pytest.fixture
def decision(assistant, decision_model):
    decision_model.judge = as_the_text_says
    decision = make_decision(assistant, thresholds={"queue": 0.7})
    give(decision, EXAMPLES)
    return decision


@pytest.fixture
def api(operator):
    return ApiClient(operator)


def started(api, query=""):
    reply = api.post(f"{API}/measurements{query}")
    assert reply.status_code == 202, reply.text
    return Measurement.objects.get(pk=reply.json()["id"])


def measured(api, measurement=None):
    measurement = measurement or started(api)
    carry_out(measurement.pk)
    return api.get(f"{API}/measurements/{measurement.pk}").json()


def form_on(client, address, posts_to=""):
    actions = actions_on(address, client.get(address))
    return next(each for each in actions if each.address.startswith(PAGE) and posts_to in each.address)


def on_request(number, provider, work):
    """Does some work, on a connection of its own, while the provider holds the request with this number."""

    def hook(request):
        if len(provider.posts) == number:
            async_to_sync(in_db_thread(work))()

    provider.on_request = hook


def accuracy(*arguments):
    call_command("accuracy", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_a_measurement_gives_accuracy_confusions_and_the_surest_mistakes_first(decision, api, auditor):
    result = measured(api)
    queue = result["questions"]["queue"]
    assert (result["status"], queue["accuracy"], queue["count"]) == ("finished", 0.5, 4)
    assert queue["at_threshold"] == {"threshold": 0.7, "accepted": 0.75, "right": 2 / 3}
    assert [(each["label"], each["answer"]) for each in queue["mistakes"]] == [
        ("billing", "technical"),
        ("billing", "sales"),
    ]
    assert not Verdict.objects.exists()
    assert not decision.calls().exists()

    client, page = signed_in(auditor), f"{PAGE}/measure/{result['id']}/"
    assert "<strong>50%</strong>" in client.get(f"{PAGE}/measure/").text
    one_cell = client.get(page, {"label": "billing", "answer": "sales"}).text
    assert "sales 0.6 c" in one_cell
    assert "technical 0.8 d" not in one_cell
    assert downloaded(client.get(f"{page}matrix.csv")).splitlines()[1] == b'"billing",1,1,1'


def test_the_cost_is_shown_first_and_a_changed_route_is_shown_again(decision, decision_model, operator, settings, api):
    client = signed_in(operator)
    older = form_on(client, f"{PAGE}/measure/")
    settings.TYPESAFE_URL = decision_model.url
    DecisionSettings.objects.update(source="typesafe", sealed_typesafe_key=seal("a-key-for-tests"))
    assert "have changed since your estimate" in older.send(client).text
    estimate = api.get(f"{API}/measurements/estimate").json()
    assert 0 < estimate["likely_cost"] < estimate["highest_cost"]
    assert (decision_model.posts, Measurement.objects.count()) == ([], 0)

    tabs = [form_on(client, f"{PAGE}/measure/?count=3") for _ in "12"]
    for tab in tabs:
        tab.send(client)
    assert Measurement.objects.get().items.count() == 3
    assert ProcrastinateJob.objects.get().task_name == "named.measure"


def test_cancelling_sends_nothing_more_and_resuming_goes_on(decision, decision_model, api):
    measurement = started(api)
    on_request(2, decision_model, measurement.cancel)
    assert measured(api, measurement)["status"] == "cancelled"
    assert len(decision_model.posts) == 2
    assert api.post(f"{API}/measurements/{measurement.pk}/cancel").status_code == 409
    assert api.post(f"{API}/measurements/{measurement.pk}/resume").status_code == 200
    assert measured(api, measurement)["questions"]["queue"]["count"] == 4
    assert len(decision_model.posts) == 5


def test_a_failed_call_counts_in_no_figure_and_can_be_asked_again(decision, decision_model, api):
    give(decision, {"x" * 70_000: "sales"})
    decision_model.will_send({}, 500)
    result = measured(api)
    assert [result["examples"][state] for state in ("answered", "failed", "skipped")] == [3, 1, 1]
    assert result["questions"]["queue"]["count"] == 3
    api.post(f"{API}/measurements/{result['id']}/resume")
    assert measured(api, Measurement.objects.get())["questions"]["queue"]["count"] == 4


def test_it_stops_for_a_provider_that_keeps_failing_a_new_route_or_the_cap(
    decision, decision_model, api, assistant, settings
):
    give(decision, {f"sales 0.9 {n}": "sales" for n in range(5)})
    decision_model.on_request = lambda request: Response({}, 500)
    assert measured(api)["error"].startswith("5 calls in a row failed.")

    on_request(6, decision_model, lambda: DecisionSettings.objects.update(self_hosted_model="another"))
    assert "route changed" in measured(api)["error"]

    settings.TYPESAFE_URL = decision_model.url
    DecisionSettings.objects.update(source="typesafe", sealed_typesafe_key=seal("a-key-for-tests"))
    assistant.daily_spend_cap = Decimal(0)
    assistant.save()
    assert "daily cap" in measured(api)["error"]
    assert len(decision_model.posts) == 6


def test_the_copies_on_the_ledger_go_with_their_examples(decision, decision_model, api, operator):
    def delete_the_one_being_asked():
        store.delete(decision, decision.examples.filter(text=decision_model.posts[-1].json["state"]), by=operator)

    def on_the_ledger():
        return {json.loads(bytes(body.request))["state"] for body in CallBody.objects.all()}

    on_request(1, decision_model, delete_the_one_being_asked)
    result = measured(api)
    store.delete(decision, decision.examples.filter(pk=decision.examples.first().pk), by=operator)
    assert on_the_ledger() == set(decision.examples.values_list("text", flat=True))
    assert api.get(f"{API}/measurements/{result['id']}").json()["questions"]["queue"]["accuracy"] == 0.5
    definitions.delete(decision, by=operator)
    assert (on_the_ledger(), Example.objects.count()) == (set(), 0)


def test_examples_that_the_lesson_was_fitted_on_count_in_no_figure(decision, api, operator, monkeypatch):
    seen = set(decision.examples.values_list("digest", flat=True))
    monkeypatch.setattr(planning, "lessons_for", lambda route, key, questions: {"queue": "a" * 64})
    monkeypatch.setattr(fitted, "LOOKUPS", [lambda decision, question: seen])
    refused = api.post(f"{API}/measurements")
    assert (refused.status_code, "fitted on every example" in refused.text) == (409, True)

    give(decision, {"Billing 0.9 A!": "billing", "sales 0.9 new": "sales"})
    result = measured(api)
    assert (result["questions"]["queue"]["count"], result["fitted"]) == (1, {"queue": 5})
    assert "was fitted on 5 other examples" in signed_in(operator).get(f"{PAGE}/measure/{result['id']}/").text


def test_a_suggested_threshold_is_applied_as_a_new_version_but_not_from_an_older_page(decision, api, operator):
    give(decision, {f"sales 0.95 {n}": "sales" for n in range(16)})
    result = measured(api)
    assert result["questions"]["queue"]["suggested"]["0.8"]["threshold"] == 0.9
    client, page = signed_in(operator), f"{PAGE}/measure/{result['id']}/"
    older = form_on(client, page, "/threshold/")
    definitions.set_threshold(decision, "queue", 0.5, by=operator)
    older.send(client)
    assert decision.current.thresholds == {"queue": 0.5}
    form_on(client, page, "/threshold/").send(client)
    assert (decision.current.number, decision.current.thresholds) == (3, {"queue": 0.9})


def test_the_matrix_of_a_hundred_options_shows_those_that_are_confused_most():
    options = tuple(f"o{n}" for n in range(100))
    pairs = [*zip(options, options, strict=True), *[("o70", "o90")] * 3, ("o70", NO_ANSWER)]
    report = Report("q", options, [Result(label, answer, 0.5, None, None) for label, answer in pairs])
    (label, cells), *others = report.matrix.rows
    assert (label, len(others), report.matrix.partial) == ("o70", 13, True)
    assert {cell.answer: cell.count for cell in cells if cell.count} == {"o70": 1, "o90": 3, None: 1}
    assert report.by_option[0] == ("o70", 5, 1, 1, ("o90", 3))
    assert sum(sum(row[1:]) for row in list(report.whole_matrix())[1:]) == len(pairs)


def test_the_command_fails_under_the_minimum_and_prints_no_text(decision):
    output = accuracy("tickets", "--min", "0.5")
    assert "queue: accuracy 50.0% (2/4; 15 to 85%)" in output
    assert not any(text in output for text in EXAMPLES)
    with pytest.raises(CommandError, match=r"queue: accuracy 0\.50 is under 0\.8\."):
        accuracy("tickets", "--min", "0.8")
    assert json.loads(accuracy("tickets", "--json", "--count", "2"))["tickets"]["questions"]["queue"]["count"] == 2


def test_the_command_does_not_pass_on_failed_calls_or_a_name_in_doubt(decision, decision_model, agent):
    decision_model.will_send({}, 500)
    with pytest.raises(CommandError, match="1 failed"):
        accuracy("tickets", "--min", "0")
    make_decision(agent)
    with pytest.raises(CommandError, match="Choose one with --agent"):
        accuracy("tickets")
    with pytest.raises(CommandError, match="No example has a label"):
        accuracy("tickets", "--agent", agent.slug)


def test_the_command_measures_a_file_without_storing_it(decision, tmp_path):
    (file := tmp_path / "held-out.csv").write_text("text,queue\nsales 0.9 x,Sales\n")
    assert "accuracy 100.0% (1/1" in accuracy("tickets", "--cases", str(file), "--min", "1")
    assert decision.examples.count() == len(EXAMPLES)
    file.write_text("text,queue\nsales 0.9 x,Sales\nA,shipping\n")
    with pytest.raises(CommandError, match="Row 3"):
        accuracy("tickets", "--cases", str(file))


def test_the_minimum_also_holds_for_a_purpose(decision_model, tmp_path):
    case = {"purpose": "task_capture", "inputs": {"message": "Book the hall."}, "expected": "yes"}
    (file := tmp_path / "cases.jsonl").write_text(json.dumps(case))
    with pytest.raises(CommandError, match=r"task_capture: accuracy 0\.00 is under 0\.8"):
        accuracy("--cases", str(file), "--min", "0.8")
