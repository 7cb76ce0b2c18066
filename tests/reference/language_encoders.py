"""The language models that families read: their sizes, vocabularies and manifests.

Run it to write the manifests. comfy_language.py has ComfyUI load the tiny ones.
"""

import base64
import copy
import functools
import json
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode
from transformers.integrations.mistral import MistralConverter
from transformers.models.qwen3_5.tokenization_qwen3_5 import PRETOKENIZE_REGEX as QWEN35_WORDS

import manifest
from large_files import File, Shapes, file_of, scaled_file, shapes_of
from manifest import Files
from quantised_files import quantised

State = dict[str, torch.Tensor]

MANIFEST = "tiny-language-encoders"
QUANTISED_MANIFEST = "tiny-language-encoders-quantised"
PICTURE = "<|vision_start|><|image_pad|><|vision_end|>"
# ComfyUI cuts text into words with this, as transformers did, and not with tekken.json's own.
MISTRAL_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
MISTRAL_MARKERS = {0: "<unk>", 1: "<s>", 2: "</s>", 3: "[INST]", 4: "[/INST]", 11: "<pad>"}
MISTRAL_MARKERS |= {17: "[SYSTEM_PROMPT]", 18: "[/SYSTEM_PROMPT]"}
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}{% else %}{% for c in m.content %}"
    "{{ c.text if c.type == 'text' else '" + PICTURE + "' }}{% endfor %}{% endif %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)


@dataclass(frozen=True)
class Encoder:
    """`kind` is transformers' model type. `text` and `vision` are settings of its configs."""

    kind: str
    text: dict[str, Any]
    vision: dict[str, Any] = field(default_factory=dict)
    has_head: bool = False  # Otherwise the table of tokens also predicts them.


def _text(tokens: int, width: int, inner: int, layers: int, heads: tuple[int, int, int]) -> Any:
    return {
        "vocab_size": tokens,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads[0],
        "num_key_value_heads": heads[1],
        "head_dim": heads[2],
    }


def _vision(width: int, inner: int, depth: int, heads: int, deep: tuple[int, ...] = ()) -> Any:
    sizes = {"hidden_size": width, "intermediate_size": inner, "depth": depth, "num_heads": heads}
    return sizes | ({"deepstack_visual_indexes": list(deep)} if deep else {})


def _linear(key_heads: int, value_heads: int, width: int) -> dict[str, int]:
    heads = {"linear_num_key_heads": key_heads, "linear_num_value_heads": value_heads}
    return heads | {"linear_key_head_dim": width, "linear_value_head_dim": width}


# Those whose inner states a family reads are as deep as the published ones.
TINY = {
    "tiny-qwen25-vl": Encoder(
        "qwen2_5_vl", _text(544, 64, 64, 3, (2, 1, 32)), _vision(32, 48, 9, 2), has_head=True
    ),
    "tiny-qwen3-36": Encoder("qwen3", _text(544, 64, 64, 36, (2, 1, 32))),
    "tiny-qwen3-vl": Encoder(
        "qwen3_vl", _text(544, 64, 64, 36, (2, 1, 32)), _vision(32, 48, 24, 2, (5, 11, 17))
    ),
    "tiny-qwen35": Encoder(
        "qwen3_5",
        _text(544, 64, 64, 4, (2, 1, 256)) | _linear(2, 4, 16),
        _vision(32, 48, 3, 2),
        has_head=True,
    ),
    "tiny-mistral-small": Encoder("mistral", _text(544, 64, 64, 30, (2, 1, 32))),
}
_QWEN3_4B = _text(151936, 2560, 9728, 36, (32, 8, 128))
_QWEN3_8B = _text(151936, 4096, 12288, 36, (32, 8, 128))
FULL = {
    "qwen25-vl-7b": Encoder(
        "qwen2_5_vl",
        _text(152064, 3584, 18944, 28, (28, 4, 128)),
        _vision(1280, 3420, 32, 16),
        has_head=True,
    ),
    "qwen3-06b": Encoder("qwen3", _text(151936, 1024, 3072, 28, (16, 8, 128))),
    "qwen3-8b": Encoder("qwen3", _QWEN3_8B, has_head=True),
    "qwen3-vl-4b": Encoder("qwen3_vl", _QWEN3_4B, _vision(1024, 4096, 24, 16, (5, 11, 17))),
    "qwen3-vl-8b": Encoder(
        "qwen3_vl", _QWEN3_8B, _vision(1152, 4304, 27, 16, (8, 16, 24)), has_head=True
    ),
    "qwen35-9b": Encoder(
        "qwen3_5",
        _text(248320, 4096, 12288, 32, (16, 4, 256)) | _linear(16, 32, 128),
        _vision(1152, 4304, 27, 16),
        has_head=True,
    ),
    "mistral-small": Encoder("mistral", _text(131072, 5120, 32768, 30, (32, 8, 128))),
}


def shallow(encoder: Encoder, layers: int) -> Encoder:
    return replace(encoder, text=encoder.text | {"num_hidden_layers": layers})


