import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from agents.conversations.purposes import set_threshold
from decisions import routing
from decisions.database import in_db_thread
from decisions.models import BuiltinServer, Call, DecisionSettings, Verdict


@pytest.fixture
def cases(tmp_path):
    def write(*lines, encoding="utf-8"):
        path = tmp_path / "cases.jsonl"
        path.write_text("\r\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines), encoding=encoding)
        return f"--cases={path}"

    return write


def case(purpose, expected, **inputs):
    return {"purpose": purpose, "inputs": inputs, "expected": expected}


def capture(message, expected):
    return case("task_capture", expected, message=message)


def run(*arguments, output=None):
    call_command("accuracy", *arguments, stdout=(output := output or StringIO()), stderr=StringIO())
    return output.getvalue()


def counts(output, purpose="task_capture"):
    report = json.loads(output)[purpose]
    return {name: (share["part"], share["whole"]) for name, share in report.items() if isinstance(share, dict)}


def test_the_figures_tell_leaning_from_acting(decision_model, cases):
    decision_model.judge = lambda name, question, state: float(state["message"])
    true = [capture(p, "yes") for p in ("0.99", "0.8", "0.01")]
    false = [capture(p, None) for p in ("0.96", "0.6", "0.3", "0.02")]
    assert counts(run(cases(*true, *false), "--json")) == {
        "accuracy": (4, 7),
        "reached": (4, 7),
        "precision": (2, 4),
        "wrong_actions": (1, 4),
        "fired": (1, 3),
        "misfired": (0, 3),
        "failed": (0, 7),
    }


def test_the_current_threshold_applies(decision_model, cases):
    decision_model.judge = lambda *_: 0.8
    set_threshold(None, "task_capture", 0.75)
    assert counts(run(cases(capture("Do it.", "yes")), "--json"))["fired"] == (1, 1)


def test_accepting_what_was_declined_is_a_misfire(decision_model, cases):
    decision_model.judge = lambda *_: "accepts"
    file = cases(case("commitment_assent", "declines", proposal="Order chairs", reply="No."))
    found = counts(run(file, "--json"), "commitment_assent")
    assert (found["fired"], found["misfired"], found["precision"]) == ((0, 1), (1, 1), (0, 1))


def test_each_item_counts_alone_and_its_name_stays_out_of_the_lasting_row(decision_model, cases):
    decision_model.judge = lambda name, question, state: 0.1 if name == "hello" else 0.9
    file = cases(case("dreaming_relevance", ["lease"], items={"lease": "It ends in May.", "hello": "Hi", "bye": "Bye"}))
    found = counts(run(file, "--json"), "dreaming_relevance")
    assert (found["fired"], found["wrong_actions"]) == ((1, 1), (1, 2))
    assert "lease" not in json.dumps(Call.objects.get().answers)


def test_a_failed_call_is_a_failure_and_never_a_correct_no(decision_model, cases):
    decision_model.will_send({}, status=500)
    with pytest.raises(CommandError, match="1 failed"):
        run(cases(capture("Hi", None), capture("Bye", None)), "--json", output=(output := StringIO()))
    found = counts(output.getvalue())
    assert (found["failed"], found["accuracy"], found["wrong_actions"]) == ((1, 2), (1, 2), (0, 1))


def test_the_calls_stay_out_of_the_real_purposes_record(decision_model, assistant):
    table = run("consent")
    assert " ".join(table.splitlines()[1].split()).startswith("consent 0.9 62% (40/64) 100% (64/64)")
    assert list(Call.objects.values_list("purpose", "agent")) == [("accuracy", assistant.pk)] * 64
    assert not Verdict.objects.exists()


def test_a_text_classifier_skips_model_routing_and_earns_nothing_by_abstaining(assistant, provider, cases):
    DecisionSettings(enabled=False).save()
    assistant.provider_url, assistant.fast_model = f"{provider.url}/v1", "small"
    assistant.save()
    provider.will_send({"choices": [{"message": {"content": '{"label": "unsure"}'}, "finish_reason": "stop"}]})
    output = run(cases(case("model_routing", "simple", message="Hi"), capture("Hi", None)), "--json")
    assert "needs a decision model" in json.loads(output)["model_routing"]["skipped"]
    assert (counts(output)["accuracy"], counts(output)["reached"]) == ((0, 1), (0, 1))


def test_with_no_route_it_says_what_is_missing(db):
    DecisionSettings(enabled=False).save()
    with pytest.raises(CommandError, match="The Decision role is off"):
        run("consent")


def test_it_waits_for_the_built_in_model_to_load(db, provider, cases, monkeypatch):
    DecisionSettings(source="builtin").save()
    an_hour_on = timezone.now() + timedelta(hours=1)
    BuiltinServer.objects.create(url=provider.url, state="loading", seen_at=an_hour_on)
    resolve = routing._native_route

    async def loaded_after_one_look(*arguments):
        try:
            return await resolve(*arguments)
        finally:
            await in_db_thread(BuiltinServer.objects.update)(state="ready")

    monkeypatch.setattr(routing, "_native_route", loaded_after_one_look)
    assert counts(run(cases(capture("Hi", None)), "--json"))["accuracy"] == (1, 1)
    assert Call.objects.get().outcome == "answered"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_any_other(decision_model, cases, encoding):
    assert counts(run(cases(capture("Hi", None), "", encoding=encoding), "--json"))["accuracy"] == (1, 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "Invalid JSON"),
        ({"purpose": "consent", "inputs": {}}, "expected: Field required"),
        (case("mood", None), "no purpose 'mood'"),
        (case("consent", None, reply="Yes"), "request: Missing"),
        (capture(7, None), "message: Input should be a valid string"),
        (capture("Hi", "no"), r'one of \["yes"\], or null'),
        (case("tool_preselection", [], message="Hi", kits=["email"]), "does not know 'email'"),
        (case("dreaming_relevance", "m1", items={"m1": "Hi"}), "must list the items"),
        (case("dreaming_relevance", [], items={}), "nothing to ask"),
    ],
)
def test_a_bad_line_is_named_before_anything_is_asked(decision_model, cases, line, cause):
    with pytest.raises(CommandError, match=f"line 2: .*{cause}"):
        run(cases(capture("Hi", None), line))
    assert not decision_model.posts


@pytest.mark.parametrize(("argument", "cause"), [("mood", "no purpose 'mood'"), ("--agent=nobody", "no agent")])
def test_an_unknown_name_is_refused(db, argument, cause):
    with pytest.raises(CommandError, match=cause):
        run(argument)
