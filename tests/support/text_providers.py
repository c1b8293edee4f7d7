"""
Text providers played on loopback. Each refuses what its provider is known to refuse, in that provider's words.

Replies are built with the provider's own SDK. Gemini, DeepSeek, Anthropic, Azure, Ollama and vLLM tell their users to
use OpenAI's for this route. The SDKs are imported late, because every test process imports this module.
"""

import json
import math
import re
import threading

from tests.support.provider import Response

ANSWER = "The door is green."
ARGUMENTS = '{"query": "door"}'
THOUGHT = "I had better look that up."
SIGNATURE = "c2lnbmVkIGJ5IHRoZSBtb2RlbA=="
# Two threads that begin to import an SDK at once find it half imported.
ONE_AT_A_TIME = threading.Lock()


class Refused(Exception):
    def __init__(self, message, status=400, code=None, body=None):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
        self.response = Response(body or {"error": error}, status)


def refuse_if(condition, message, **details):
    if condition:
        raise Refused(message, **details)


def lines_of(asked):
    return asked.get("messages") or asked["input"]


def from_the_model(asked):
    return [line for line in asked["messages"] if line["role"] == "assistant"]


def labels_for(asked):
    """Returns a classifier's answer, or None for another request. It takes the second option, but keeps every tool."""
    if not lines_of(asked)[0]["content"].startswith("You classify"):
        return None
    questions = json.loads(lines_of(asked)[-1]["content"])["questions"]
    return json.dumps({name: "A" if "involve" in str(q["question"]) else "B" for name, q in questions.items()})


def wants_a_tool(asked):
    """The model calls one tool for each message, and answers once it has been told the result."""
    return bool(asked.get("tools")) and '\\"memories\\"' not in json.dumps(lines_of(asked)[-1])


def logprobs_of(text):
    tokens = [{"token": t, "logprob": math.log(0.9 if t == "B" else 1), "bytes": None} for t in re.split("(B)", text)]
    return {"content": [token | {"top_logprobs": [token]} for token in tokens], "refusal": None}


class Chat:
    """A server that takes anything in the chat format. A subclass adds its provider's rules in `check` and `dress`."""

    base = "/v1"
    call_id = "call_Ab12Cd34Ef56"

    def __init__(self, provider):
        self.reply_type()  # The import is slow, and must not count against a call's deadline.
        self.provider, self.url = provider, provider.url + self.base
        provider.routes[f"{self.base}/models"] = lambda request: Response({}, 404)
        provider.routes[f"{self.base}/chat/completions"] = self.serving(self.complete)

    @staticmethod
    def serving(answer):
        def route(request):
            try:
                with ONE_AT_A_TIME:
                    return Response(answer(request.json))
            except Refused as refusal:
                return refusal.response

        return route

    @property
    def asked(self):
        return [request.json for request in self.provider.posts]

    def complete(self, asked):
        self.check(asked)
        message = {"role": "assistant", "content": labels_for(asked) or ANSWER}
        if wants_a_tool(asked):
            function = {"name": "search_memory", "arguments": ARGUMENTS}
            message |= {"content": None, "tool_calls": [{"id": self.call_id, "type": "function", "function": function}]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if wants_a_tool(asked) else "stop"}
        if asked.get("logprobs"):
            choice["logprobs"] = logprobs_of(message["content"])
        self.dress(asked, choice, message)
        usage = {"prompt_tokens": 40, "completion_tokens": 7, "total_tokens": 47}
        head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "system_fingerprint": None}
        reply = self.reply_type().model_validate(head | {"model": asked["model"], "choices": [choice], "usage": usage})
        return reply.model_dump(mode="json", by_alias=True)

    def reply_type(self):
        from openai.types.chat import ChatCompletion

        return ChatCompletion

    def check(self, asked):
        pass

    def dress(self, asked, choice, message):
        pass


