"""Teaching, on scripted features in which each test decides where the signal is."""

import subprocess
import sys
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from decisions.builtin.features import Features
from decisions.builtin.lesson import Lesson
from decisions.builtin.store import Identity
from decisions.errors import CallFailed
from decisions.limits import passes_for
from decisions.questions import Choice, Score, YesNo
from decisions.teaching import Example, teach

MODELS = Identity("a reader", "a screen")
QUEUE = Choice("Which queue?", dict.fromkeys(["billing", "faults", "sales"]))
SIX = Choice("Which?", dict.fromkeys("abcdef"))


def noise(seed, width):
    vector = np.random.default_rng(zlib.crc32(seed.encode())).normal(size=width)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


@dataclass
class Scripted:
    """A text is "label number". Each strength says how much of that label shows in one kind of feature."""

    embedding: float = 0
    hidden: float = 0
    untaught: float = 0
    lean: float = 0  # The untaught model's leaning to the first option.
    passes: int = 0
    identities: list = field(default_factory=lambda: [MODELS, MODELS])

    async def identity(self):
        return self.identities.pop(0)

    async def embed(self, texts):
        return np.array([self.embedded(text) for text in texts])

    async def features(self, cases, *, untaught=False, hidden=False):
        self.passes += sum(passes_for(question) if untaught else hidden for _, question in cases)
        return [self.of(text, question, untaught=untaught, hidden=hidden) for text, question in cases]

    def embedded(self, text):
        vector = noise(text, 32) + self.embedding * noise(f"subject {text.split()[0]}", 32)
        return vector / np.linalg.norm(vector)

    def of(self, text, question, *, untaught=True, hidden=True):
        label, options = text.split()[0], question.option_names
        scores = noise(f"logits {text}", len(options)) + [self.untaught * (option == label) for option in options]
        scores[0] += self.lean
        logarithms = (scores - np.logaddexp.reduce(scores)).astype(np.float32)
        state = 40 * (noise(f"state {text}", 24) + self.hidden * noise(f"meaning {label}", 24))
        return Features(self.embedded(text), logarithms if untaught else None, state if hidden else None)


def examples(labels, each):
    return [Example(f"{label} {number}", {"q": label}) for label in labels for number in range(each)]


async def taught(model, question=QUEUE, given=None, **options):
    given = examples(question.option_names, 15) if given is None else given
    return (await teach({"q": question}, given, model, **options))["q"]


@pytest.mark.parametrize(
    ("model", "question", "kind"),
    [
        (Scripted(embedding=1.2, hidden=1.2), QUEUE, "embedding"),
        (Scripted(untaught=3, lean=5), YesNo("Is it?"), "rescaled"),
        (Scripted(hidden=1.2), QUEUE, "hidden"),
        (Scripted(hidden=1.5), SIX, "hidden"),
        (Scripted(hidden=1.2), Score("How much?", ["little", "some", "much"]), "hidden"),
    ],
)
async def test_the_cheapest_features_that_hold_the_signal_are_chosen(model, question, kind):
    result = await taught(model, question)
    assert (result.outcome, result.lesson.kind, result.after.kind) == ("taught", kind, kind)
    assert result.before.accuracy < 0.6 < 0.9 < result.after.accuracy
    assert result.passes == model.passes

    lesson, options = Lesson.from_bytes(result.lesson.to_bytes()), question.option_names
    assert lesson.digest == result.lesson.digest
    for option in options:
        probabilities = lesson.probabilities(model.of(f"{option} unseen", question), options)
        assert max(probabilities, key=probabilities.get) == option


async def test_a_model_that_is_right_already_is_kept_as_it_is():
    result = await taught(Scripted(untaught=8, hidden=2))
    assert (result.outcome, result.lesson, result.after.accuracy) == ("no_gain", None, 1)


async def test_labels_that_follow_no_rule_are_not_learnt_by_heart_however_often_they_are_repeated():
    result = await taught(Scripted(), given=examples(QUEUE.options, 15) * 4)
    assert all(trial.accuracy < 0.55 for trial in result.trials.values())


async def test_a_group_stays_on_one_side_of_a_fold():
    grouped = [replace(example, group=example.labels["q"]) for example in examples(QUEUE.options, 15)]
    assert "has 3, counting near copies as one" in (await taught(Scripted(), given=grouped)).note


@pytest.mark.parametrize(
    ("given", "note"),
    [
        ([], "at least 8 examples, and has 0."),
        (examples(["billing", "gone"], 5), "and has 5."),
        (examples(["billing", "sales"], 1) * 9, "has 2, counting near copies as one."),
        (examples(["billing"], 20) + examples(["sales"], 1), "each of two different answers."),
    ],
)
async def test_too_few_examples_are_said_to_be_so_and_cost_no_pass(given, note):
    model = Scripted()
    result = await taught(model, given=given)
    assert (result.outcome, result.lesson, model.passes) == ("too_few", None, 0)
    assert result.note.endswith(note)


