"""Writes API-format prompts, runs them through ComfyUI's nodes and records the results."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

import golden

Prompt = dict[str, dict[str, Any]]
Outputs = dict[str, Any]

POSITIVE = "a red fox asleep in fresh snow, morning light"
NEGATIVE = "blurry, watermark"
CONTROL = "blueprint of a steam engine, white lines on dark blue paper"
POSITIVE_NODE, SAMPLER_NODE, DECODE_NODE, SAVE_NODE, SECOND_SAMPLER_NODE = "2", "5", "6", "7", "8"


def node(class_type: str, **inputs: Any) -> dict[str, Any]:
    return {"class_type": class_type, "inputs": inputs}


def text_to_image(
    model: str,
    *,
    positive: str = POSITIVE,
    negative: str = NEGATIVE,
    width: int = 64,
    height: int = 64,
    batch: int = 1,
    **sampler: Any,
) -> Prompt:
    defaults = {"seed": 42, "steps": 4, "cfg": 7.5, "sampler_name": "euler", "scheduler": "normal"}
    return {
        "1": node("CheckpointLoaderSimple", ckpt_name=f"{model}.safetensors"),
        POSITIVE_NODE: node("CLIPTextEncode", text=positive, clip=["1", 1]),
        "3": node("CLIPTextEncode", text=negative, clip=["1", 1]),
        "4": node("EmptyLatentImage", width=width, height=height, batch_size=batch),
        SAMPLER_NODE: node(
            "KSampler",
            model=["1", 0],
            positive=[POSITIVE_NODE, 0],
            negative=["3", 0],
            latent_image=["4", 0],
            **(defaults | {"denoise": 1.0} | sampler),
        ),
        DECODE_NODE: node("VAEDecode", samples=[SAMPLER_NODE, 0], vae=["1", 2]),
        SAVE_NODE: node("SaveImage", images=[DECODE_NODE, 0], filename_prefix=model),
    }


def with_second_sampler(prompt: Prompt, **sampler: Any) -> Prompt:
    chained = copy.deepcopy(prompt)
    inputs = chained[SAMPLER_NODE]["inputs"] | {"latent_image": [SAMPLER_NODE, 0]} | sampler
    chained[SECOND_SAMPLER_NODE] = node("KSampler", **inputs)
    chained[DECODE_NODE]["inputs"]["samples"] = [SECOND_SAMPLER_NODE, 0]
    return chained


def evaluator(prompt: Prompt, checkpoint: Any) -> Callable[[str], Any]:
    """Gives a node's outputs by id, running each node once. `checkpoint` is the loader's."""
    from nodes import NODE_CLASS_MAPPINGS

    outputs: Outputs = {"1": checkpoint}

    def evaluate(node_id: str) -> Any:
        if node_id not in outputs:
            inputs = {
                name: evaluate(value[0])[value[1]] if isinstance(value, list) else value
                for name, value in prompt[node_id]["inputs"].items()
            }
            instance = NODE_CLASS_MAPPINGS[prompt[node_id]["class_type"]]()
            outputs[node_id] = getattr(instance, instance.FUNCTION)(**inputs)
        return outputs[node_id]

    return evaluate


def split_chunks(chunks: list[list[tuple[int, float]]]) -> dict[str, Any]:
    return {
        "ids": [[token for token, _ in chunk] for chunk in chunks],
        "weights": [[weight for _, weight in chunk] for chunk in chunks],
    }


@dataclass
class Recorder:
    """Gathers the cases of one JSON file, and the tensors that they name."""

    cases: list[dict[str, Any]] = field(default_factory=list)
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)

    def keep(self, key: str, tensor: torch.Tensor) -> str:
        """Returns the tensor's key, which is an earlier one if that holds the same values."""
        for earlier, kept in self.tensors.items():
            if torch.equal(kept, tensor):
                return earlier
        self.tensors[key] = tensor
        return key

    def record(
        self,
        name: str,
        prompt: Prompt,
        checkpoint: Any,
        *,
        conditioning: bool = True,
        image: bool = False,
        control: bool = True,
    ) -> Callable[[str], Any]:
        """Runs one case. Returns its evaluator, for nodes that the record does not need."""
        evaluate = evaluator(prompt, checkpoint)
        latent_node = prompt[DECODE_NODE]["inputs"]["samples"][0]
        latent = evaluate(latent_node)[0]["samples"]
        texts = [key for key, entry in prompt.items() if entry["class_type"] == "CLIPTextEncode"]
        case: dict[str, Any] = {
            "name": name,
            "model": prompt["1"]["inputs"]["ckpt_name"].removesuffix(".safetensors"),
            "prompt": prompt,
            "tokens": {},
            "latent_node": latent_node,
            "latent": self.keep(f"{name}.latent", latent),
        }
        for key in texts:
            (chunks,) = checkpoint[1].tokenize(prompt[key]["inputs"]["text"]).values()
            case["tokens"][key] = split_chunks(chunks)
        if conditioning:
            case["conditioning"] = {
                key: self.keep(f"{name}.conditioning.{key}", evaluate(key)[0][0][0])
                for key in texts
            }
        if image:
            case["image"] = self.keep(f"{name}.image", evaluate(DECODE_NODE)[0])
        if control:
            other = copy.deepcopy(prompt)
            other[POSITIVE_NODE]["inputs"]["text"] = CONTROL
            control_latent = evaluator(other, checkpoint)(latent_node)[0]["samples"]
            golden.require_distinct(name, control_latent, latent)
            case["control_latent"] = self.keep(f"{name}.control_latent", control_latent)
        self.cases.append(case)
        return evaluate

    def save(self, name: str) -> None:
        golden.save_cases(name, self.cases)
        golden.save_tensors(name, self.tensors)
