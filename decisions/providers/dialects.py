"""The table of how text providers depart from OpenAI's chat format. A call is never retried, so it must fit at once."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal
from urllib.parse import urlsplit

from decisions.providers.network import is_local

NO_EFFORT = "none"
EFFORTS = (NO_EFFORT, "low", "medium", "high")


@dataclass(frozen=True)
class Dialect:
    """How to write a request for one model at one provider."""

    label: str
    hosts: str = ""  # A pattern for the provider's host names.
    models: str = ""  # A pattern for its models' names, by which it is known behind a proxy.
    length_field: str = "max_tokens"
    logprobs: bool = True
    json_schema: bool = True  # Otherwise it can be asked only for some JSON object.
    effort_field: Literal["reasoning_effort", "reasoning", "thinking"] = "reasoning_effort"
    reasoning_in_history: bool = False  # Each of the model's earlier lines must have `reasoning_content`.
    require_parameters: bool = False  # It drops parameters silently unless told not to.
    # The rest depends on the model and the agent's settings. See `dialect_for`.
    effort: str = ""  # Blank leaves it to the provider.
    reasons: bool = False  # The model is known to reason, which uses up tokens before the answer.
    responses: bool = False  # The request goes to OpenAI's Responses API.

    @property
    def path(self) -> str:
        return "/responses" if self.responses else "/chat/completions"


OPENROUTER = Dialect("OpenRouter", hosts=r"(.+\.)?openrouter\.ai", effort_field="reasoning", require_parameters=True)
GEMINI = Dialect(
    "Gemini",
    hosts=r"(generativelanguage|(.+-)?aiplatform)\.googleapis\.com",
    models=r"(models/)?gemini-[^:]+",
    logprobs=False,
    reasons=True,
)
DEEPSEEK = Dialect(
    "DeepSeek",
    hosts=r"api\.deepseek\.com",
    models=r"deepseek-(v4|flash|chat|reasoner)[^:]*",
    json_schema=False,
    effort_field="thinking",
    reasoning_in_history=True,
)
MISTRAL = Dialect("Mistral", hosts=r".+\.mistral\.ai", models=r"[a-z]+stral-([^:]+-)?(latest|\d{4})", logprobs=False)
ANTHROPIC = Dialect("Anthropic", hosts=r"api\.anthropic\.com", models=r"claude-[^:]+", logprobs=False)
OPENAI = Dialect(
    "OpenAI or Azure",
    hosts=r"(.+\.)?api\.openai\.com|.+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)",
    models=r"(gpt-[5-9]|o\d\b)[^:]*",
    length_field="max_completion_tokens",
)
OWN_SERVER = Dialect("Ollama, llama.cpp or vLLM")
OTHER = Dialect("Other", length_field="max_completion_tokens")

# By the name that an agent stores. The first match counts, and Azure comes late as it also serves the others' models.
DIALECTS = {
    "openrouter": OPENROUTER,
    "gemini": GEMINI,
    "deepseek": DEEPSEEK,
    "mistral": MISTRAL,
    "anthropic": ANTHROPIC,
    "openai": OPENAI,
    "own_server": OWN_SERVER,
    "other": OTHER,
}


class Reasoning(Enum):
    """How one of OpenAI's models reasons. None of them gives log-probabilities while it does."""

    NEVER = auto()
    OPTIONAL = auto()
    OFF_FOR_TOOLS = auto()  # Chat completions refuses its tools unless reasoning is turned off in so many words.
    ALWAYS = auto()
    ALWAYS_ON_RESPONSES = auto()  # Only the Responses API serves it, or takes tools for it.


# By the start of the model's name. The first match counts. A newer model gets the API that serves every model.
OPENAI_MODELS = {
    r"gpt-[34]|chatgpt-|gpt-5-chat": Reasoning.NEVER,
    r"(gpt-\d|o\d).*-(pro|codex|deep-research)\b|gpt-daybreak": Reasoning.ALWAYS_ON_RESPONSES,
    r"o\d\b|gpt-5(?!\.)|gpt-5\.\d-chat": Reasoning.ALWAYS,
    r"gpt-5\.[1-5]\b": Reasoning.OPTIONAL,
    r"gpt-5\.6(?!-cyber)|gpt-6-(sol|luna)|gpt-6\.1-terra": Reasoning.OFF_FOR_TOOLS,
    r"gpt-[5-9]": Reasoning.ALWAYS_ON_RESPONSES,
}


def dialect_for(
    url: str, model: str, *, provider_type: str = "", effort: str = "", classifying: bool = False
) -> Dialect:
    """
    Returns how to ask `model` at this base URL. `provider_type` is a key of `DIALECTS`, for when neither tells.

    `effort` is one of `EFFORTS`, and is meant for replies. A classification reasons as little as it can.
    """
    model = model.lower()
    dialect = DIALECTS.get(provider_type) or _recognise(urlsplit(url).hostname or "", model)
    if dialect is OPENAI:
        return _at_openai(model, effort, classifying=classifying)
    if classifying:
        effort = NO_EFFORT if effort == NO_EFFORT or dialect is DEEPSEEK else ""
    if dialect is OPENROUTER:
        # Asking for log-probabilities that the model's maker does not give would leave no provider to route to.
        maker = _recognise("", model.rpartition("/")[2].partition(":")[0])
        dialect = replace(dialect, logprobs=maker.logprobs and maker is not OPENAI, reasons=maker in (OPENAI, GEMINI))
    return replace(dialect, effort=effort)


def _recognise(host: str, model: str) -> Dialect:
    for dialect in DIALECTS.values():
        if dialect.hosts and (re.fullmatch(dialect.hosts, host) or (model and re.fullmatch(dialect.models, model))):
            return dialect
    return OWN_SERVER if is_local(host) else OTHER


def _at_openai(model: str, effort: str, *, classifying: bool) -> Dialect:
    """A name that is not in the table, such as an Azure deployment's, goes by `effort` alone."""
    reasoning = next((reasoning for start, reasoning in OPENAI_MODELS.items() if re.match(start, model)), None)
    if reasoning is Reasoning.NEVER:
        return OPENAI
    if reasoning in (Reasoning.ALWAYS, Reasoning.ALWAYS_ON_RESPONSES):
        effort = "" if classifying or effort == NO_EFFORT else effort
        return replace(OPENAI, effort=effort, reasons=True, logprobs=False, responses=reasoning is not Reasoning.ALWAYS)
    if (reasoning and classifying) or (reasoning is Reasoning.OFF_FOR_TOOLS and not effort):
        effort = NO_EFFORT
    reasons = effort not in ("", NO_EFFORT)
    return replace(OPENAI, effort=effort, reasons=reasons, logprobs=not reasons, responses=reasons)
