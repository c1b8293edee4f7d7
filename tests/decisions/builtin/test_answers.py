import json

import pytest

from decisions.builtin.answers import answer
from decisions.builtin.model import Model
from decisions.builtin.schema import Request
from decisions.builtin_limits import MAX_TOKENS, SHORTLIST, passes_for

FEES = "Is this about a change of a price or fee?"
ANIMALS = ["dog", "horse", "sparrow", "salmon", "cat", "invoice", "volcano", "algebra", "tractor", "opera"]


@pytest.fixture(scope="module")
def model(small_model):
    return Model(small_model)


async def ask(model, state, **questions):
    reply = await answer(model, Request.model_validate({"state": state, "questions": questions}))
    return reply["answers"], reply["usage"]


def noul(instructions, **more):
    return {"type": "noul", "instructions": instructions, **more}


def choice(instructions, options):
    criteria = {f"f{number}": option for number, option in enumerate(options)}
    return {"type": "choice", "instructions": instructions, "criteria": criteria}


async def test_the_reader_tells_yes_from_no(model):
    answers, _ = await ask(
        model, "My cat sleeps all day.", cat=noul("Is this about a cat?"), car=noul("Is this about a car?")
    )
    assert answers["cat"]["noul"] > 0.5 > answers["car"]["noul"]


async def test_the_same_text_under_another_id_is_answered_from_the_cache(model):
    first, fresh = await ask(model, {"s1": "Rent is due.", "turn": 1}, q=noul("Is `s1` about rent?"))
    second, again = await ask(model, {"s9": "Rent is due.", "turn": 2}, q=noul("Is `s9` about rent?"))
    assert second["q"] == {**first["q"], "cached": True}
    assert "cached" not in first["q"]
    assert (fresh["passes"], again["passes"], fresh["input_tokens"]) == (1, 0, again["input_tokens"])


async def test_an_answer_is_the_same_to_the_bit_whatever_it_is_asked_with(model, small_model):
    state = {"a": "The kitten purred.", "b": "A much longer sentence about the weather in the north. " * 5}
    questions = {"pet": choice("What is `a` about?", ANIMALS), "fee": noul("A fee? (`a`)", topic=FEES)}
    alone, _ = await ask(model, state, **questions)
    crowded, _ = await ask(Model(small_model), state, other=choice("What is `b`?", ANIMALS[::-1]), **questions)
    assert json.dumps(alone) == json.dumps({name: crowded[name] for name in questions})


async def test_a_text_far_from_the_topic_costs_no_pass(model):
    state = {"far": "The hedge was trimmed.", "near": "The membership fee goes up to $40."}
    answers, usage = await ask(
        model,
        state,
        far=noul("Is `far` decided?", topic=FEES),
        near=noul("Is `near` decided?", topic=FEES),
        redirected=noul("Is `near` dated?", topic=FEES, topic_part="far"),
    )
    assert answers["far"] == answers["redirected"]
    assert answers["far"]["screened"] is True
    assert answers["far"]["noul"] < 0.02
    assert "screened" not in answers["near"]
    assert usage["passes"] == 1


async def test_a_text_near_any_sentence_of_the_topic_is_read(model):
    topics = {"one": FEES, "several": f"{FEES} We cut the bushes.", "none": " "}
    questions = {name: noul("Is it done?", topic=topic) for name, topic in topics.items()}
    answers, _ = await ask(model, "The hedge was trimmed.", **questions)
    assert [name for name in topics if "screened" in answers[name]] == ["one"]


async def test_a_long_choice_is_shortlisted_and_its_options_are_cached_one_by_one(model):
    answers, usage = await ask(model, "A kitten.", q=choice("Which animal is it?", ANIMALS))
    probabilities, screened = answers["q"]["probabilities"], answers["q"]["screened_options"]
    assert usage["passes"] == passes_for("choice", len(ANIMALS)) == SHORTLIST
    assert sorted(screened) == sorted(sorted(probabilities, key=probabilities.get)[:-SHORTLIST])
    assert len({probabilities[name] for name in screened}) == len(screened)
    assert "f4" not in screened
    assert sum(probabilities.values()) == pytest.approx(1)

    _, usage = await ask(model, "A kitten.", q=choice("Which animal is it?", ANIMALS[:4] + ANIMALS[5:]))
    assert usage["passes"] == 1


async def test_among_many_options_the_screen_weighs_in_and_one_pass_is_enough(model):
    names = [*ANIMALS, "card_arrival", "exchange_rate", "lost_phone"]
    question = {"type": "choice", "instructions": "What is it about?", "criteria": dict.fromkeys(names)}
    answers, usage = await ask(model, "When will my card arrive?", q=question)
    assert usage["passes"] == passes_for("choice", len(names)) == 1
    assert answers["q"]["choice"] == "card_arrival"
    assert len(answers["q"]["screened_options"]) == len(names) - 4
    assert list(answers["q"]["probabilities"]) == names
    assert sum(answers["q"]["probabilities"].values()) == pytest.approx(1)


@pytest.mark.parametrize("count", [2, 4, 5, 10])
async def test_a_score_costs_what_the_limits_say(model, count):
    question = {"type": "score", "instructions": f"Which of {count}?", "criteria": ANIMALS[:count]}
    answers, usage = await ask(model, "Woof.", q=question)
    assert usage["passes"] == passes_for("score", count)
    assert list(answers["q"]["legend"].values()) == ANIMALS[:count]


async def test_criteria_alone_make_a_question_and_false_is_the_opposite_of_true(model):
    answers, _ = await ask(
        model,
        "My dog barks.",
        true=noul(None, criteria={"true": "It is about a dog"}),
        false=noul(None, criteria={"false": "It is about a dog"}),
    )
    assert answers["true"]["noul"] == pytest.approx(1 - answers["false"]["noul"])
    assert answers["true"]["noul"] != 0.5


async def test_text_that_does_not_fit_is_reported_and_the_question_is_still_read(model):
    state = {"long": "The cat sat. " * 5000, "short": "The cat sat."}
    answers, usage = await ask(model, state, cat=noul("Is `long` about a cat?"), car=noul("Is `long` about a car?"))
    assert (usage["truncated"], usage["input_tokens"]) == (True, 2 * MAX_TOKENS)
    assert answers["cat"] != answers["car"]
    _, usage = await ask(model, state, cat=noul("Is `short` about a cat?"))
    assert usage["truncated"] is False
