"""The second demo, with scripted answers. The `handbook` benchmark measures it on the built-in model."""

import json
from dataclasses import replace
from pathlib import Path

from django.test import Client
from lxml import html

from meshsite.handbook.agent import Link, thinker
from meshsite.handbook.book import PAGES
from meshsite.pages import SUGGESTIONS
from meshsite.thinker import run_scripted

QUESTIONS = Path(__file__).parents[1] / "quality/handbook"


def questions(name):
    return [json.loads(line) for line in (QUESTIONS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def whole_walk():
    return run_scripted(replace(thinker, turn_budget=100), "Anything?", judge=lambda sentence: 0.3)


def test_the_links_go_round_in_circles_and_still_lead_to_every_page_once():
    run = whole_walk()
    assert run.ended_by == "exhausted"
    assert sorted(step.input.label for step in run.steps) == sorted(PAGES)
    assert sum(len(page.links) for page in PAGES.values()) > 2 * len(PAGES)


def test_every_labelled_answer_can_be_quoted_and_no_held_out_question_is_tuned_on_or_suggested():
    held_out, tuning = questions("held-out"), questions("tuning")
    assert {text for one in held_out + tuning for text in one["answers"]} <= {one.text for one in whole_walk().answer}
    seen = {text.lower() for text in (*SUGGESTIONS, *(one["question"] for one in tuning))}
    assert len({one["question"].lower() for one in held_out} - seen) == 20


def test_with_no_answer_it_opens_a_quarter_of_the_pages_at_most_and_quotes_nothing():
    run = run_scripted(thinker, "Is there a zoo?", judge=lambda sentence: False)
    assert (run.answer, run.ended_by) == ([], "budget")
    assert len(run.steps) <= len(PAGES) / 4


def test_it_keeps_a_fair_match_and_stops_only_at_a_sure_one():
    def judge(sentence):
        return 0.99 if "Gagarin" in sentence.text else 0.3 if "Buzz" in sentence.text else 0

    way = ("The front desk", "Pets")
    run = run_scripted(thinker, "Who lives here?", judge=judge, choose=lambda link: link.label in way)
    assert [step.input for step in run.steps[1:]] == [Link(title, PAGES[title].summary) for title in way]
    assert ([found.value.label for found in run.answer], run.ended_by) == (["Pets", "The front desk"], "found")


def test_anyone_can_follow_a_quote_to_its_place_on_its_page(db):
    for found in whole_walk().answer[::9]:
        page = html.fromstring(Client().get(found.value.url).text)
        assert page.get_element_by_id("quote").text_content() == found.text
        (article,) = page.xpath("//article")
        assert article.xpath(".//a/@href") == [f"/handbook/{one.slug}/" for one in PAGES[found.value.label].links]
    assert Client().get("/handbook/the-zoo/").status_code == 404
