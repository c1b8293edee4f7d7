"""Says what an operator should change when a text model fails. The words are ours, so they are safe to keep."""

import re

from decisions.errors import CallFailed, ErrorKind, Reason
from decisions.providers.chat import CUT_SHORT

NO_TOOLS = "Choose a model that can call tools, or untick “Offer tools”."
LESS_REASONING = "Set “Reasoning effort” to None, or choose a model that reasons less."
CHECK_URL = "Check “Provider URL”, and that the server is running and can be reached from this machine."

# By what the provider says, in lower case. The first match counts.
BY_EXPLANATION = {
    r"enable-auto-tool-choice|tool-call-parser": (
        "Start vLLM with --enable-auto-tool-choice and a --tool-call-parser for the model, or untick “Offer tools”."
    ),
    r"--jinja": "Start llama.cpp's server with --jinja, or untick “Offer tools”.",
    r"v1/responses|responses api": (
        "Set “Provider type” to OpenAI or Azure. If the model goes by a name of your own, also set “Reasoning "
        "effort”: None turns its reasoning off, and any other level uses the Responses API."
    ),
    r"not support tool|support tool use|(tool|function)[ _]?(use|calling).{0,20} not (enabled|supported)": NO_TOOLS,
    r"can handle the requested parameters": (
        "None of OpenRouter's providers for this model takes all that was asked. For a classification, untick “Ask "
        "for log-probabilities” or choose a model with structured outputs. Otherwise set “Reasoning effort” to "
        "Automatic, or choose a model that can call tools."
    ),
    r"logprobs|log.probabilit|\btemperature\b": "Untick “Ask for log-probabilities”.",
    r"max_completion_tokens|'max_tokens'|reasoning_content|thought_signature|response_format": (
        "Set “Provider type” to the provider that really serves this model."
    ),
    r"reasoning[_. ](effort|value)|not support thinking|thinking (level|budget)": (
        "Set “Reasoning effort” to Automatic, or to a level that this model has."
    ),
}
BY_REASON = {
    Reason.KEY: "Enter a valid “Provider key”, with access to this model.",
    Reason.QUOTA: "Add credit to the account, or raise its limit, at the provider.",
    Reason.RATE: "Try again later, or ask the provider for a higher rate limit.",
    Reason.CONTEXT: "Choose a model with a larger context, or give your own server's model a larger one.",
    Reason.MODEL: "Check the model's name. On Azure it is the deployment's name, and Ollama must have pulled it.",
}


def advice_for(failure: CallFailed) -> str:
    """Returns what to change, or a blank if nothing is known to help."""
    if failure.reason is Reason.REFUSAL:
        return ""
    if failure.reason in (None, Reason.MODEL):
        for sign, advice in BY_EXPLANATION.items():
            if re.search(sign, failure.explanation.lower()):
                return advice
    if failure.reason:
        return BY_REASON.get(failure.reason, "")
    if failure.kind is ErrorKind.TIMEOUT:
        return f"If your own server was still loading the model, try again. {LESS_REASONING}"
    if failure.kind is ErrorKind.UNREACHABLE:
        return CHECK_URL
    return LESS_REASONING if str(failure) == CUT_SHORT else ""
