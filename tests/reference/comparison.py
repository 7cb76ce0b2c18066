"""One family's row of compare_families.py."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from case_builder import Builder, Link
from manifest import Files
from node_cases import Case, NodeFunction

PROMPT = "A red fox in a snowy birch forest, 写着“Gesso”的木牌. " * 2


@dataclass(frozen=True)
class Comparison:
    # Its files at full width and reduced depth. It is called on the meta device.
    files: Callable[[], Files]
    # Each has a latent on its first wire, and may have that latent's picture on a second.
    cases: Callable[[], dict[str, Case]]
    # Makes ComfyUI take the reduced depths, until the stack is closed. It is given the models
    # folder, and gives a stand-in for each loader that still cannot read the files.
    adapt: Callable[[ExitStack, Path], dict[str, NodeFunction]]
    extras: tuple[str, ...] = ()  # The modules of comfy_extras that the cases need.


def override(stack: ExitStack, module: Any, name: str, **settings: Any) -> None:
    """Has the module's class or function of that name always called with these settings."""
    usual = getattr(module, name)
    changed = lambda *given, **named: usual(*given, **named | settings)  # noqa: E731
    stack.enter_context(mock.patch.object(module, name, changed))


class Drawing(Builder):
    """Three guided steps, on a latent whose sides are odd."""

    def texts(self, clip: Link, prompt: str = PROMPT) -> tuple[Link, Link]:
        return (
            self.step("CLIPTextEncode", clip=clip, text=prompt),
            self.step("CLIPTextEncode", clip=clip, text="blurry"),
        )

    def sample(self, model: Link, positive: Link, negative: Link, **changes: Any) -> Link:
        settings: dict[str, Any] = {"seed": 5, "steps": 3, "cfg": 4.0, "denoise": 1.0}
        settings |= {"sampler_name": "euler", "scheduler": "simple"} | changes
        if "latent_image" not in settings:
            size = {"width": 168, "height": 136, "batch_size": 1}
            settings["latent_image"] = self.step("EmptySD3LatentImage", **size)
        return self.check("KSampler", model=model, positive=positive, negative=negative, **settings)

    def done(self, **control: Any) -> Case:
        """The control has these values, each in the first node that has the input."""
        other = copy.deepcopy(self.prompt)
        for name, value in (control or {"text": "an owl"}).items():
            next(each for each in other.values() if name in each["inputs"])["inputs"][name] = value
        return self.case(control=other)
