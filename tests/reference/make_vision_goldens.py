"""Writes manifests/tiny-vision-language.json, and the goldens of pictures in prompts.

transformers gives the states, from pictures that ComfyUI has resized and cut up. The script also
prints how far ComfyUI's own encoders are from them.
"""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

import comfy_language
import comfyui
import dequantised
import golden
import language_encoders as encoders
import manifest
import seeded
import stored_types
import tiny_tokenizers
from language_encoders import PICTURE, TINY, Encoder, State
from large_files import Shapes, config_of, file_of, gguf_file, shapes_of
from manifest import Files

MANIFEST = "tiny-vision-language"
# Heights and widths. In Qwen2.5-VL the first has windows of all four sizes. The second is enlarged,
# and the third's sides lie halfway between two numbers of cells, in one tower or the other.
PICTURES = {"large": (150, 163), "small": (30, 41), "halves": (70, 80)}
PROMPTS = {"one": ["large"], "two": ["small", "halves"]}
ARCHITECTURES = {"qwen2_5_vl": "qwen2vl", "qwen3_vl": "qwen3vl", "qwen3_5": "qwen35"}

_SHORT_VL = encoders.shallow(TINY["tiny-qwen3-vl"], 3)
SHORT_VL = replace(
    _SHORT_VL, vision=_SHORT_VL.vision | {"depth": 4, "deepstack_visual_indexes": [0, 2]}
)
GGUFS = {
    "qwen25-vl-Q8_0": TINY["tiny-qwen25-vl"],
    "qwen3-vl-Q8_0": SHORT_VL,
    "qwen35-Q8_0": TINY["tiny-qwen35"],
}
FOLDERS = {"qwen25-vl": TINY["tiny-qwen25-vl"], "qwen3-vl": SHORT_VL}


def folder_module(encoder: Encoder) -> Any:
    """None of these settings is the default, so that the folder's config must be read."""
    config = encoders.config(encoder)
    if encoder.kind == "qwen2_5_vl":
        config.vision_config.update({"window_size": 84, "fullatt_block_indexes": [1, 4]})
    return transformers.AutoModelForImageTextToText.from_config(config).eval()


def gguf_places(encoder: Encoder, name: str) -> list[str]:
    """The tensors that llama.cpp's converter makes of one of a published file's."""
    name = name.replace("language_model.", "").replace(".dt_bias", ".dt_proj.bias")
    if "visual." not in name:
        kind = gguf.MODEL_ARCH[ARCHITECTURES[encoder.kind].upper()]
        return [gguf.get_tensor_name_map(kind, 8).get_name(name, [".weight", ".bias"])]
    name = name.removeprefix("model.")
    if deep := re.fullmatch(r"visual\.deepstack_merger_list\.(\d)\.(?:linear_)?(.*)", name):
        return [f"v.deepstack.{encoder.vision['deepstack_visual_indexes'][int(deep[1])]}.{deep[2]}"]
    if name == "visual.patch_embed.proj.weight":
        return ["v.patch_embd.weight", "v.patch_embd.weight.1"]
    for newer, older in {"norm": "ln_q", "linear_fc1": "mlp.0", "linear_fc2": "mlp.2"}.items():
        name = name.replace(f"merger.{newer}", f"merger.{older}")
    is_cut = encoder.kind == "qwen2_5_vl" and ".qkv." in name
    parts = [name.replace(".qkv.", f".{part}.") for part in "qkv"] if is_cut else [name]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, 16)
    return [names.get_name(part, [".weight", ".bias"]) for part in parts]


