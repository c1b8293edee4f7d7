"""The servers that people run themselves, with the limits that each has as it comes."""

import re
from dataclasses import dataclass, replace
from typing import Any

from decisions.limits import PORTABLE_LIMITS, Limits


@dataclass(frozen=True)
class Server:
    """One kind of self-hosted server. `more_context` says how its operator gives it a larger context."""

    label: str
    limits: Limits
    more_context: str = ""
    # Model names that give the server away, for when its operator has not named it.
    known_by: str = ""
    # It makes decisions with an ordinary model, so its list marks none as a decision model.
    any_model_decides: bool = False
    # It reads only as many tokens as each request asks it to.
    told_its_context: bool = False

    @property
    def summary(self) -> str:
        context = self.limits.context_tokens
        return f"{self.label} ({context:,} tokens)" if context else self.label

    def limits_with(self, context_tokens: int | None) -> Limits:
        """Returns its limits with this context, or with its usual one."""
        return replace(self.limits, context_tokens=context_tokens or self.limits.context_tokens)

    def extra_fields(self, limits: Limits) -> dict[str, Any]:
        if not (self.told_its_context and limits.context_tokens):
            return {}
        # Laya also cuts a question and its options down to `head_max_len`, and does not say so.
        return {"max_len": limits.context_tokens, "head_max_len": limits.context_tokens // 2}


def _limits(context_tokens: int, **others: int) -> Limits:
    return replace(PORTABLE_LIMITS, context_tokens=context_tokens, **others)


SERVERS = {
    "": Server("Another, or a paid host", PORTABLE_LIMITS),
    "kev": Server("Kev", _limits(8192, options=255)),
    "ollama": Server(
        "Ollama",
        _limits(2050, fewest_options=2),
        more_context="Give the model a larger num_ctx, if it was trained for one.",
        known_by=r"tev1(:.*)?",
    ),
    "llama_cpp": Server(
        "llama.cpp",
        _limits(512, options=52),
        more_context="Start llama-server with a larger --batch-size and --ubatch-size: a prompt must fit one batch.",
    ),
    "sglang": Server("SGLang", _limits(8192, options=26), "Raise its --context-length.", any_model_decides=True),
    "vllm": Server("vLLM", _limits(8192), "Raise its --max-model-len.", any_model_decides=True),
    "laya": Server(
        "Laya",
        _limits(1024),
        more_context="Raise its LAYA_MAX_TOKEN_BUDGET.",
        known_by=r"english|multilingual|typed-decisions|laya(-rl-agent)?",
        told_its_context=True,
    ),
}


def server_of(name: str, model: str = "") -> Server:
    """Returns the server of this name or, given none, the one that the model's name gives away."""
    guessed = (server for server in SERVERS.values() if server.known_by and re.fullmatch(server.known_by, model))
    return SERVERS[name] if name else next(guessed, SERVERS[""])
