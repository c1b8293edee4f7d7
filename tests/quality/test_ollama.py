"""A real Ollama with a very small model, both fetched here. It proves the wire, and nothing about the answers."""

import asyncio
import os
import shutil
import subprocess

import httpx
import pytest
from huggingface_hub import snapshot_download

from agents.configuration import text_checks
from agents.conversations import stopping
from agents.conversations.models import TextUsage
from decisions import routing
from decisions.errors import CallFailed
from decisions.models import Call, DecisionSettings
from decisions.providers import classifier
from tests.agents.conversations.talking import Talk, configure, fresh
from tests.decisions.asking import IS_TASK, ask
from tests.support.installation import PATIENCE_SECONDS, Process, free_port

pytestmark = pytest.mark.quality

PACKAGE = "ollama 0.24.* cpu*"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
# Ollama takes a model to have tools if its template mentions them.
TEMPLATE_WITH_TOOLS = "{{ range .Tools }}{{ .Function.Name }} {{ end }}" + TEMPLATE
# A reply ends with its first sentence. One thread, because several that wait for each other crawl on a busy machine.
PARAMETERS = {"stop": ["<|im_end|>", ".", "!", "?"], "seed": 1, "temperature": 0, "num_thread": 1}


async def install(prefix):
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [PACKAGE], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """The URL of a server that has the model three times: `plain`, `with-tools`, and under a name of OpenAI's."""
    home, port = tmp_path_factory.mktemp("ollama"), free_port()
    asyncio.run(install(home / "program"))
    files = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    shutil.copytree(files, home / "weights")
    (home / "Modelfile").write_text("FROM ./weights\n")
    program = home / "program/bin/ollama"
    env = {"PATH": os.defpath, "HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    server = Process([program, "serve"], env, home / "log", port)
    try:
        server.wait_for_output("Listening on")
        subprocess.run([program, "create", "weights"], env=env, cwd=home, check=True, capture_output=True)
        for name, template in {
            "plain": TEMPLATE,
            "with-tools": TEMPLATE_WITH_TOOLS,
            "gpt-7": TEMPLATE_WITH_TOOLS,
        }.items():
            model = {"model": name, "from": "weights", "template": template, "parameters": PARAMETERS, "stream": False}
            httpx.post(
                f"{server.url}/api/create", json=model, timeout=PATIENCE_SECONDS, trust_env=False
            ).raise_for_status()
        yield f"{server.url}/v1"
    finally:
        server.stop()
        shutil.rmtree(home)


@pytest.fixture
def mesh(ollama, assistant, monkeypatch):
    """An agent whose replies and decisions both come from Ollama, with deadlines that a busy machine can meet."""
    monkeypatch.setattr(routing, "TEXT_DEADLINE_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(text_checks, "DEADLINE_SECONDS", PATIENCE_SECONDS)
    DecisionSettings(enabled=False).save()
    configure(provider_url=ollama, primary_model="plain")
    return fresh(assistant)


def test_a_conversation_gets_its_reply_once_tools_are_turned_off_as_advised(mesh, member):
    chat = Talk(member)
    message = chat.say("Hello")
    assert message.provider_said.endswith("plain:latest does not support tools")
    assert "Offer tools" in message.notes["advice"]
    assert set(Call.objects.values_list("wire", "outcome")) == {("classifier", "answered")}

    configure(provider_tools=False)
    stopping.retry(message)
    assert chat.work(message).status == "handled"
    assert [bool(reply.text) for reply in chat.replies] == [True]
    assert TextUsage.objects.latest("pk").output_tokens > 0


def test_the_classifier_gets_probabilities_and_its_limit_on_length_holds(mesh, monkeypatch):
    answer = ask(mesh, IS_TASK).answers["is_task"]
    assert 0 < sum(answer.probabilities.values()) <= 1
    assert answer.probability in (None, max(answer.probabilities.values()))
    monkeypatch.setattr(classifier, "MAX_COMPLETION_TOKENS", 2)
    with pytest.raises(CallFailed, match="cut short"):
        ask(mesh, IS_TASK)


@pytest.mark.parametrize("model", ["with-tools", "gpt-7"], ids=["chat completions", "responses"])
def test_the_agents_test_gets_our_tools_and_schema_accepted(mesh, model):
    configure(primary_model=model)
    reply, tool_call, classification = text_checks.try_text_models(fresh(mesh)).checks
    assert reply.status == "passed"
    assert "took the tools" in tool_call.detail  # This model is too small to call one.
    assert classification.status != "failed", classification