@functools.cache
def qwen_vocabulary(kind: str = "qwen3") -> dict[str, Any]:
    """The tiny tokenizer.json. Qwen3.5's counts a combining mark as a letter."""
    description = copy.deepcopy(
        manifest.load("tiny-language")["tokenizers/qwen/tokenizer.json"]["json"]
    )
    if kind == "qwen3_5":
        description["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = QWEN35_WORDS
    return description


@functools.cache
def tekken() -> dict[str, Any]:
    """A tiny tekken.json, with the tiny Qwen's ordinary tokens."""
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    merged = ["".join(pair) for pair in qwen_vocabulary()["model"]["merges"]]
    tokens = [bytes([byte]) for byte in range(256)]
    tokens += dict.fromkeys(bytes(byte_of[letter] for letter in token) for token in merged)
    markers = [MISTRAL_MARKERS.get(rank, f"<SPECIAL_{rank}>") for rank in range(20)]
    # As in the published one, the last tokens are beyond the vocabulary's size.
    size = len(markers) + len(tokens) - 16
    return {
        "config": {
            "pattern": MISTRAL_WORDS,
            "default_vocab_size": size,
            "default_num_special_tokens": len(markers),
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode()}
            for rank, token in enumerate(tokens)
        ],
        "special_tokens": [{"rank": rank, "token_str": text} for rank, text in enumerate(markers)],
    }


@functools.cache
def tokenizer(kind: str = "qwen3") -> Any:
    """transformers' tokenizer for the tiny encoders of this kind. It adds no start token."""
    if kind != "mistral":
        return transformers.PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_str(json.dumps(qwen_vocabulary(kind))),
            pad_token="<|endoftext|>",
            eos_token="<|im_end|>",
            chat_template=CHAT,
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tekken.json"
        path.write_text(json.dumps(tekken()))
        words = MistralConverter(str(path)).converted()
    description = json.loads(words.to_str()) | {"post_processor": None}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(description)), pad_token="<pad>"
    )


