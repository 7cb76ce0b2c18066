"""Stands in for ComfyUI's loaders, which cannot detect a tiny model of the large families.

Everything that they give is built from ComfyUI's own classes.
"""

import inspect
import json
import textwrap
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

import dequantised
import large_architectures as sizes
import llama_vocabulary
import stored_types
from comfy_models import State, under
from large_architectures import TINY, Size
from large_files import gguf_name
from node_cases import NodeFunction


def read(path: Path) -> State:
    """In fp32, with any scales applied."""
    if path.suffix == ".gguf":
        return stored_types.read_gguf(path)
    return dequantised.read(path)


def from_llama_cpp(state: State) -> State:
    if "enc.output_norm.weight" in state:
        return {name: state[gguf_name(name, "t5encoder")] for name in sizes.t5(TINY).state_dict()}
    state = {name: state[gguf_name(name, "llama")] for name in sizes.llama(TINY).state_dict()}
    for name, rows in state.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            state[name] = rows.reshape(-1, 8, 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
    return state


def patcher_of(stem: str, state: State) -> Any:
    from comfy.model_patcher import ModelPatcher

    base = sizes.comfy_model(*sizes.TINY_DENOISERS[stem])
    base.diffusion_model.load_state_dict(state)
    return ModelPatcher(base, torch.device("cpu"), torch.device("cpu"))


def vae_of(state: State) -> Any:
    from comfy.model_patcher import ModelPatcher
    from comfy.sd import VAE

    # It takes a video's decoder to be full size, so the network is put in afterwards.
    vae = VAE(sd={})
    is_video = "decoder.mid.block_1.mix_factor" in state
    vae.first_stage_model = sizes.comfy_vae(TINY, video=is_video).eval()
    vae.first_stage_model.load_state_dict(state)
    vae.latent_channels = 4 if is_video else 16
    vae.device = vae.output_device = torch.device("cpu")
    vae.vae_dtype = torch.float32
    vae.patcher = ModelPatcher(vae.first_stage_model, vae.device, vae.device)
    return vae


def vision_of(state: State, config: dict[str, Any], folder: Path) -> Any:
    from comfy.clip_vision import ClipVisionModel

    (folder / "vision.json").write_text(json.dumps(config | {"num_channels": 3}))
    vision = ClipVisionModel(str(folder / "vision.json"))
    missing, _ = vision.load_sd(state)
    if missing:
        raise ValueError(f"The vision model lacks {missing}.")
    return vision


def siglip_of(state: State, layers: dict[str, Any], folder: Path) -> Any:
    config = layers | {"model_type": "siglip_vision_model", "image_size": 384}
    config |= {"hidden_act": "gelu_pytorch_tanh", "patch_size": 14}
    config |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    return vision_of(state, config, folder)


def shrink_constants() -> None:
    """ComfyUI has the published widths written into these."""
    from comfy.text_encoders import llama, sd3_clip

    llama.Llama2Config.head_dim = 16
    source = textwrap.dedent(inspect.getsource(sd3_clip.SD3ClipModel.encode_token_weights))
    names: dict[str, Any] = {}
    exec(source.replace("4096", str(TINY.text)), vars(sd3_clip), names)
    sd3_clip.SD3ClipModel.encode_token_weights = names["encode_token_weights"]


def clip_of(family: str, states: list[State], models: Path, size: Size = TINY) -> Any:
    from comfy.sd import CLIP
    from comfy.text_encoders import flux, hidream, hunyuan_video, sd3_clip

    is_long = family == "hidream"
    options = {f"clip_{c}_model_config": sizes.clip_config(size, c, long=is_long) for c in "lg"}
    options |= {"t5xxl_model_config": size.t5, "llama_model_config": size.llama}
    tokenizer, model = {
        "sd3": (sd3_clip.SD3Tokenizer, sd3_clip.sd3_clip(*[len(states) > 1] * 2)),
        "flux": (flux.FluxTokenizer, flux.flux_clip()),
        "hidream": (hidream.HiDreamTokenizer, hidream.hidream_clip()),
    }[family]
    lengths = {}
    if is_long:
        vocabulary = json.loads((models / "tokenizers/llama3/tokenizer.json").read_text())
        llama = llama_vocabulary.tokenizer_of(vocabulary)
        hunyuan_video.LlamaTokenizerFast = SimpleNamespace(from_pretrained=lambda *_, **__: llama)
        lengths = {f"clip_{c}_max_length": n for c, n in zip("lg", size.long_clips, strict=True)}
    target = SimpleNamespace(tokenizer=tokenizer, clip=model, params={})
    clip = CLIP(target, tokenizer_data=lengths, model_options=options)

    encoders = clip.cond_stage_model
    if is_long:
        clip.tokenizer.llama.pad_token = llama.eos_token_id
        encoders.llama.special_tokens = {"start": llama_vocabulary.TINY_TOKENS}
        encoders.llama.special_tokens["pad"] = llama.eos_token_id
    for state in states:
        table = state.get("text_model.embeddings.token_embedding.weight")
        if table is not None:
            encoder = encoders.clip_l if table.shape[1] == size.clip_l[0] else encoders.clip_g
        else:
            encoder = encoders.t5xxl if "shared.weight" in state else encoders.llama
        if [name for name in encoder.load_sd(state).missing_keys if "projection" not in name]:
            raise ValueError("A text encoder lacks a tensor.")
    return clip


def control_of(name: str, state: State) -> Any:
    import comfy.controlnet as control
    import comfy.model_detection
    import comfy.ops
    import comfy.utils

    cpu = torch.device("cpu")
    if "sd35" in name:
        # Its loader takes the pool to be 2048 wide.
        embedder = control.comfy.cldm.dit_embedder
        whole = embedder.ControlNetEmbedder
        embedder.ControlNetEmbedder = lambda **given: whole(
            **given | {"adm_in_channels": TINY.pool}
        )
        try:
            return control.load_controlnet_sd35(state)
        finally:
            embedder.ControlNetEmbedder = whole

    if "sd3" in name:
        config = sizes.sd3_config(TINY, norms=False)
        names = comfy.utils.mmdit_to_diffusers({"depth": TINY.sd3_depth, "num_blocks": 1})
        load = control.load_controlnet_mmdit
    else:
        singles = 0 if "xlabs" in name else 1
        config = sizes.flux_config(TINY) | {"depth": 2, "depth_single_blocks": singles}
        names = comfy.utils.flux_to_diffusers(config)
        load = control.load_controlnet_flux_instantx
        if "xlabs" in name:
            load = control.load_controlnet_flux_xlabs_mistoline
    settings = (SimpleNamespace(unet_config=config), comfy.ops.disable_weight_init, cpu)
    control.controlnet_config = lambda *_, **__: (*settings, torch.float32, None, cpu)
    # Its conversion knows these maps, and FLUX's width only as 3072.
    comfy.utils.flux_to_diffusers, flux_names = (
        lambda *_, **__: names,
        comfy.utils.flux_to_diffusers,
    )
    try:
        loaded = load(state)
    finally:
        comfy.utils.flux_to_diffusers = flux_names
    loaded.control_model.main_model_double, loaded.control_model.main_model_single = TINY.flux[2:]
    return loaded


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    from comfy.clip_vision import convert_to_transformers
    from comfy.ldm.flux.redux import ReduxImageEncoder
    from comfy.sd import StyleModel

    shrink_constants()

    def denoiser(unet_name: str, **_: Any) -> tuple[Any]:
        path = models / "diffusion_models" / unet_name
        return (patcher_of(path.stem, read(path)),)

    def encoders(family: str | None) -> NodeFunction:
        def load(**inputs: str) -> tuple[Any]:
            paths = [models / "text_encoders" / inputs[key] for key in inputs if "name" in key]
            states = [from_llama_cpp(read(p)) if p.suffix == ".gguf" else read(p) for p in paths]
            return (clip_of(family or inputs["type"], states, models),)

        return load

    def checkpoint(ckpt_name: str) -> tuple[Any, Any, Any]:
        state = read(models / "checkpoints" / ckpt_name)
        model = patcher_of(Path(ckpt_name).stem, under("model.diffusion_model.", state))
        vae = vae_of(under("first_stage_model.", state) | under("vae.", state))
        if "svd" in ckpt_name:
            prefix = model.model.model_config.clip_vision_prefix
            config = TINY.vision | {"hidden_act": "gelu", "image_size": 224}
            config["model_type"] = "clip_vision_model"
            return model, vision_of(convert_to_transformers(state, prefix), config, models), vae
        parts = [
            under(f"text_encoders.{e}.transformer.", state) for e in ("clip_l", "clip_g", "t5xxl")
        ]
        return (
            model,
            clip_of("sd3" if "sd3" in ckpt_name else "flux", [*filter(None, parts)], models),
            vae,
        )

    def siglip(clip_name: str) -> tuple[Any]:
        return (siglip_of(read(models / "clip_vision" / clip_name), TINY.siglip, models),)

    def style(style_model_name: str) -> tuple[Any]:
        redux = ReduxImageEncoder(TINY.siglip["hidden_size"], TINY.text)
        redux.load_state_dict(read(models / "style_models" / style_model_name))
        return (StyleModel(redux),)

    loaders: dict[str, NodeFunction] = {
        "CLIPLoader": encoders(None),
        "DualCLIPLoader": encoders(None),
        "TripleCLIPLoader": encoders("sd3"),
        "QuadrupleCLIPLoader": encoders("hidream"),
    }
    return (
        loaders
        | {f"{name}GGUF": load for name, load in loaders.items()}
        | dict.fromkeys(("UNETLoader", "UnetLoaderGGUF", "UnetLoaderGGUFAdvanced"), denoiser)
        | dict.fromkeys(("CheckpointLoaderSimple", "ImageOnlyCheckpointLoader"), checkpoint)
        | {
            "VAELoader": lambda vae_name: (vae_of(read(models / "vae" / vae_name)),),
            "CLIPVisionLoader": siglip,
            "StyleModelLoader": style,
            "ControlNetLoader": lambda control_net_name: (
                control_of(control_net_name, read(models / "controlnet" / control_net_name)),
            ),
        }
    )
