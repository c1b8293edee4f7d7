"""Makes the scripted provider keep the rules of a real self-hosted server. Tokens are a real tokenizer's."""

import json

import pytest
from tokenizers import Tokenizer

from tests.support.provider import Response


class Servers:
    """Each method makes the provider one server. `longest` is the most tokens that it has been asked to read."""

    def __init__(self, provider, tokenizer):
        self.provider, self.tokenizer, self.longest = provider, tokenizer, 0

    def ollama(self, context=2050):
        names = {"llama3.2:latest": ["completion", "tools"], "tev1:latest": ["decision"]}
        listed = {"object": "list", "data": [{"id": name, "owned_by": "library"} for name in names]}
        tags = {"models": [{"name": name, "capabilities": able} for name, able in names.items()]}
        self.provider.routes |= {"/v1/models": lambda _: Response(listed), "/api/tags": lambda _: Response(tags)}
        self._limit(context, lambda n: Response({"error": f"prompt 0 has {n} tokens; expected 1-{context}"}, 400))

    def llama_cpp(self, batch=512):
        message = "input ({} tokens) is too large to process. increase the physical batch size"
        self._limit(batch, lambda n: Response({"error": {"code": 500, "message": message.format(n)}}, 500))

    def laya(self):
        def answer(request):
            reply = self.provider.answer(request)
            if self._tokens(request) > request.json.get("max_len", 512):
                reply.body["usage"]["truncated"] = True
            return reply

        self.provider.routes = {"/v1/systemone": answer}

    def vllm(self, model):
        def answer(request):
            missing = {"error": {"message": f"The model `{request.json['model']}` does not exist.", "code": 404}}
            return self.provider.answer(request) if request.json["model"] == model else Response(missing, 404)

        listed = {"object": "list", "data": [{"id": model, "owned_by": "vllm"}]}
        self.provider.routes = {"/v1/models": lambda _: Response(listed), "/v1/systemone": answer}

    def _limit(self, context, refusal):
        def answer(request):
            tokens = self._tokens(request)
            return refusal(tokens) if tokens > context else self.provider.answer(request)

        self.provider.routes["/v1/systemone"] = answer

    def _tokens(self, request):
        """Counts the longest prompt: the server's own words, the state, and one question with its options."""
        asked = request.json
        prompts = (
            f"Read the state and answer the question with one of its options.\n"
            f"State: {json.dumps(asked['state'], ensure_ascii=False)}\nQuestion: {one['instructions']}\n"
            f"Options: {json.dumps(one.get('criteria', ['yes', 'no']), ensure_ascii=False)}\nAnswer:"
            for one in asked["questions"].values()
        )
        tokens = max(len(self.tokenizer.encode(prompt).ids) for prompt in prompts)
        self.longest = max(self.longest, tokens)
        return tokens


@pytest.fixture
def servers(db, provider, small_model):
    return Servers(provider, Tokenizer.from_file(str(small_model.reader / "tokenizer.json")).compile())
