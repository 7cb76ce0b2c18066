"""Writes golden/nodes/flow.*: ModelSamplingAuraFlow with the sampler that usually follows it."""

import comfyui
import make_large_cases
import node_cases
from make_large_cases import FOX, Graph
from node_cases import Case


def cases() -> dict[str, Case]:
    g = Graph("flux", "tiny-flux")
    g.model = g.step("ModelSamplingAuraFlow", model=g.model, shift=3.0)
    positive = g.text(FOX)
    negative = g.step("ConditioningZeroOut", conditioning=positive)
    g.sample(positive, negative, sampler_name="res_multistep", scheduler="simple", steps=4)
    return {"aura_flow": g.done("ModelSamplingAuraFlow", shift=1.73)}


if __name__ == "__main__":
    node_cases.main(
        "flow", cases, make_large_cases.EXTRAS, make_large_cases.stand_ins, version=comfyui.VERSION
    )
