"""A model hub on loopback that holds a tiny T5 with random weights, and can misbehave."""

import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from safetensors.numpy import save

from decisions.builtin.store import SCREEN

TINY_MODEL = "example/tiny-t5"
WIDTH, VOCABULARY = 96, 32128


def tiny_t5(tokenizer):
    """The files of a checkpoint in the first T5's layout: tied embeddings and no gate."""
    shapes = {"shared": (VOCABULARY, WIDTH)}
    for side, attentions in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        block = f"{side}.block.0.layer"
        shapes[f"{side}.final_layer_norm"] = (WIDTH,)
        shapes[f"{block}.0.SelfAttention.relative_attention_bias"] = (32, 2)
        for index, kind in enumerate([*attentions, "DenseReluDense"]):
            shapes[f"{block}.{index}.layer_norm"] = (WIDTH,)
            for name in ("wi", "wo") if kind == "DenseReluDense" else "qkvo":
                shapes[f"{block}.{index}.{kind}.{name}"] = (WIDTH, WIDTH)
    random = np.random.default_rng(0)
    return {
        "config.json": json.dumps({"model_type": "t5", "num_layers": 1, "num_heads": 2, "d_model": WIDTH}).encode(),
        "model.safetensors": save({f"{name}.weight": random.random(size, np.float32) for name, size in shapes.items()}),
        "tokenizer.json": tokenizer.read_bytes(),
    }


class Hub(ThreadingHTTPServer):
    def __init__(self, real):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {(TINY_MODEL, name): data for name, data in tiny_t5(real.reader / "tokenizer.json").items()}
        self.files[SCREEN, "onnx/model.onnx"] = (real.screen / "model.onnx").read_bytes()
        self.files[SCREEN, "tokenizer.json"] = (real.screen / "tokenizer.json").read_bytes()
        self.requests = []
        self.revisions = defaultdict(set)
        self.status = None
        self.claimed_size = None
        self.breaks_after = None
        self.corrupts = False


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.reply()

    def do_GET(self):
        with suppress(ConnectionError):
            self.wfile.write(self.reply())

    def reply(self):
        hub = self.server
        repository, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        hub.revisions[repository].add(revision)
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        hub.requests.append((self.command, name, start))
        if hub.status or (repository, name) not in hub.files:
            self.start(hub.status or 404, {"X-Error-Code": "" if hub.status else "EntryNotFound", "Content-Length": 0})
            return b""
        data, weights = hub.files[repository, name], name.endswith(".safetensors")
        size = (weights and hub.claimed_size) or len(data)
        etag = hashlib.sha256(data).hexdigest()
        self.start(206 if start else 200, {"X-Repo-Commit": "0" * 40, "ETag": etag, "Content-Length": size - start})
        if weights and self.command == "GET" and hub.breaks_after:
            hub.status = 500
            return data[start : hub.breaks_after]
        return data[start:][::-1] if weights and hub.corrupts else data[start:]

    def start(self, status, headers):
        self.send_response(status)
        for header, value in headers.items():
            self.send_header(header, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def running_hub(real):
    """`real` is a prepared store, which lends its tokenizer and screen."""
    with Hub(real) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
