"""Answers a question with no lesson, by the reader and the screen, which this package's docstring introduces."""

import math
import re
from collections.abc import Sequence
from statistics import fmean

from decisions.builtin import prompts
from decisions.builtin.model import ModelUse
from decisions.builtin.parts import Excerpt, State, as_words, flatten, option_texts
from decisions.builtin_limits import MANY_OPTIONS, MAX_LETTERED, SHORTLIST
from decisions.questions import NO, YES, Answer, Choice, Question, Score, YesNo

NEAR_TOPIC = 0.25
MAX_TOPIC_SENTENCES = 8
BETWEEN_SENTENCES = re.compile(r"(?<=[.?!;]) ")
# The screen was trained on short texts, and one sentence about the topic is lost in a long one.
MAX_SCREENED_TOKENS = 256
# The most probability that the screen gives: to a text far from its topic, or to all the options it left out.
SCREENED_PROBABILITY = 0.02
COSINE_SHARPNESS = 10
# What the screen's cosine and the reader's logit count for among many options. Chosen on Banking77's training set.
COSINE_WEIGHT, READER_WEIGHT = 15, 0.35


async def answer_untaught(use: ModelUse, state: State, question: Question) -> tuple[Answer, list[str]]:
    """Returns the answer, and the options that the reader did not see."""
    excerpt, texts = state.excerpt_for(question.instructions), option_texts(question)
    match question:
        case YesNo():
            screened_text = state.part(question.topic_part) if question.topic_part else excerpt.texts[0]
            ruled_out = await _screen(use, screened_text or "", question.topic)
            return ruled_out or await _read_yes_or_no(use, excerpt, question), []
        case Choice() if len(texts) > MANY_OPTIONS:
            return await _choose_among_many(use, excerpt, {name: as_words(text) for name, text in texts.items()})
        case Choice():
            left_out = await _left_out(use, excerpt, texts)
            return await _read_choice(use, excerpt, texts, left_out), list(left_out)
        case Score():
            weights, cached = await _weigh(use, excerpt, list(texts.values()))
            return Answer.likeliest(dict(zip(texts, weights, strict=True)), cached=cached), []


def single_prompt(excerpt: Excerpt, question: Question) -> prompts.Prompt:
    """Returns the whole question as one prompt. With up to four options, it is the one that the answer comes from."""
    options = list(option_texts(question).values())
    if isinstance(question, YesNo) and (excerpt.question or not all(options)):
        true, false = options
        if excerpt.question:
            return prompts.with_criteria(excerpt.passage, excerpt.question, true, false)
        return prompts.holds(excerpt.passage, true or false)
    form = prompts.lettered if len(options) <= MAX_LETTERED else prompts.open_ended
    return form(excerpt.passage, excerpt.question, options)


async def _screen(use: ModelUse, text: str, topic: str) -> Answer | None:
    """Answers "no" without a pass of the reader for a short text that is far from the topic, and else gives None."""
    if not (topic := flatten(topic)):
        return None
    embedded, *sentences = await use.embed(text, *BETWEEN_SENTENCES.split(topic, MAX_TOPIC_SENTENCES - 1))
    cosine = max(map(embedded.cosine, sentences))
    if cosine >= NEAR_TOPIC or embedded.tokens > MAX_SCREENED_TOKENS:
        return None
    return _yes_or_no(SCREENED_PROBABILITY * math.exp(COSINE_SHARPNESS * (cosine - NEAR_TOPIC)), screened=True)


async def _read_yes_or_no(use: ModelUse, excerpt: Excerpt, question: YesNo) -> Answer:
    """Has the reader answer a yes/no question, from its instructions, its criteria or both."""
    true, false = flatten(question.yes), flatten(question.no)
    if true and false and not excerpt.question:
        (yes, _), cached = await _weigh(use, excerpt, [true, false])
        return _yes_or_no(yes, cached=cached)
    sign = -1 if false and not excerpt.question else 1
    (reading,), cached = await use.read(single_prompt(excerpt, question))
    return _yes_or_no(softmax([sign * reading.margin, 0])[0], cached=cached)


async def _read_choice(use: ModelUse, excerpt: Excerpt, texts: dict[str, str], left_out: dict[str, float]) -> Answer:
    """Has the reader weigh the shortlist, and shares a little probability among the options that were left out."""
    shortlist = [name for name in texts if name not in left_out]
    weights, cached = await _weigh(use, excerpt, [texts[name] for name in shortlist])
    found = dict(zip(shortlist, weights, strict=True))
    if left_out:
        # Less than the weakest option that was read, so that the order of probabilities is the order of merit.
        share = min(SCREENED_PROBABILITY, min(weights) / 2)
        rest = softmax([COSINE_SHARPNESS * cosine for cosine in left_out.values()])
        found = {name: weight * (1 - share) for name, weight in found.items()}
        found |= {name: weight * share for name, weight in zip(left_out, rest, strict=True)}
    return Answer.likeliest({name: found[name] for name in texts}, cached=cached)


async def _choose_among_many(use: ModelUse, excerpt: Excerpt, texts: dict[str, str]) -> tuple[Answer, list[str]]:
    """Scores every option by its likeness to the text, and lets the reader move the nearest few up or down."""
    cosines = await _cosines(use, flatten(" ".join(excerpt.texts)) or excerpt.question, texts)
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:MAX_LETTERED]
    # In the order given: the reader favours some letters, which must not count the likeness a second time.
    read = [name for name in texts if name in nearest]
    (reading,), cached = await use.read(prompts.lettered(excerpt.passage, excerpt.question, [texts[n] for n in read]))
    moves = {name: logit - fmean(reading.letters) for name, logit in zip(read, reading.letters, strict=True)}
    weights = softmax([COSINE_WEIGHT * cosines[name] + READER_WEIGHT * moves.get(name, 0) for name in texts])
    left_out = [name for name in texts if name not in read]
    return Answer.likeliest(dict(zip(texts, weights, strict=True)), cached=cached), left_out


async def _left_out(use: ModelUse, excerpt: Excerpt, texts: dict[str, str]) -> dict[str, float]:
    """Returns the options that miss the shortlist, each with its cosine similarity to the text."""
    if len(texts) <= SHORTLIST:
        return {}
    cosines = await _cosines(use, flatten(" ".join([*excerpt.texts, excerpt.question])), texts)
    shortlist = sorted(cosines, key=cosines.__getitem__, reverse=True)[:SHORTLIST]
    return {name: cosine for name, cosine in cosines.items() if name not in shortlist}


async def _cosines(use: ModelUse, text: str, options: dict[str, str]) -> dict[str, float]:
    wanted, *embedded = await use.embed(text, *options.values())
    use.truncated |= any(option.truncated for option in embedded)
    return {name: option.cosine(wanted) for name, option in zip(options, embedded, strict=True)}


async def _weigh(use: ModelUse, excerpt: Excerpt, options: list[str]) -> tuple[list[float], bool]:
    """Returns the reader's probability for each option, and whether the cache gave them all."""
    if len(options) == 1:
        return [1.0], False
    if len(options) <= MAX_LETTERED:
        (reading,), cached = await use.read(prompts.lettered(excerpt.passage, excerpt.question, options))
        return softmax(reading.letters[: len(options)]), cached
    each = [prompts.one_option(excerpt.passage, excerpt.question, option) for option in options]
    readings, cached = await use.read(*each)
    return softmax([reading.margin for reading in readings]), cached


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    total = math.fsum(weights)
    return [weight / total for weight in weights]


def _yes_or_no(yes: float, **marks: bool) -> Answer:
    return Answer.likeliest({YES: yes, NO: 1 - yes}, **marks)