def _rope(encoder: Encoder) -> dict[str, Any]:
    bases = {"qwen3_vl": 5e6, "qwen3_5": 1e7, "mistral": 1e9}
    rope: dict[str, Any] = {"rope_type": "default", "rope_theta": bases.get(encoder.kind, 1e6)}
    shrink = 128 // min(encoder.text["head_dim"], 128)
    if encoder.kind == "qwen2_5_vl":
        rope["mrope_section"] = [pairs // shrink for pairs in (16, 24, 24)]
    if encoder.kind == "qwen3_vl":
        rope["mrope_section"] = [pairs // shrink for pairs in (24, 20, 20)]
    if encoder.kind == "qwen3_5":
        rope |= {"mrope_section": [11, 11, 10], "partial_rotary_factor": 0.25}
    return rope


def config(encoder: Encoder) -> Any:
    """With the ids of the tiny vocabulary's vision tokens."""
    tied = {"tie_word_embeddings": not encoder.has_head}
    text = encoder.text | {"rope_parameters": _rope(encoder), "rms_norm_eps": 1e-6}
    if encoder.kind == "mistral":
        return transformers.MistralConfig(**text | {"rms_norm_eps": 1e-5}, sliding_window=None)
    if not encoder.vision:
        return transformers.Qwen3Config(**text, **tied)
    names = {"image": "image_pad", "video": "video_pad"}
    names |= {name: name for name in ("vision_start", "vision_end")}
    ids = {
        f"{key}_token_id": tokenizer().convert_tokens_to_ids(f"<|{name}|>")
        for key, name in names.items()
    }
    vision = encoder.vision | {"out_hidden_size": text["hidden_size"]}
    if encoder.kind == "qwen2_5_vl":
        vision["fullatt_block_indexes"] = list(range(7, vision["depth"], 8))
        text |= {"bos_token_id": None, "eos_token_id": None}
    return transformers.AutoConfig.for_model(
        encoder.kind, text_config=text, vision_config=vision, **ids, **tied
    )


def module(encoder: Encoder) -> Any:
    """transformers' model, with its head."""
    auto = (
        transformers.AutoModelForImageTextToText
        if encoder.vision
        else transformers.AutoModelForCausalLM
    )
    return auto.from_config(config(encoder), attn_implementation="eager").eval()


def _published_name(encoder: Encoder, name: str) -> str:
    """Qwen2.5-VL was published before transformers moved its two halves."""
    if encoder.kind != "qwen2_5_vl":
        return name
    return name.replace("model.language_model.", "model.").replace("model.visual.", "visual.")


def shapes(encoder: Encoder) -> Shapes:
    """As ComfyUI's files have them. FLUX.2's Mistral is cut short, and has no last norm."""
    with torch.device("meta"):
        own = shapes_of(module(encoder))
    if not encoder.has_head:
        del own["lm_head.weight"]
    if encoder.kind == "mistral":
        del own["model.norm.weight"]
    return {_published_name(encoder, name): shape for name, shape in own.items()}


def loaded(encoder: Encoder, state: State) -> Any:
    """transformers' model with the weights of one of this module's files."""
    model = module(encoder)
    table = next(value for name, value in state.items() if name.endswith("embed_tokens.weight"))
    state = {"lm_head.weight": table, "model.norm.weight": torch.ones(table.shape[1])} | state
    model.load_state_dict(
        {name: state[_published_name(encoder, name)] for name in model.state_dict()}
    )
    return model


def processor(encoder: Encoder) -> Any:
    """transformers' processor, with ComfyUI's bounds on a picture's size. It rounds a picture to 8
    bits and resizes it in its own way, so give it sides that are multiples of 28, or of 32."""
    settings: dict[str, Any] = {"size": {"shortest_edge": 3136, "longest_edge": 12845056}}
    if encoder.kind == "qwen2_5_vl":
        kind, video = transformers.Qwen2_5_VLProcessor, transformers.Qwen2VLVideoProcessor()
    else:
        kind, video = transformers.Qwen3VLProcessor, transformers.Qwen3VLVideoProcessor()
        settings |= {"patch_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    pictures = transformers.Qwen2VLImageProcessor(**settings)
    return kind(pictures, tokenizer(encoder.kind), video, chat_template=CHAT)


def tamed(file: File, encoder: Encoder) -> File:
    """Keeps rounding errors from growing through the depth, and gives Qwen3.5 likely values."""
    for name, row in file["tensors"].items():
        if re.search(r"(o_proj|down_proj|attn\.proj|mlp\.linear_fc2)\.weight$", name):
            row[2] /= 2
        elif name.endswith("A_log"):
            row[2:] = [1.5, -2.0]
        elif encoder.kind == "qwen3_5" and re.search(r"language_model.*(?<!attn\.)norm\.w", name):
            row[3] = 0.0  # These are stored less one.
    return file


def file(encoder: Encoder, *, scaled: bool = False) -> File:
    """In bf16, or else in ComfyUI's older scaled fp8."""
    own = shapes(encoder)
    result = tamed(file_of(own, "BF16"), encoder)
    if scaled:
        result = scaled_file({name: own[name] for name in own if name != "lm_head.weight"})
        result["tensors"] |= file_of({"lm_head.weight": own["lm_head.weight"]}, "BF16")["tensors"]
    if encoder.kind == "mistral":
        text = json.dumps(tekken(), separators=(",", ":"))
        result["tensors"]["tekken_model"] = ["U8", [len(text)], text]
    if encoder.text["hidden_size"] < 1024:  # Shapes tell these only of the published models.
        settings = {"head_dim": encoder.text["head_dim"]}
        settings |= {"num_heads": encoder.vision["num_heads"]} if encoder.vision else {}
        settings |= {"rope_theta": 1e9} if encoder.kind == "mistral" else {}
        result["metadata"] = {f"gesso.{key}": str(value) for key, value in settings.items()}
    return result


def vocabulary_files() -> Files:
    return {
        "tokenizers/qwen/tokenizer.json": {"json": qwen_vocabulary()},
        "tokenizers/qwen3.5/tokenizer.json": {"json": qwen_vocabulary("qwen3_5")},
    }


def stored(encoder: Encoder, form: str) -> File:
    """As the published files of this form are laid out."""
    layers = r"(language_)?model\.layers\..*(_proj|_qkv|_z)\.weight"
    if form in ("bf16", "scaled"):
        return file(encoder, scaled=form == "scaled")
    if form == "fp8":
        return quantised(file(encoder), form, only=layers, in_metadata=encoder.kind == "mistral")
    whole = quantised(file(encoder), form, only=layers)
    rest = r"visual\.blocks\.|lm_head" if encoder.kind == "qwen3_5" else "lm_head"
    return quantised(whole, "int8_convrot", only=rest, tables="int8_convrot")


def save_manifests() -> None:
    def files(encoders: dict[str, Encoder], *rows: tuple[str, str]) -> Files:
        def path(name: str, form: str) -> str:
            suffix = "" if form == "bf16" else "-" + form.removesuffix("_convrot")
            return f"text_encoders/{name}{suffix}.safetensors"

        return {path(name, form): stored(encoders[name], form) for name, form in rows}

    manifest.save(MANIFEST, files(TINY, *((name, "bf16") for name in TINY)) | vocabulary_files())
    small = [("tiny-qwen25-vl", "scaled"), ("tiny-qwen3-36", "fp8"), ("tiny-mistral-small", "fp8")]
    small += [("tiny-qwen3-vl", form) for form in ("fp8", "int8_convrot")]
    small += [("tiny-qwen35", form) for form in ("int8_convrot", "w4a8")]
    manifest.save(QUANTISED_MANIFEST, files(TINY, *small) | vocabulary_files())
    # Each in the form that its most used template names.
    large = [("qwen25-vl-7b", "scaled"), ("qwen3-06b", "bf16"), ("qwen3-8b", "fp8")]
    large += [("qwen3-vl-4b", "fp8"), ("qwen3-vl-4b", "int8_convrot")]
    large += [("qwen3-vl-8b", "int8_convrot"), ("mistral-small", "bf16")]
    large += [("qwen35-9b", "int8_convrot"), ("qwen35-9b", "w4a8")]
    for path, contents in files(FULL, *large).items():
        manifest.save(Path(path).stem, {path: contents})


if __name__ == "__main__":
    save_manifests()
