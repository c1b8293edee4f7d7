"""
The scripted models behind a recorded installation, both when it is made and when its work is finished.

The stored settings name a host that cannot exist, and the scripted provider is the installation's HTTP proxy. So a
backup holds no port, and a test need not edit the restored settings to reach its own provider.
"""

import json
import re

from tests.support.provider import MODEL, Provider, Response

URL = "http://models.test"
REPLY = "Noted."


def scripted_provider():
    provider = Provider()
    provider.judge, provider.on_request = judge, answer_other_requests
    return provider


def proxied_by(provider):
    """The environment in which every outgoing request goes to `provider`."""
    proxies = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], provider.url) | {"no_proxy": ""}
    return proxies | {name.upper(): value for name, value in proxies.items()}


def judge(name, question, state):
    """Reads every file, is sure of a fee that rises, and agrees to most of what a conversation asks."""
    if question["type"] == "choice":
        shareable = "shareable" if "office" in json.dumps(state) else "private"
        liked = [option for option in ("split_statements", "accepts", shareable) if option in question["criteria"]]
        return liked[0] if liked else None
    if question["type"] == "score":
        return None
    if "statements" in state:
        text = state["statements"][name.partition("_")[0]]
        return 0.99 if "rises" in text else 0.4 if "fee" in text else 0.01
    small_talk = name == "wanted" and "Lunch" in json.dumps(state)
    return 0.01 if small_talk or "hand over a task" in json.dumps(question) else 0.99


def answer_other_requests(request):
    if request.path.endswith("/v1/models"):
        return Response({"models": [{"name": MODEL}]})
    if not request.path.endswith("/chat/completions"):
        return None
    last = request.json["messages"][-1]
    if "response_format" in request.json:
        questions = json.loads(last["content"])["questions"]
        message = {"content": json.dumps({name: next(iter(one["options"])) for name, one in questions.items()})}
    elif last["role"] == "user" and "tools" in request.json and (fact := re.search("Remember: (.*)", last["content"])):
        function = {"name": "remember", "arguments": json.dumps({"text": fact[1]})}
        message = {"content": None, "tool_calls": [{"id": "call-1", "type": "function", "function": function}]}
    else:
        message = {"content": REPLY}
    return Response({"choices": [{"message": message}], "usage": {"prompt_tokens": 40, "completion_tokens": 7}})