def gguf_files(stem: str, encoder: Encoder) -> Files:
    text: Shapes = {}
    tower: Shapes = {}
    for name, shape in encoders.shapes(encoder).items():
        places = gguf_places(encoder, name)
        own = [shape[0] // len(places), *shape[1:]]
        if len(shape) in (3, 5):  # A convolution loses its lone dimension, or that of frames.
            own = [shape[0], shape[2]] if len(shape) == 3 else [*shape[:2], *shape[3:]]
        (tower if "visual." in name else text).update(dict.fromkeys(places, own))
    architecture = ARCHITECTURES[encoder.kind]
    settings = {f"{architecture}.attention.key_length": str(encoder.text["head_dim"])}
    if encoder.kind == "qwen3_5":  # A fifth block that only guesses tokens ahead.
        settings |= {"qwen35.block_count": "5", "qwen35.nextn_predict_layers": "1"}
        text |= {k.replace("blk.3.", "blk.4."): v for k, v in text.items() if "blk.3." in k}
    language = gguf_file(text, architecture, ["Q8_0"], **settings)
    for name, row in language["tensors"].items():
        if name.endswith("ssm_a"):
            row[2:] = [0.2, -0.25]
        elif "conv1d" in name:
            row[:] = ["F32", row[1], 0.8, 0.0]
    projector = "qwen2.5vl_merger" if encoder.kind == "qwen2_5_vl" else "qwen3vl_merger"
    settings = {"clip.projector_type": projector, "clip.vision.attention.head_count": "2"}
    # Both places for "mmproj" in the name are in use.
    base = stem.removesuffix("-Q8_0")
    apart = f"{base}-mmproj-F16" if encoder.kind == "qwen2_5_vl" else f"mmproj-{base}-F16"
    return {
        f"text_encoders/{stem}.gguf": language,
        f"text_encoders/{apart}.gguf": gguf_file(tower, "clip", ["F16"], **settings),
    }


def from_llama_cpp(encoder: Encoder, stored: State) -> State:
    """Undoes what llama.cpp's converter does."""
    state = {}
    for name, shape in encoders.shapes(encoder).items():
        parts = [stored[place] for place in gguf_places(encoder, name)]
        value = (torch.stack(parts, 2) if len(shape) == 5 else torch.cat(parts)).reshape(shape)
        if name.endswith("A_log"):
            value = (-value).log()
        if "linear_attn." in name and ".norm." not in name:
            value = grouped_heads(encoder, name, value)
        elif encoder.kind == "qwen3_5" and re.search(r"language_model.*(?<!attn\.)norm\.w", name):
            value = value - 1
        state[name] = value
    return state


def grouped_heads(encoder: Encoder, name: str, value: torch.Tensor) -> torch.Tensor:
    keys, heads = encoder.text["linear_num_key_heads"], encoder.text["linear_num_value_heads"]
    rows = value.T if "out_proj" in name else value
    shared = 2 * keys * encoder.text["linear_key_head_dim"] if re.search("qkv|conv1d", name) else 0
    own = rows[shared:].unflatten(0, (heads // keys, keys, -1)).transpose(0, 1).flatten(0, 2)
    rows = torch.cat([rows[:shared], own])
    return rows.T if "out_proj" in name else rows


def tiny_files() -> Files:
    files: Files = {}
    for stem, encoder in GGUFS.items():
        files |= gguf_files(stem, encoder)
    for name, encoder in FOLDERS.items():
        module = folder_module(encoder)
        shapes = shapes_of(module)
        if not encoder.has_head:
            del shapes["lm_head.weight"]
        files[f"text_encoders/{name}/config.json"] = {"json": config_of(module)}
        files[f"text_encoders/{name}/model.safetensors"] = encoders.tamed(file_of(shapes), encoder)
    return files


def picture(name: str) -> torch.Tensor:
    return torch.from_numpy(seeded.tensor(name, "F32", [1, *PICTURES[name], 3], 0.5, 0.5))


def text_for(count: int) -> str:
    return "<|im_start|>user\n" + " and ".join([PICTURE] * count) + "a fox"


def last_state(module: Any, pictures: list[torch.Tensor]) -> torch.Tensor:
    from comfy.text_encoders.qwen_vl import process_qwen2vl_images

    kind = module.config.model_type
    later = {"patch_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    cut = [process_qwen2vl_images(p, **{} if kind == "qwen2_5_vl" else later) for p in pictures]
    grids = torch.cat([grid for _, grid in cut])
    sizes = iter((grids.prod(1) // 4).tolist())
    mark = module.config.image_token_id
    words = encoders.tokenizer(kind).encode(text_for(len(pictures)))
    ids = torch.tensor([[i for i in words for _ in range(next(sizes) if i == mark else 1)]])
    return module.model(
        input_ids=ids, pixel_values=torch.cat([patches for patches, _ in cut]),
        image_grid_thw=grids, mm_token_type_ids=(ids == mark).int(),
    ).last_hidden_state  # fmt: skip


def comfy_state(state: State, pictures: list[torch.Tensor]) -> torch.Tensor:
    clip = comfy_language.clip_of(state, "qwen_image")
    if any("linear_attn" in name for name in state):
        # ComfyUI 0.29 normalises Qwen3.5's pictures as CLIP's, which later versions mend.
        mean, deviation = torch.tensor(OPENAI_CLIP_MEAN), torch.tensor(OPENAI_CLIP_STD)
        pictures = [(each * 2 - 1) * deviation + mean for each in pictures]
    tokens = clip.tokenize(text_for(len(pictures)), images=pictures)
    model = getattr(clip.cond_stage_model, clip.cond_stage_model.clip)
    model.layer = "last"
    return model.encode_token_weights(next(iter(tokens.values())))[0]


def record_states(models: Path) -> None:
    folder = models / "text_encoders"
    modules = {}
    for name in ("tiny-qwen25-vl", "tiny-qwen3-vl", "tiny-qwen35"):
        state = dequantised.read(folder / f"{name}.safetensors")
        modules[f"{name}.safetensors"] = module = encoders.loaded(TINY[name], state)
        both = [picture(each) for each in PROMPTS["two"]]
        error = golden.relative_error(comfy_state(state, both), last_state(module, both))
        print(f"{name}: ComfyUI differs from transformers by {error:.2g}")
    for stem, encoder in GGUFS.items():
        stored: State = {}
        for path in gguf_files(stem, encoder):
            stored |= stored_types.read_gguf(models / path)
        modules[f"{stem}.gguf"] = encoders.loaded(encoder, from_llama_cpp(encoder, stored))
    for name in FOLDERS:
        loader = transformers.AutoModelForImageTextToText
        modules[f"{name}/model.safetensors"] = loader.from_pretrained(folder / name).float().eval()

    tensors = {}
    for file, module in modules.items():
        for case in PROMPTS if file.startswith("tiny-") else ["one"]:
            pictures = [picture(name) for name in PROMPTS[case]]
            output = tensors[f"{file}.{case}"] = last_state(module, pictures)
            # Only the last token, which sees the other picture through attention alone.
            control = last_state(module, [*pictures[:-1], 1 - pictures[-1]])[:, -1:]
            tensors[f"{file}.{case}.control"] = control
            golden.require_distinct(f"{file} {case}", control, output[:, -1:])
    golden.save_tensors("vision_language", tensors)


def record_tokens() -> None:
    tekken = encoders.tokenizer("mistral").backend_tokenizer
    texts = [*tiny_tokenizers.texts(190), "[SYSTEM_PROMPT]a[/SYSTEM_PROMPT][INST]", "<pad><unk>"]
    cases = [{"text": text, "tekken": tiny_tokenizers.outcome(tekken, text)} for text in texts]
    golden.save_cases("encoder_tokens", cases)


@torch.no_grad()
def main() -> None:
    comfy = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION).parse_args().comfyui
    comfyui.activate(comfy, version=comfyui.LATER_VERSION)
    manifest.save(MANIFEST, tiny_files())
    with tempfile.TemporaryDirectory() as folder:
        for name in (MANIFEST, encoders.MANIFEST):
            manifest.materialise(name, Path(folder))
        record_states(Path(folder))
    record_tokens()


if __name__ == "__main__":
    main()