async def test_stated_probabilities_come_true_on_new_examples_and_fall_off_the_topic():
    model, options = Scripted(embedding=0.6), SIX.option_names
    lesson = (await taught(model, SIX, examples(options, 40), kinds=["embedding"])).lesson
    new = {(o, n): lesson.probabilities(model.of(f"{o} new {n}", SIX), options) for o in options for n in range(150)}
    accuracy = np.mean([max(found, key=found.get) == label for (label, _), found in new.items()])
    assert 0.6 < accuracy < 0.97
    assert np.mean([max(found.values()) for found in new.values()]) == pytest.approx(accuracy, abs=0.05)

    model, question = Scripted(embedding=2), YesNo("Is it?")
    lesson = (await taught(model, question)).lesson
    others = [lesson.probabilities(model.of(f"weather{n}", question), question.option_names) for n in range(100)]
    assert sum(max(found.values()) >= 0.9 for found in others) <= 5


@pytest.mark.parametrize("question", [QUEUE, SIX])
async def test_passes_are_bounded_and_are_spent_only_where_the_reader_helps(question):
    many = examples(question.options, 360 // len(question.options))
    helps, does_not = Scripted(hidden=1), Scripted(embedding=0.5)
    assert (await taught(helps, question, many, max_passes=300)).after.count >= 200
    assert (await taught(does_not, question, many, max_passes=300)).after.count == 360
    assert does_not.passes < helps.passes <= 300


async def test_a_model_that_is_far_behind_is_asked_only_a_few_costly_questions():
    result = await taught(Scripted(embedding=2), SIX)
    assert (result.before.count, result.after.count, result.passes) == (40, 90, 240)


async def test_an_option_with_no_example_can_still_be_chosen_by_its_description():
    model = Scripted(embedding=3, hidden=3)
    result = await taught(model, given=examples(["billing", "faults"], 10))
    assert "hidden" not in result.trials
    assert "under 2 examples" in result.note
    probabilities = result.lesson.probabilities(model.of("sales 1", QUEUE), QUEUE.option_names)
    assert max(probabilities, key=probabilities.get) == "sales"


async def test_options_that_differ_from_call_to_call_share_a_rescaling():
    def asking(number):
        return Choice("Which task?", dict.fromkeys(["none", *(f"c{number + n}" for n in range(1 + number % 3))]))

    labels = ["none" if number % 2 else f"c{number}" for number in range(40)]
    labels[0] = labels[2] = "c2"
    given = [Example(f"{label} {n}", {"q": label}, {"q": asking(n or 2)}) for n, label in enumerate(labels)]
    result = await taught(Scripted(untaught=3, lean=5), asking(0), given, any_options=True)
    assert (result.lesson.options, result.before.accuracy, result.after.accuracy) == (("none",), 0.5, 1)
    assert not result.lesson.why_stale(asking(77), MODELS)


async def test_a_lesson_is_stale_once_its_wording_options_or_models_change():
    lesson = (await taught(Scripted(hidden=2))).lesson
    reworded = replace(QUEUE, instructions="Who takes it?")
    assert not lesson.why_stale(replace(QUEUE, lesson=lesson.digest), MODELS)
    assert "wording" in lesson.why_stale(reworded, MODELS)
    assert "options" in lesson.why_stale(SIX, MODELS)
    assert "another built-in model" in lesson.why_stale(QUEUE, replace(MODELS, reader="another"))

    lesson = (await taught(Scripted(embedding=2), any_wording=True)).lesson
    assert not lesson.why_stale(reworded, replace(MODELS, reader="another"))
    assert lesson.why_stale(QUEUE, replace(MODELS, screen="another"))


async def test_the_same_examples_give_the_same_lesson():
    first, second = [(await taught(Scripted(hidden=2))).lesson for _ in range(2)]
    assert first.digest == second.digest


async def test_raising_in_the_progress_report_stops_the_work():
    async def progress(stage, done, total):
        if stage.startswith("Reading") and done:
            raise InterruptedError

    model = Scripted()
    with pytest.raises(InterruptedError):
        await taught(model, progress=progress)
    assert model.passes == 8


async def test_a_model_that_is_changed_meanwhile_gives_no_lesson():
    with pytest.raises(CallFailed, match="was changed"):
        await taught(Scripted(embedding=2, identities=[MODELS, Identity("another", "a screen")]))


def test_importing_it_does_not_import_scikit_learn():
    code = "import sys, decisions.teaching; assert not {'sklearn', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
