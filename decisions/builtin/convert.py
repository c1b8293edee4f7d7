"""Converts a T5 checkpoint to an int8 CTranslate2 model, one tensor at a time to save memory."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from decisions.builtin.errors import ModelUnavailable
from decisions.builtin.prompts import ANSWER_WORDS

ACTIVATIONS = {"relu": Activation.RELU, "gated-gelu": Activation.GELUTanh}
START, END, UNKNOWN = "<pad>", "</s>", "<unk>"


def read_config(folder: Path, name: str) -> dict[str, Any]:
    try:
        config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        kind = config.get("model_type")
    except (FileNotFoundError, ValueError, AttributeError):
        raise not_t5(name, "it has no readable config.json") from None
    if kind != "t5":
        raise not_t5(name, f"its type is {kind!r}")
    return config


def not_t5(name: str, reason: str) -> ModelUnavailable:
    return ModelUnavailable(f"{name} is not a usable T5 model: {reason}. Check MESHSITE_MODEL.")


def convert(source: Path, target: Path, name: str, advance: Callable[[int], None]) -> None:
    config = read_config(source, name)
    for needed in ("tokenizer.json", "*.safetensors"):
        if not any(source.glob(needed)):
            raise not_t5(name, f"it has no {needed}")
    try:
        spec = _spec(config, Weights(source, advance), source / "tokenizer.json")
    except KeyError as missing:
        raise not_t5(name, f"it lacks {missing}") from missing
    except (SafetensorError, TypeError, ValueError) as error:
        raise not_t5(name, f"its files cannot be read ({error})") from error
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


class Weights:
    """Reads a checkpoint's tensors. It reopens the file for each, since pages read from an open one stay in memory."""

    def __init__(self, folder: Path, advance: Callable[[int], None]) -> None:
        self._advance = advance
        self.files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "numpy") as file:
                self.files |= dict.fromkeys(file.keys(), path)

    def read(self, layer: str) -> NDArray[np.float32]:
        with safe_open(self.files[f"{layer}.weight"], "numpy") as file:
            tensor = file.get_tensor(f"{layer}.weight")
        self._advance(tensor.nbytes)
        return np.require(tensor, np.float32, "W")

    def fill(self, spec: Any, *layers: str) -> None:
        _quantize(spec, np.concatenate([self.read(layer) for layer in layers]))


def _quantize(spec: Any, weight: NDArray[np.float32]) -> None:
    peak = np.maximum(weight.max(axis=1), -weight.min(axis=1))
    spec.weight_scale = (127 / np.where(peak > 1e-30, peak, 127)).astype(np.float32)
    weight *= spec.weight_scale[:, None]
    spec.weight = np.rint(weight, out=weight).astype(np.int8)


def _spec(config: dict[str, Any], weights: Weights, tokenizer: Path) -> Any:
    feed_forward = config.get("feed_forward_proj", "relu")
    if feed_forward not in ACTIVATIONS:
        raise ValueError(f"unknown activation {feed_forward!r}")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=ACTIVATIONS[feed_forward],
        ffn_glu=feed_forward.startswith("gated"),
        relative_attention_bias=True,
        rms_norm=True,
    )
    _fill_vocabularies(spec, weights, tokenizer)
    for side in ("encoder", "decoder"):
        _fill_stack(getattr(spec, side), side, weights, config.get("relative_attention_max_distance", 128))
    if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
        spec.decoder.scale_outputs = config["d_model"] ** -0.5
    spec.config.bos_token = spec.config.decoder_start_token = START
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    spec.validate()
    return spec


def _fill_vocabularies(spec: Any, weights: Weights, tokenizer_file: Path) -> None:
    """Keeps only the decoder's rows for the few answer words. No others are read, and their logits are unchanged."""
    tokenizer = Tokenizer.from_file(str(tokenizer_file)).compile()
    vocabulary = tokenizer.get_vocab()
    answers = [*(f"▁{word}" for word in ANSWER_WORDS), START, END, UNKNOWN]
    rows = [vocabulary[token] for token in answers]
    _quantize(spec.decoder.projection, weights.read("lm_head" if "lm_head.weight" in weights.files else "shared")[rows])
    shared = weights.read("shared")
    _quantize(spec.decoder.embeddings, shared[rows])
    _quantize(spec.encoder.embeddings[0], shared)
    spec.register_source_vocabulary([tokenizer.id_to_token(row) or f"<unused_{row}>" for row in range(len(shared))])
    spec.register_target_vocabulary(answers)


def _fill_stack(stack: Any, side: str, weights: Weights, max_distance: int) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights.read(f"{side}.final_layer_norm")
    position_bias = weights.read(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
    for index, layer in enumerate(stack.layer):
        block = f"{side}.block.{index}.layer"
        layer.self_attention.relative_attention_bias = position_bias
        layer.self_attention.relative_attention_max_distance = np.int32(max_distance)
        _fill_attention(layer.self_attention, weights, f"{block}.0", "SelfAttention", ["qkv", "o"])
        if side == "decoder":
            _fill_attention(layer.attention, weights, f"{block}.1", "EncDecAttention", ["q", "kv", "o"])
        _fill_feed_forward(layer.ffn, weights, f"{block}.{2 if side == 'decoder' else 1}")


def _fill_attention(spec: Any, weights: Weights, layer: str, kind: str, fused: list[str]) -> None:
    spec.queries_scale = 1.0
    spec.layer_norm.gamma = weights.read(f"{layer}.layer_norm")
    for linear, letters in zip(spec.linear, fused, strict=True):
        weights.fill(linear, *(f"{layer}.{kind}.{letter}" for letter in letters))


def _fill_feed_forward(spec: Any, weights: Weights, layer: str) -> None:
    spec.layer_norm.gamma = weights.read(f"{layer}.layer_norm")
    inputs = {"linear_0": "wi_0", "linear_0_noact": "wi_1"} if hasattr(spec, "linear_0_noact") else {"linear_0": "wi"}
    for linear, name in (inputs | {"linear_1": "wo"}).items():
        weights.fill(getattr(spec, linear), f"{layer}.DenseReluDense.{name}")
