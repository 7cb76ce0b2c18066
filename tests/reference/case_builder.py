"""Builds one case out of many small nodes, each of whose outputs is recorded."""

from typing import Any

from node_cases import Case, Wire
from workflow import Prompt, node

Link = list[Any]


class Builder:
    def __init__(self) -> None:
        self.prompt: Prompt = {}
        self.wires: list[Wire] = []

    def source(self, entry: dict[str, Any]) -> Link:
        """Adds a node that is not recorded."""
        node_id = str(len(self.prompt) + 1)
        self.prompt[node_id] = entry
        return [node_id, 0]

    def step(self, node_type: str, **inputs: Any) -> Link:
        return self.source(node(node_type, **inputs))

    def check(self, node_type: str, outputs: int = 1, /, **inputs: Any) -> Link:
        link = self.step(node_type, **inputs)
        self.wires += [(link[0], output) for output in range(outputs)]
        return link

    def case(self, *models: str, control: Prompt | None = None, tolerance: float = 1e-5) -> Case:
        return Case(self.prompt, self.wires, list(models), control, tolerance)
