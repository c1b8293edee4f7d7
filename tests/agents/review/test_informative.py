"""The lane that deals the decisions whose labels would teach the most."""

from collections import Counter

from agents.ledger.bodies import READ_A_BODY
from agents.models import Event
from agents.review import informative
from agents.review.informative import Candidate, best_of, words_of
from agents.review.models import Label
from agents.review.subjects import all_subjects
from tests.agents.review.records import captured, judged, run_of
from tests.support.cast import signed_in

QUEUE = "/review/task_capture/queue/?lane=teach"


def dealt(client, url=QUEUE):
    """Labels whatever the lane deals until it is empty, and returns the verdicts in that order."""
    verdicts = []
    while verdict := client.get(url).context.get("verdict"):
        client.post(url, {"verdict": verdict.pk, "option": "yes"})
        verdicts.append(verdict)
    return verdicts


def test_the_unsure_come_first_and_near_duplicates_never(assistant, operator, decision_model):
    said = {
        "Please renew the certificate for server 12 by Friday.": 0.55,
        "please renew the certificate for server 907 by Friday!": 0.56,
        "Hi, please renew the certificate for server 3 by Friday.": 0.57,
        "Please renew the lease for the van by Monday.": 0.6,
        "Could somebody water my plants?": 0.65,
        "Good morning, everyone.": 0.99,
    }
    decision_model.judge = lambda name, question, state: said[state["message"]]
    first, _, _, alike, different, sure = (captured(assistant, text) for text in said)
    captured(assistant, "Could somebody water my plants?")

    order = dealt(signed_in(operator))
    assert [verdict.probability for verdict in order] == [each.probability for each in (first, different, alike, sure)]
    assert Event.objects.filter(action=READ_A_BODY).count() == 4


def test_its_labels_stay_out_of_the_random_sample(assistant, operator, decision_model):
    verdict, client = captured(assistant, "Book the hall."), signed_in(operator)
    assert dealt(client) == [verdict]
    assert Label.objects.get().via == "teach"
    figures = client.get("/review/task_capture/").context
    assert [len(figures[part]["evidence"].predictions) for part in ("sample", "chosen")] == [0, 1]
    assert client.get("/review/task_capture/queue/").context["verdict"] == verdict


def test_a_flood_of_one_template_does_not_hide_the_rest(assistant, operator, decision_model, monkeypatch):
    monkeypatch.setattr(informative, "WEIGHED_AT_ONCE", 2)
    decision_model.judge = lambda name, question, state: 0.51 if "Disk" in state["message"] else 0.9
    for number in range(6):
        captured(assistant, f"Disk {number} is full")
    other = captured(assistant, "Lunch?")
    assert dealt(signed_in(operator))[1:] == [other]


def test_a_finder_is_least_sure_at_its_threshold(assistant, operator):
    run = run_of(assistant)
    far = judged(run, 1, 0.01, "The minutes were approved.")
    near = judged(run, 2, run.threshold - 0.01, "Parking costs 5 dollars from May.")
    judged(run, 3, run.threshold - 0.02, "Parking costs 7 dollars from May.")
    key = next(key for key in all_subjects() if key.endswith(f"-{run.finder_id}"))
    assert dealt(signed_in(operator), f"/review/{key}/queue/?lane=teach") == [near, far]


def test_an_option_with_few_labels_goes_first():
    candidates = [Candidate(words_of("a refund"), "billing", 0.5), Candidate(words_of("more seats"), "sales", 0.4)]
    assert best_of(candidates, [], Counter()) == 0
    assert best_of(candidates, [], Counter(billing=10)) == 1