class OpenAI(Chat):
    # For each model: its default effort, and whether it takes "none".
    models = {
        "gpt-4.1": (None, False),
        "gpt-5-mini": ("medium", False),
        "gpt-5.5-pro": ("medium", False),
        "gpt-6-luna": ("medium", True),
        "gpt-6-astra": ("medium", False),
    }

    def __init__(self, provider):
        super().__init__(provider)
        provider.routes[f"{self.base}/responses"] = self.serving(self.respond)

    def model_of(self, asked):
        return asked["model"]

    def reasons(self, model, effort):
        default, takes_none = self.models[model]
        refuse_if(effort and not default, "Unrecognized request argument supplied: reasoning_effort")
        refuse_if(
            effort == "none" and not takes_none,
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
        )
        return (effort or default) not in (None, "none")

    def check(self, asked):
        from openai.types.chat.completion_create_params import CompletionCreateParamsBase

        model = self.model_of(asked)
        self.refuse_unknown(asked, CompletionCreateParamsBase)
        refuse_if(model.endswith("-pro"), "This model is only supported in v1/responses.", status=404)
        reasons = self.reasons(model, asked.get("reasoning_effort"))
        refuse_if(
            reasons and "tools" in asked and model.startswith("gpt-6"),
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        )
        for name in asked.keys() & {"logprobs", "temperature"}:
            refuse_if(reasons, f"Unsupported parameter: '{name}' is not supported with this model.")
        refuse_if(
            "max_tokens" in asked and model != "gpt-4.1",
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'.",
        )

    def refuse_unknown(self, given, sdk_type):
        for name in given:
            refuse_if(name not in sdk_type.__annotations__, f"Unknown parameter: '{name}'.")

    def respond(self, asked):
        from openai.types import responses
        from openai.types.responses.response_create_params import ResponseCreateParamsBase

        self.refuse_unknown(asked, ResponseCreateParamsBase)
        self.reasons(self.model_of(asked), asked.get("reasoning", {}).get("effort"))
        for tool in asked.get("tools", []):
            self.refuse_unknown(tool, responses.FunctionToolParam)
            schema = tool["parameters"]
            refuse_if(tool.get("strict") and schema.get("required") != list(schema["properties"]), "Invalid schema.")
        self.refuse_unknown(asked.get("text", {}).get("format", {}), responses.ResponseFormatTextJSONSchemaConfigParam)
        thinking = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
        for before, item in zip(asked["input"], asked["input"][1:], strict=False):
            if item.get("type") == "function_call":
                signed = before.get("encrypted_content") == SIGNATURE
                refuse_if(not signed, "Item 'fc_1' was provided without its required 'reasoning' item: 'rs_1'.")
            elif item.get("type") == "function_call_output":
                refuse_if(before.get("call_id") != item["call_id"], "No tool call found for function call output.")
            elif "role" in item:
                self.refuse_unknown(item, responses.EasyInputMessageParam)
        if wants_a_tool(asked):
            said = {"type": "function_call", "id": "fc_1", "call_id": self.call_id}
            said |= {"name": "search_memory", "arguments": ARGUMENTS}
        else:
            part = {"type": "output_text", "text": labels_for(asked) or ANSWER, "annotations": []}
            said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": asked["model"], "status": "completed"}
        rest = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": [thinking, said]}
        return responses.Response.model_validate(head | rest).model_dump(mode="json", by_alias=True)


class Azure(OpenAI):
    """OpenAI's models, under names that say nothing of them."""

    base = "/openai/v1"
    deployments = {"ours": "gpt-6-luna", "our-best": "gpt-6-astra"}

    def model_of(self, asked):
        missing = "The API deployment for this resource does not exist."
        refuse_if(asked["model"] not in self.deployments, missing, status=404, code="DeploymentNotFound")
        return self.deployments[asked["model"]]


