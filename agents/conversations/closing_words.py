"""
Recognises a message that plainly drops a commitment or says that it is done, such as "cancel that".

It needs no model, so it works on an agent that has no text model. It reads short English messages only, and the whole
message must be the request, so that "don't cancel that" and "is it done?" close nothing. A text model has a tool for
every other wording.
"""

import re
from dataclasses import dataclass

LONGEST = 200
_OPENING = r"(?:(?:oh|ok|okay|no|actually|sorry|thanks|please|just|you can|let's|never ?mind|on second thoughts?)\W+)*"
_REQUEST = r"(?:(?:can|could|would) you (?:please )?)"
_ENDING = r"(?:\W+(?:please|thanks|thank you|now|already|after all|any ?more|then|myself))*[\s.!]*"
_THING = r"(?P<thing>it|that|this|(?:the|that|this|my|our) [\w' -]+?)"
_DONE = r"(?:done|finished|completed?|sorted|taken care of)"
# Each form: its words, whether it means done, and whether it could as well be about something that is no task.
_FORMS = [
    (rf"{_REQUEST}?(?:cancel|drop|scrap|abandon|call off|stop working on) {_THING}", False, False),
    (rf"{_REQUEST}?(?:mark|consider) {_THING} (?:as )?{_DONE}", True, False),
    (
        rf"(?:forget(?: about)?|never ?mind(?: about)?|don't (?:do|bother with)|(?:i|we) don't need) {_THING}",
        False,
        True,
    ),
    (rf"{_THING}(?:'s| is) (?:no longer needed|not needed|cancell?ed)", False, True),
    (rf"{_THING}(?:'s| is| are| has been) (?:all |already |now )?{_DONE}", True, True),
    (rf"(?:i|we)(?:'ve| have)? (?:already )?(?:did|{_DONE}) {_THING}", True, True),
    (r"(?P<thing>)(?:never ?mind|don't bother)", False, True),
    (rf"(?P<thing>)all {_DONE}", True, True),
]
_NAMES_NOTHING = {"it", "that", "this", "the", "my", "our", "last", "one", "task", "commitment", "job", "about", "to"}
_STEM_LENGTH = 4


@dataclass(frozen=True)
class Closing:
    """What a message asks for. `stems` are those of the words that name the task, and there are none for "that"."""

    done: bool
    vague: bool
    verb: str
    stems: frozenset[str]

    def names(self, task: str) -> bool:
        """Says whether the message names this task. One that repeats it, as in "Cancel the gym", does not."""
        words = _stems(task)
        return bool(self.stems) and self.stems <= words and self.verb not in words


def read(text: str, *, agent_name: str) -> Closing | None:
    if len(text) > LONGEST:
        return None
    unaddressed = re.sub(rf"@?\b{re.escape(agent_name.casefold())}\b[,:]?", " ", text.casefold().replace("’", "'"))
    words = " ".join(unaddressed.split())
    if re.match(_OPENING + _REQUEST, words):
        words = words.removesuffix("?")
    for form, done, vague in _FORMS:
        if match := re.fullmatch(f"{_OPENING}(?P<request>{form}){_ENDING}", words):
            verb = "" if done else re.sub(_REQUEST, "", match["request"])[:_STEM_LENGTH]
            return Closing(done, vague, verb, _stems(match["thing"]))
    return None


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LENGTH] for word in re.findall(r"\w+", text.casefold()) if word not in _NAMES_NOTHING)
