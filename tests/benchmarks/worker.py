"""Drives gesso-worker over its standard streams, so that a model stays loaded between timings."""

import json
import subprocess
from itertools import pairwise
from pathlib import Path
from typing import Any


class Worker:
    def __init__(self, program: Path, device: str, threads: int) -> None:
        self._process = subprocess.Popen(
            [program, "--device", device, "--threads", str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._jobs = 0
        self.description = self._receive()
        if self.description["type"] != "engine_ready":
            raise RuntimeError(self.description["message"])

    def run(self, graph: dict[str, Any], models: Path, target: str) -> dict[str, Any]:
        """Runs what the target node needs, and gives the job's last event with each step's time."""
        assert self._process.stdin
        self._jobs += 1
        job = {
            "type": "job",
            "id": self._jobs,
            "graph": graph,
            "modelFolders": [str(models.resolve())],
            "outputFolder": "",
            "targets": [target],
            "wantsPixels": False,
        }
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        self._process.stdin.flush()
        reached = []
        while (event := self._receive())["type"] != "job_finished":
            if event["type"] == "progress":
                reached.append(event["seconds"])
        event["stepSeconds"] = [end - start for start, end in pairwise(reached)]
        if event["status"] != "done":
            raise RuntimeError(event["problems"])
        return event

    def close(self) -> None:
        self._process.communicate()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        event: dict[str, Any] = json.loads(self._process.stdout.readline())
        self._process.stdout.read(event.get("bytes", 0))
        return event
