"""Builds the graphs of the sampling cases, on the toy model or on a tiny checkpoint."""

from collections.abc import Callable
from typing import Any

import node_cases
from node_cases import Case
from workflow import CONTROL, NEGATIVE, POSITIVE, Prompt, node

Link = list[Any]


class Graph:
    def __init__(self, text: str, manifest: str | None):
        self.prompt: Prompt = {}
        self.is_toy = manifest is None
        if manifest is None:
            self.model = self.add("ToyModel")
        else:
            self.model = self.add("CheckpointLoaderSimple", ckpt_name=f"{manifest}.safetensors")
        self.positive = self.text(text)
        self.negative = self.text(NEGATIVE)
        self.start = self.latent(5, 4)

    def add(self, class_type: str, **inputs: Any) -> Link:
        node_id = str(len(self.prompt) + 1)
        self.prompt[node_id] = node(class_type, **inputs)
        return [node_id, 0]

    def text(self, text: str, toy_tokens: int = 3) -> Link:
        if self.is_toy:
            return self.add("ToyPrompt", name=text, tokens=toy_tokens)
        return self.add("CLIPTextEncode", text=text, clip=[self.model[0], 1])

    def latent(self, width: int, height: int, batch: int = 1) -> Link:
        return self.add("SeededLatent", **node_cases.latent("fox", width, height, batch)["inputs"])

    def mask(self, width: int, height: int, batch: int = 1) -> Link:
        return self.add("SeededMask", **node_cases.mask("owl", width, height, batch)["inputs"])

    def combine(self, first: Link, *others: Link) -> Link:
        for other in others:
            first = self.add("ConditioningCombine", conditioning_1=first, conditioning_2=other)
        return first

    def common(self) -> dict[str, Any]:
        prompts = {"positive": self.positive, "negative": self.negative}
        return prompts | {"model": self.model, "latent_image": self.start, "cfg": 3.0}

    def sample(self, sampler_name: str = "euler", **inputs: Any) -> Link:
        usual = {"seed": 42, "steps": 4, "scheduler": "simple", "denoise": 1.0}
        return self.add("KSampler", sampler_name=sampler_name, **self.common() | usual | inputs)

    def advanced(self, sampler_name: str, first: int, last: int, **inputs: Any) -> Link:
        usual = {
            "add_noise": "enable",
            "noise_seed": 7,
            "steps": 8,
            "scheduler": "simple",
            "start_at_step": first,
            "end_at_step": last,
            "return_with_leftover_noise": "enable",
        }
        return self.add(
            "KSamplerAdvanced", sampler_name=sampler_name, **self.common() | usual | inputs
        )

    def sigmas(self, steps: int = 6, scheduler: str = "simple", denoise: float = 1.0) -> Link:
        return self.add(
            "BasicScheduler", model=self.model, scheduler=scheduler, steps=steps, denoise=denoise
        )

    def custom(self, sampler: Link, sigmas: Link, **inputs: Any) -> Link:
        usual = {"add_noise": True, "noise_seed": 5, "sampler": sampler, "sigmas": sigmas}
        return self.add("SamplerCustom", **self.common() | usual | inputs)


def second(link: Link) -> Link:
    return [link[0], 1]


def case(
    build: Callable[[Graph], list[Link]], manifest: str | None = None, *, control: bool = True
) -> Case:
    """`build` gives the wires to record. The control has another positive prompt."""
    graph, other = Graph(POSITIVE, manifest), Graph(CONTROL, manifest)
    build(other)
    wires = [(node_id, output) for node_id, output in build(graph)]
    return Case(
        graph.prompt, wires, [manifest] if manifest else [], other.prompt if control else None
    )