class Gemini(Chat):
    base = "/v1beta/openai"
    signed = {"google": {"thought_signature": SIGNATURE}}

    def check(self, asked):
        self.refuse_if(
            "logprobs" in asked, 'Invalid JSON payload received. Unknown name "logprobs": Cannot find field.'
        )
        for line in from_the_model(asked):
            unsigned = line.get("tool_calls") and line["tool_calls"][0].get("extra_content") != self.signed
            self.refuse_if(unsigned, "Function call is missing a thought_signature in functionCall parts.")

    def refuse_if(self, condition, message):
        refuse_if(condition, message, body=[{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])

    def dress(self, asked, choice, message):
        for call in message.get("tool_calls", []):
            call["extra_content"] = self.signed


class DeepSeek(Chat):
    def check(self, asked):
        by_schema = asked.get("response_format", {}).get("type") == "json_schema"
        refuse_if(by_schema, "This response_format type is unavailable now")
        refuse_if(asked.get("reasoning_effort") == "none", "reasoning_effort: unknown variant `none`")
        for line in from_the_model(asked) if self.thinks(asked) and "tools" in asked else []:
            lost = line.get("reasoning_content") not in ([THOUGHT] if line.get("tool_calls") else [THOUGHT, ""])
            refuse_if(lost, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    def thinks(self, asked):
        return asked.get("thinking") != {"type": "disabled"}

    def dress(self, asked, choice, message):
        if self.thinks(asked):
            message["reasoning_content"] = THOUGHT


class Mistral(Chat):
    call_id = "Ab12Cd34E"

    def check(self, asked):
        from mistralai.client.models.assistantmessage import AssistantMessage
        from mistralai.client.models.chatcompletionrequest import ChatCompletionRequest

        extra = [name for name in asked if name not in ChatCompletionRequest.model_fields]
        extra += [name for line in from_the_model(asked) for name in line if name not in AssistantMessage.model_fields]
        faults = [
            {"type": "extra_forbidden", "loc": ["body", n], "msg": "Extra inputs are not permitted"} for n in extra
        ]
        refuse_if(faults, "", status=422, body={"object": "error", "message": {"detail": faults}})
        for call in (call for line in from_the_model(asked) for call in line.get("tool_calls", [])):
            wrong = f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
            refuse_if(not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), wrong)

    def dress(self, asked, choice, message):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
        message["content"] = [thinking, *([{"type": "text", "text": message["content"]}] if message["content"] else [])]

    def reply_type(self):
        from mistralai.client.models.chatcompletionresponse import ChatCompletionResponse

        return ChatCompletionResponse


class Anthropic(Chat):
    def check(self, asked):
        for number, tool in enumerate(asked.get("tools", [])):
            largest = max(map(int, re.findall(r"\d+", json.dumps(tool))), default=0)
            refuse_if(largest >= 2**63 - 1, f"tools.{number}.custom.input_schema: int too big to convert")

    def dress(self, asked, choice, message):
        choice.pop("logprobs", None)
        if labels_for(asked):
            message["content"] = f"```json\n{message['content']}\n```\n\nThe state settles it."


class OpenRouter(Chat):
    """Each model has a cheap host, which is preferred and drops what it lacks, and a fuller one."""

    base = "/api/v1"
    basic = {"model", "messages", "provider", "tools", "tool_choice", "max_tokens"}
    fuller = {
        "qwen/qwen3": basic | {"reasoning", "response_format", "logprobs", "top_logprobs", "temperature"},
        "google/gemini-3-flash": basic | {"reasoning", "response_format", "temperature"},
        "example/plain": basic | {"response_format", "temperature"},
    }
    details = [{"type": "reasoning.encrypted", "data": SIGNATURE}]

    def check(self, asked):
        if asked.get("provider", {}).get("require_parameters"):
            lacking = asked.keys() - self.fuller[asked["model"]]
            refuse_if(lacking, "No endpoints found that can handle the requested parameters.", status=404, code=404)
        for line in from_the_model(asked):
            sent = [detail.get("data") for detail in line.get("reasoning_details", [])]
            refuse_if(line.get("tool_calls") and sent != [SIGNATURE], "Function call is missing a thought_signature.")

    def dress(self, asked, choice, message):
        message["reasoning_details"] = self.details
        if labels_for(asked) and not asked.get("provider", {}).get("require_parameters"):
            message["content"], choice["logprobs"] = "I would say the second.", None

    def reply_type(self):
        from openrouter.components.chatresult import ChatResult

        return ChatResult


class Ollama(Chat):
    """`plain` has no tools, `thinker` thinks in its reply, and `rambler` goes on until it is stopped."""

    def check(self, asked):
        model = asked["model"]
        missing = f"model '{model}' not found"
        refuse_if(model not in ("plain", "thinker", "rambler"), missing, status=404)
        refuse_if(
            "tools" in asked and model == "plain", f"registry.ollama.ai/library/{model}:latest does not support tools"
        )
        thinking = asked.get("reasoning_effort", "none") != "none"
        refuse_if(thinking and model != "thinker", f'"{model}" does not support thinking')

    def dress(self, asked, choice, message):
        if asked["model"] == "thinker":
            message["content"] = f'<think>\n{THOUGHT} Not {{"label": "A"}}.\n</think>\n\n{message["content"] or ""}'
            if asked.get("logprobs"):
                choice["logprobs"] = logprobs_of(message["content"])
        if asked["model"] == "rambler":
            # Only `max_tokens` stops it.
            message["content"], choice["finish_reason"] = "and so on " * asked.get("max_tokens", 300_000), "length"


class VLLM(Chat):
    """Started without its flags for tools."""

    def check(self, asked):
        refuse_if(
            "tools" in asked and asked.get("tool_choice", "auto") == "auto",
            '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        )
