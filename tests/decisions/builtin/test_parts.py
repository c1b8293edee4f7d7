import pytest

from decisions.builtin.parts import State

STATE = State(
    {
        "objective": "Find fees",
        "statements": {"s1": "Dues rise.", "s12": "Dues\n rise."},
        "following": {"s12": "Carried."},
        "order": {"items": ["tea", {"unit_price": 3, "gift": True}]},
    }
)


@pytest.mark.parametrize(
    ("instructions", "text", "question"),
    [
        ("Is `statements.s12` about a fee?", "Dues rise.", "Is the text about a fee?"),
        ("Is the `objective` clear?", "Find fees", "Is the text clear?"),
        ("Is this about a fee? (`statements.s12`)", "Dues rise.", "Is this about a fee?"),
        ("`order.items[0]` is a drink?", "tea", "The text is a drink?"),
        ("Is `order.items[1]` a `gift`?", "unit price: 3; gift: true", "Is the text a `gift`?"),
    ],
)
def test_a_question_reads_only_the_part_it_names(instructions, text, question):
    excerpt = STATE.excerpt_for(instructions)
    assert (excerpt.passage, excerpt.question) == (f'Text: "{text}"', question)


@pytest.mark.parametrize("path", ["nothing", "order.items[9]", "objective.x", "order.items.x", "a..b"])
def test_with_no_part_that_resolves_the_whole_state_is_read(path):
    excerpt = STATE.excerpt_for(f"Is (`{path}`) there?")
    assert "objective: Find fees" in excerpt.passage
    assert "gift: true" in excerpt.passage
    assert excerpt.question == f"Is (`{path}`) there?"


def test_several_parts_go_by_their_keys_and_never_by_an_id():
    excerpt = STATE.excerpt_for("Does `following.s12` confirm `statements.s12`?")
    assert excerpt.passage == 'Following: "Carried."\nStatements: "Dues rise."'
    assert excerpt.question == "Does the following confirm the statements?"
    assert STATE.excerpt_for("Does `following.s12` confirm `statements.s1`?") == excerpt


def test_parts_under_one_key_are_numbered():
    excerpt = STATE.excerpt_for("Is `statements.s12` like `statements.s1`?")
    assert excerpt.question == "Is the statements 1 like the statements 2?"
