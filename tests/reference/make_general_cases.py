"""Writes golden/nodes/general.* and manifests/tiny-conditioning.json: nodes of no one family.

ComfyUI 0.29's own nodes run, but for the later ones in `stand_ins`, which follow their definitions.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

import comfyui
import manifest
import node_cases
import sampling_graph
import toy_model
from case_builder import Builder
from make_image_cases import METHODS, corner, with_alpha
from node_cases import Case, NodeFunction, image, latent, mask
from sampling_graph import Graph, Link, second

MODULES = "post_processing latent images compositing dataset painter hooks custom_sampler lumina2"
EXTRAS = [f"nodes_{name}" for name in f"{MODULES} model_advanced".split()]
CONDITIONING = "tiny-conditioning"


def resizing() -> Case:
    b = Builder()
    two, masks = b.source(image("fox", 11, 7, 2)), b.source(mask("owl", 6, 9))

    def resize(given: Link, rule: str, method: str = "bicubic", **values: Any) -> Link:
        inputs = {f"resize_type.{name}": value for name, value in values.items()}
        return b.check(
            "ResizeImageMaskNode", input=given, resize_type=rule, scale_method=method, **inputs
        )

    for given in (two, masks):
        for method in METHODS:
            resize(given, "scale dimensions", method, width=5, height=6, crop="center")
        resize(given, "scale dimensions", width=0, height=4, crop="disabled")
        resize(given, "scale by multiplier", multiplier=0.5)
        resize(given, "scale longer dimension", longer_size=8)
        resize(given, "scale shorter dimension", shorter_size=4)
        resize(given, "scale width", width=4)
        resize(given, "scale height", height=5)
        for unit in (1, 4, 5, 64):
            resize(given, "scale to multiple", multiple=unit)
    resize(two, "match size", match=masks, crop="center")
    resize(masks, "match size", match=two, crop="disabled")
    area = resize(two, "scale total pixels", megapixels=0.01)
    b.wires.pop()
    corner(b, area, 4)
    for given in (two, with_alpha(b, "elk", 5, 8)):
        b.check("ResizeImagesByShorterEdge", images=given, shorter_edge=4)
        b.check("ResizeImagesByLongerEdge", images=given, longer_edge=6)
    return b.case()


def cropping() -> Case:
    b = Builder()
    two = b.source(image("fox", 14, 9, 2))
    box = b.step("PrimitiveBoundingBox", x=9, y=2, width=20, height=3)
    b.check("ImageCropV2", image=two, crop_region=box)
    b.check("ImageCropV2", image=two, crop_region={"x": 99, "height": 2})
    b.check("CenterCropImages", images=two, width=5, height=20)
    for seed in (0, 7, 2**40):
        b.check("RandomCropImages", images=two, width=4, height=3, seed=seed)
    three = b.source(image("owl", 5, 4, 3))
    grid = b.step("ImageGrid", images=three, columns=2, cell_width=32, cell_height=33, padding=2)
    b.check("GetImageSize", 3, image=grid)
    b.check("ImageCrop", image=grid, width=8, height=8, x=29, y=30)
    cells = b.source(latent("hen", 7, 4, 2))
    b.check("GetLatentSize", 4, latent=cells)
    for axis, size in (("x", 3), ("y", 2), ("y", 9), ("t", 1)):
        b.check("LatentCutToBatch", samples=cells, dim=axis, slice_size=size)
    return b.case()


def colours() -> Case:
    b = Builder()
    two, rgba = b.source(image("fox", 6, 5, 2)), with_alpha(b, "owl", 4, 3)
    b.check("AdjustBrightness", images=two, factor=1.4)
    b.check("AdjustContrast", images=two, factor=1.7)
    b.check("NormalizeImages", images=two, mean=0.4, std=0.2)
    b.check("SplitImageChannels", 4, image=rgba)
    for kind in ("depth", "normals", "albedo"):
        b.check("MarigoldV2PostProcess", image=two, prediction=kind)
    dim = b.step("AdjustBrightness", images=b.source(image("hen", 7, 4, 2)), factor=0.6)
    both = {"image_target": two, "image_ref": dim}
    for method in ("reinhard_lab", "mkl_lab", "histogram"):
        transfer = partial(b.check, "ColorTransfer", **both, method=method)
        transfer(source_stats="per_frame", strength=1.0)
        transfer(source_stats="uniform", strength=0.6)
        transfer(source_stats="target_frame", strength=1.0, **{"source_stats.target_index": 5})
    return b.case(tolerance=1e-4)


def painting() -> Case:
    b = Builder()
    paint = partial(b.step, "Painter", width=64, height=128, bg_color="#ff8020")
    over = paint(mask="alpha.png", image=b.source(image("fox", 9, 6, 2)))
    b.wires += [(over[0], 0), (over[0], 1)]
    for strokes in ("alpha.png", ""):
        corner(b, paint(mask=strokes), 4)
    return b.case()


def words() -> Case:
    b = Builder()
    for levels in ("1.0, 0.978453, .5 ,0", "[14.6; 3\n0.25]"):
        b.check("ManualSigmas", sigmas=levels)
    for around, above, zoom in ((22, -16, 1.9), (23, -15, 2), (200, 15, 6), (338, 45, 10)):
        angle = b.step("CameraAngle", horizontal_angle=around, vertical_angle=above, zoom=zoom)
        b.wires.append((angle[0], 1))
    b.check("ConditioningLoader", conditioning_name=f"{CONDITIONING}.safetensors")
    return b.case(CONDITIONING)


def properties(g: Graph) -> list[Link]:
    ranges = g.add("ConditioningTimestepsRange", start_percent=0.3, end_percent=0.6)
    limits = {"strength": 1.5, "set_cond_area": "default", "mask": g.mask(40, 32)}
    owl, elk = g.text("owl"), g.text("elk")
    pair = {"positive_NEW": owl, "negative_NEW": elk}
    late = g.add("PairConditioningSetProperties", **pair, **limits, timesteps=[ranges[0], 2])
    both = {"positive_A": g.positive, "negative_A": g.negative}
    joined = g.add("PairConditioningCombine", **both, positive_B=late, negative_B=second(late))
    sides = {"positive": g.positive, "negative": g.negative}
    added = g.add(
        "PairConditioningSetPropertiesAndCombine", **sides, **pair, **limits, timesteps=ranges
    )
    early = g.add("ConditioningSetProperties", cond_NEW=owl, **limits, timesteps=second(ranges))
    lone = g.add("ConditioningSetPropertiesAndCombine", cond=g.positive, cond_NEW=elk, **limits)
    return [
        g.sample(positive=g.add("ConditioningMultiply", conditioning=g.positive, multiplier=-2.0)),
        g.sample(positive=joined, negative=second(joined)),
        g.sample(positive=added, negative=second(added)),
        g.sample(positive=g.combine(lone, early)),
    ]


def sampling(g: Graph) -> list[Link]:
    euler = g.add("KSamplerSelect", sampler_name="euler")
    levels = g.add("ManualSigmas", sigmas="0.8, 0.5, 0")
    flow = partial(g.add, "ModelSamplingAuraFlow", model=g.model, shift=1.73)
    inverted = g.add("ModelSamplingDiscrete", model=g.model, sampling="img_to_img_flow", zsnr=False)
    tonemap = g.add("LatentOperationTonemapReinhard", multiplier=0.1)
    span = {"start_percent": 0.2, "end_percent": 0.6}
    return [
        g.sample(model=g.add("LatentApplyOperationCFG", model=g.model, operation=tonemap, **span)),
        g.custom(euler, levels, model=flow(sampling="img_to_img_velocity")),
        g.custom(euler, levels, model=flow(sampling="flow")),
        g.custom(euler, levels, model=inverted),
    ]


def instructed(g: Graph) -> list[Link]:
    encode = partial(g.add, "CLIPTextEncodeLumina2", user_prompt="owl", clip=second(g.model))
    return [encode(system_prompt=kind) for kind in ("superior", "alignment")]


def camera_angle(horizontal_angle: int, vertical_angle: int, zoom: float) -> Any:
    sides = "front,front-right quarter,right side,back-right quarter,back,back-left quarter"
    side = f"{sides},left side,front-left quarter".split(",")[round(horizontal_angle / 45) % 8]
    height = sum(vertical_angle >= limit for limit in (-15, 15, 45))
    level = ("low-angle", "eye-level", "elevated", "high-angle")[height]
    distance = ("wide shot", "medium shot", "close-up")[(zoom >= 2) + (zoom >= 6)]
    return None, f"{side} view {level} shot {distance}"


def marigold(image: torch.Tensor, prediction: str) -> Any:
    from kornia.color import linear_rgb_to_rgb

    if prediction == "albedo":
        return (linear_rgb_to_rgb(image.movedim(3, 1)).movedim(1, 3),)
    if prediction == "normals":
        return (torch.nn.functional.normalize(image - 0.5, dim=3) / 2 + 0.5,)
    depths = [(each.max() - each) / (each.max() - each.min()) for each in image.mean(3)]
    return (torch.stack(depths)[..., None].expand_as(image),)


def aura_flow(model: Any, shift: float, sampling: str) -> Any:
    from comfy_extras.nodes_model_advanced import ModelSamplingAuraFlow

    (patched,) = ModelSamplingAuraFlow().patch_aura(model, shift)
    if sampling == "img_to_img_velocity":
        rule = patched.get_model_object("model_sampling")
        rule.calculate_denoised = lambda _sigma, output, given: given - output
        rule.noise_scaling = lambda _sigma, _noise, clean, _from_the_top=False: clean
    return (patched,)


def operation_within(model: Any, operation: Any, start_percent: float, end_percent: float) -> Any:
    from comfy_extras.nodes_latent import LatentApplyOperationCFG

    patched = LatentApplyOperationCFG.execute(model, operation).result[0]
    hooks = patched.model_options["sampler_pre_cfg_function"]
    always, level = hooks.pop(), model.get_model_object("model_sampling").percent_to_sigma

    def sometimes(terms: dict[str, Any]) -> Any:
        is_within = level(end_percent) <= terms["sigma"][0] <= level(start_percent)
        return always(terms) if is_within else terms["conds_out"]

    hooks.append(sometimes)
    return (patched,)


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    def load(conditioning_name: str) -> Any:
        tensors = load_file(models / "embeddings" / conditioning_name)
        return ([[tensors.pop("conditioning"), tensors]],)

    def channels(image: torch.Tensor) -> Any:
        return *(image[..., [each] * 3] for each in range(3)), 1 - image[..., 3]

    def size(latent: dict[str, Any]) -> Any:
        batch, _, height, width = latent["samples"].shape
        return width, height, 1, batch

    return toy_model.NODES | {
        "CameraAngle": camera_angle,
        "ConditioningLoader": load,
        "GetImageSize": lambda image: (image.shape[2], image.shape[1], image.shape[0]),
        "GetLatentSize": size,
        "LatentApplyOperationCFG": operation_within,
        "MarigoldV2PostProcess": marigold,
        "ModelSamplingAuraFlow": aura_flow,
        "SplitImageChannels": channels,
    }


class MenuRunner(node_cases.Runner):
    """A node takes a menu with the inputs of its choice as one dictionary."""

    def call(self, node_type: str, inputs: dict[str, Any]) -> Any:
        for menu in {"resize_type", "source_stats"} & inputs.keys():
            names = [name for name in inputs if name.split(".")[0] == menu]
            inputs[menu] = {name.split(".")[-1]: inputs.pop(name) for name in names}
        return super().call(node_type, inputs)


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    tensors = {"conditioning": ["F16", [1, 5, 64], 1.0, 0.0]}
    file = {"metadata": {}, "tensors": tensors}
    manifest.save(CONDITIONING, {f"embeddings/{CONDITIONING}.safetensors": file})
    cases = {make.__name__: make() for make in (resizing, cropping, colours, painting, words)}
    cases |= {build.__name__: sampling_graph.case(build) for build in (properties, sampling)}
    cases["instructed"] = sampling_graph.case(instructed, "tiny-sd1", control=False)
    with tempfile.TemporaryDirectory() as folder:
        runner = MenuRunner(Path(folder), EXTRAS, stand_ins(Path(folder)))
        node_cases.record("general", cases, runner)


if __name__ == "__main__":
    main()
