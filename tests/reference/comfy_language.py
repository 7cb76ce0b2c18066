"""Has ComfyUI 0.29 load the tiny encoders of language_encoders.py, with its own classes.

ComfyUI tells an encoder by its width, and knows markers by their published ids. So it is told what
a file is, and sees the tiny vocabulary's markers under those ids.
"""

import dataclasses
import functools
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import transformers

import dequantised
import language_encoders
from language_encoders import TINY, Encoder, State
from node_cases import NodeFunction

PUBLISHED_IDS = {
    "qwen3": {"<|endoftext|>": 151643, "<|im_start|>": 151644, "<|image_pad|>": 151655},
    "qwen3_5": {"<|endoftext|>": 248044, "<|image_pad|>": 248056},
}


class _Words:
    """What ComfyUI asks of a tokenizer."""

    def __init__(self, kind: str) -> None:
        self.words = language_encoders.tokenizer(kind)
        markers = PUBLISHED_IDS.get(kind, {})
        self.published = {self.words.convert_tokens_to_ids(k): v for k, v in markers.items()}

    def __call__(self, text: str) -> dict[str, list[int]]:
        return {"input_ids": [self.published.get(i, i) for i in self.words.encode(text)]}

    def get_vocab(self) -> dict[str, int]:
        return self.words.get_vocab()

    def decode(self, ids: list[int], **settings: Any) -> str:
        return self.words.decode(ids, **settings)

    def to_tiny_ids(self, _table: Any, inputs: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        ids = inputs[0].clone()
        for tiny, published in self.published.items():
            ids[ids == published] = tiny
        return (ids,)


def _drop_whole_role(kind: Any) -> None:
    """ComfyUI drops "user\\n" as two tokens, and the tiny vocabulary needs more for it."""
    own = kind.encode_token_weights
    role = language_encoders.tokenizer().encode("user\n")

    def encode(self: Any, pairs: dict[str, Any]) -> Any:
        ids = [token if isinstance(token, int) else None for token, _ in pairs[self.clip_name][0]]
        marker = PUBLISHED_IDS["qwen3"]["<|im_start|>"]
        end = [i for i, token in enumerate(ids) if token == marker][:2][-1]
        if ids[end + 1 : end + 1 + len(role)] == role:
            end += 1 + len(role)
        return own(self, pairs, template_end=end)

    kind.encode_token_weights = encode


@functools.cache
def _adapt() -> dict[str, _Words]:
    from comfy.text_encoders import anima, flux, krea2, llama, qwen3vl, qwen35, qwen_image, qwen_vl

    words = {kind: _Words(kind) for kind in ("qwen3", "qwen3_5", "mistral")}
    qwen = SimpleNamespace(from_pretrained=lambda *_, **__: words["qwen3"])
    for module in (anima, flux, qwen3vl, qwen_image):
        module.Qwen2Tokenizer = qwen
    flux.load_mistral_tokenizer = lambda _: {}
    flux.MistralTokenizerClass = SimpleNamespace(from_pretrained=lambda *_, **__: words["mistral"])
    _drop_whole_role(qwen_image.QwenImageTEModel)
    _drop_whole_role(krea2.Krea2TEModel)

    older = TINY["tiny-qwen25-vl"].vision
    tower = qwen_vl.Qwen2VLVisionTransformer
    sizes = {key: older[key] for key in ("hidden_size", "intermediate_size", "num_heads")}
    qwen_vl.Qwen2VLVisionTransformer = lambda **given: tower(
        **given | sizes, num_layers=older["depth"]
    )
    qwen3vl.QWEN3VL_VISION["qwen3vl_4b"] = TINY["tiny-qwen3-vl"].vision
    qwen35.QWEN35_MODELS["qwen35_9b"]["vision"] = TINY["tiny-qwen35"].vision
    llama.Qwen25_7BVLI_Config.rope_dims = [4, 6, 6]
    llama.Qwen3VL_4BConfig.rope_dims = [6, 5, 5]
    return words


def _encoder_of(state: State) -> Encoder:
    signs = {
        "linear_attn.": "tiny-qwen35",
        "deepstack": "tiny-qwen3-vl",
        "k_proj.bias": "tiny-qwen25-vl",
        "q_norm": "tiny-qwen3-36",
        "": "tiny-mistral-small",
    }
    return next(TINY[name] for sign, name in signs.items() if any(sign in key for key in state))


def clip_of(state: State, clip_type: str) -> Any:
    """What CLIPLoader gives for this `type`. Qwen3 counts as the 0.6B under stable_diffusion."""
    import comfy.sd
    from comfy.text_encoders import llama, qwen35

    encoder = _encoder_of(state)
    words = _adapt()[encoder.kind if encoder.kind in ("qwen3_5", "mistral") else "qwen3"]
    is_small = clip_type == "stable_diffusion"
    model, name, config = {
        "qwen2_5_vl": ("QWEN25_7B", "qwen25_7b", llama.Qwen25_7BVLI_Config),
        "qwen3": ("QWEN3_06B", "qwen3_06b", llama.Qwen3_06BConfig)
        if is_small
        else ("QWEN3_4B", "qwen3_4b", llama.Qwen3_4BConfig),
        "qwen3_vl": ("QWEN3VL_4B", "qwen3vl_4b", llama.Qwen3VL_4BConfig),
        "qwen3_5": ("QWEN35_9B", "qwen35_9b", qwen35.Qwen35Config),
        "mistral": ("MISTRAL3_24B_PRUNED_FLUX2", "mistral3_24b", llama.Mistral3Small24BConfig),
    }[encoder.kind]
    config.head_dim = encoder.text["head_dim"]
    fields = {each.name for each in dataclasses.fields(config)}
    sizes = {key: value for key, value in encoder.text.items() if key in fields}

    # Its Qwen3.5 imports the tokenizer's class only when it is built.
    detect, own_words = comfy.sd.detect_te_model, transformers.Qwen2Tokenizer.from_pretrained
    comfy.sd.detect_te_model = lambda _: comfy.sd.TEModel[model]
    transformers.Qwen2Tokenizer.from_pretrained = lambda *_, **__: words
    try:
        clip = comfy.sd.load_text_encoder_state_dicts(
            [dict(state)],
            clip_type=getattr(comfy.sd.CLIPType, clip_type.upper(), None),
            model_options={f"{name}_model_config": sizes},
        )
    finally:
        comfy.sd.detect_te_model = detect
        transformers.Qwen2Tokenizer.from_pretrained = own_words
    language = getattr(clip.cond_stage_model, name).transformer.model
    language.embed_tokens.register_forward_pre_hook(words.to_tiny_ids)
    stops = ("<|endoftext|>", "<|im_end|>") if encoder.kind != "mistral" else ("</s>",)
    language.config.stop_tokens = [words.words.convert_tokens_to_ids(stop) for stop in stops]
    return clip


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    """For node_cases.Runner."""

    @functools.cache
    def load(file: str, clip_type: str) -> Any:
        return clip_of(dequantised.read(models / "text_encoders" / file), clip_type)

    return {"CLIPLoader": lambda clip_name, **inputs: (load(clip_name, inputs["type"]),)}
