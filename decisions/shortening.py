"""Cuts a state that is too long for its route down to its start."""

import asyncio
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from decisions.attempt import encode_for
from decisions.questions import Questions, Readable
from decisions.routing import Route
from decisions.tokens import tokens_in

# Jev takes larger requests, but refuses a state of more than 32,000 tokens, and we cannot count its tokens.
MOST_BYTES = 64 * 1024


async def start_that_fits(route: Route, state: Readable, questions: Questions) -> Readable:
    """
    Returns as much of the state as fits a request on the route. Every text and list in it is cut to the same greatest
    length, so that a short field is kept whole wherever it stands. If it fits, or no cut would help, the very same
    state is returned.
    """
    room = min(route.limits.request_bytes, MOST_BYTES)

    def too_long(part: Readable) -> bool:
        if len(encode_for(route, part, questions)) > room:
            return True
        prompts = (encode_for(route, part, {name: one}).decode() for name, one in questions.items())
        return bool(route.limits.context_tokens) and max(map(tokens_in, prompts)) > route.limits.room_tokens

    if not too_long(state):
        return state
    longest = await asyncio.to_thread(bisect_right, range(1, room + 1), False, key=lambda n: too_long(_cut(state, n)))
    return _cut(state, longest) if longest else state


def _cut(part: Any, length: int) -> Any:
    if isinstance(part, str):
        return part[:length]
    if isinstance(part, Mapping):
        return {key: _cut(value, length) for key, value in part.items()}
    return [_cut(item, length) for item in part[:length]] if isinstance(part, list) else part
