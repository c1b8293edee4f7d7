"""
Tells whether a request written in the playground still holds text of the recorded call that it began from.

Such text must stay with that call's agent and be pruned with it, so a doubtful case counts as borrowed.
"""

import re
from collections.abc import Iterator

from django.contrib.auth.models import User

from agents.ledger.names import is_by_position
from agents.review.copies import PLAYGROUND, asked_in
from agents.review.models import Copy
from decisions.models import Call
from decisions.questions import Asked, Choice, Score, YesNo

WORDS_IN_A_PHRASE = 4
# Scripts that are written without spaces count each character as a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")

Line = tuple[str, ...]


def lender_of(opened: Call, user: User) -> Call | None:
    """Returns the call that an opened call's text first came from, or None if the person wrote it themselves."""
    call = opened
    while copy := Copy.objects.filter(
        cause_kind=call.cause_kind,
        cause_id=call.cause_id or 0,
        request_sha256=call.request_sha256,
        original_id__lt=call.pk,
    ).last():
        call = copy.original
    return None if (call.purpose, call.cause_kind, call.cause_id) == (PLAYGROUND, "user", user.pk) else call


def borrows_from(lender: Call, asked: Asked) -> bool:
    """
    Says whether a request shares a phrase with the lender's, has most of the words of one of its lines, or has a line
    of state whose words are mostly the lender's. Meshsite's own questions are nobody's text, and do not count.
    """
    lent = asked_in(lender)
    if lent is None:
        return True
    own_questions = lender.answers and not is_by_position(lender.answers)
    old = list(_lines([lent.state, _items_offered(lent) if own_questions else _question_texts(lent)]))
    new = list(_lines([asked.state, _question_texts(asked)]))
    return bool(_phrases(old) & _phrases(new)) or _mostly_in(old, new) or _mostly_in(list(_lines(asked.state)), old)


def _items_offered(asked: Asked) -> list[object]:
    """Returns the meanings of options that are ids, such as "c12", which stand for someone's task or file."""
    choices = (question for question in asked.questions.values() if isinstance(question, Choice))
    return [meaning for choice in choices for name, meaning in choice.options.items() if name[-1:].isdigit()]


def _question_texts(asked: Asked) -> list[object]:
    texts: list[object] = []
    for question in asked.questions.values():
        match question:
            case Choice():
                texts += [question.instructions, *question.options, *question.options.values()]
            case Score():
                texts += [question.instructions, *question.levels]
            case YesNo():
                texts += [question.instructions, question.yes, question.no, question.topic]
    return texts


def _lines(value: object) -> Iterator[Line]:
    """Yields the words of each line of text in a JSON value."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _lines(part)
    elif not (value is None or isinstance(value, bool)):
        yield from (tuple(WORD.findall(line)) for line in str(value).casefold().splitlines())


def _phrases(lines: list[Line]) -> set[Line]:
    return {line[at : at + WORDS_IN_A_PHRASE] for line in lines for at in range(len(line) - WORDS_IN_A_PHRASE + 1)}


def _mostly_in(lines: list[Line], others: list[Line]) -> bool:
    """Says whether more than half of the words of any of `lines` occur among `others`."""
    known = {word for line in others for word in line}
    return any(2 * len(known.intersection(line)) > len(set(line)) for line in lines)
