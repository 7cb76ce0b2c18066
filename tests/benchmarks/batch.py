#!/usr/bin/env python3
"""Measures batches of tiny jobs: overhead, loads, memory, planning, and 20 kills at random moments.

Exits 1 if the killed batch's files are not those of the undisturbed one.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = ("a", "b", "c")
JOBS = 1000
KILLS = 20
CROWDED_JOBS = 300


def write_table(path: Path, rows: int) -> None:
    chooser = random.Random(1)
    lines = [
        f"{chooser.choice(MODELS)}.safetensors,a {chooser.choice(['red', 'blue'])} circle,{seed}"
        for seed in range(rows)
    ]
    path.write_text("\n".join(["model,prompt,seed", *lines]))


def resident_mib(pid: int) -> float:
    """Of a process and its children."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_mib, children))


def pictures(folder: Path) -> dict[Path, bytes]:
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.png")}


def start(command: list[str], *more: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen([*command, *more], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def computing_seconds(command: list[str]) -> float:
    """What the sampler and the decoder of such a job take, with the weights loaded."""
    graphs = []
    for seed in range(41):
        graphs.append(f"{seed}.gesso.json")
        settings = [*command[3:9], "--set", f"seed={seed}"]
        subprocess.run(
            [command[0], "convert", command[2], graphs[-1], *settings],
            check=True,
            capture_output=True,
        )
    plain = subprocess.run(
        [*command[:2], *graphs, *command[9:], "--json"], check=True, capture_output=True
    )
    runs = json.loads(plain.stdout)["runs"][1:]
    nodes = [
        node for run in runs for node in run["nodes"] if node["type"] in ("KSampler", "VAEDecode")
    ]
    return sum(node["actual"]["seconds"] for node in nodes) / len(runs)


def measure_run(command: list[str], computing: float) -> None:
    times, memory = [], {}
    with start(command, "--table", "jobs.csv", "--out", "calm") as process:
        assert process.stdout
        for _ in process.stdout:
            times.append(time.monotonic())
            if len(times) in (100, 750, 990):
                memory[len(times)] = round(resident_mib(process.pid))
    rows = [json.loads(line) for line in Path("calm/gesso-manifest.jsonl").read_text().splitlines()]
    each = (times[-1] - times[0]) / (JOBS - 1)
    print(f"{len(times)} jobs: {1000 * each:.1f} ms each")
    print(f"Sampling and decoding: {1000 * computing:.1f} ms a job")
    print(f"Overhead: {1000 * (each - computing):.1f} ms a job")
    for model in MODELS:
        reads = [
            row["read_from_disk"] for row in rows if row["settings"]["model"].startswith(model)
        ]
        print(f"Model {model}: {len(reads)} jobs; {sum(map(bool, reads))} read weights")
    print("Resident MiB, of the command and its worker, after so many jobs:", memory)


def seconds_a_job(command: list[str], *more: str) -> float:
    with start(command, *more) as process:
        assert process.stdout
        times = [time.monotonic() for _ in process.stdout]
    assert len(times) == CROWDED_JOBS, f"{len(times)} of {CROWDED_JOBS} jobs were rendered"
    return (times[-1] - times[0]) / (CROWDED_JOBS - 1)


def measure_crowds(command: list[str], computing: float) -> None:
    """The overhead among many files that the jobs do not use."""
    Path("crowded").mkdir()
    for number in range(100_000):
        Path(f"crowded/gesso_{number:05}.png").touch()
    header = b'{"emb_params":{"dtype":"F16","shape":[1,32],"data_offsets":[0,64]}}'
    embedding = len(header).to_bytes(8, "little") + header + bytes(64)
    Path("many/embeddings").mkdir(parents=True)
    for number in range(10_000):
        Path(f"many/embeddings/style{number:05}.safetensors").write_bytes(embedding)
    os.sync()
    many = ("--models", "many")
    named = (*many, "--set", "prompt=embedding:style00007 circle")
    bare = (*many, "--set", "prompt=style00007 circle", "--set", "2.syntax=a1111")
    for title, more in {
        "in an empty folder": ("--out", "empty"),
        "with 100,000 files in the output folder": ("--out", "crowded"),
        "with 10,000 embeddings": (*many, "--out", "unused"),
        "with one of them in the prompt": (*named, "--out", "named"),
        "with it in A1111's syntax": (*bare, "--out", "bare"),
    }.items():
        each = seconds_a_job(command, "--count", str(CROWDED_JOBS), *more)
        print(f"Overhead {title}: {1000 * (each - computing):.1f} ms a job")


def measure_planning(command: list[str]) -> None:
    write_table(Path("many.csv"), 100_000)
    began = time.monotonic()
    listing = subprocess.run(
        [*command, "--table", "many.csv", "--dry-run"], check=True, capture_output=True
    )
    print(
        f"Planning in {time.monotonic() - began:.1f} s:", listing.stdout.splitlines()[-1].decode()
    )


def survives_kills(command: list[str]) -> bool:
    chooser = random.Random(2)
    arguments = ("--table", "jobs.csv", "--out", "killed")
    for _ in range(KILLS):
        with start(command, *arguments) as process:
            assert process.stdout
            if chooser.random() < 0.8:
                process.stdout.readline()
            time.sleep(chooser.uniform(0, 0.5))
            process.kill()
    made = len(list(Path("killed").glob("*.png")))
    subprocess.run([*command, *arguments], check=True, capture_output=True)
    is_same = pictures(Path("killed")) == pictures(Path("calm"))
    print(
        f"After {KILLS} kills, by which {made} were made, the files are",
        "the same" if is_same else "NOT THE SAME",
    )
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gesso", type=Path, default=ROOT / "build/cpu/bin/gesso")
    command = [
        str(parser.parse_args().gesso.resolve()),
        "render",
        str(ROOT / "resources/workflows/hello.gesso.json"),
    ]
    command += ["--set", "steps=1", "--set", "width=32", "--set", "height=32"]
    command += ["--models", "models", "--device", "cpu", "--threads", "1"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GESSO_HOME"] = f"{folder}/home"
        Path("models/checkpoints").mkdir(parents=True)
        for model in MODELS:
            shutil.copy(
                ROOT / "resources/models/checkpoints/gesso-self-test.safetensors",
                f"models/checkpoints/{model}.safetensors",
            )
        write_table(Path("jobs.csv"), JOBS)
        computing = computing_seconds(command)
        measure_run(command, computing)
        measure_crowds(command, computing)
        measure_planning(command)
        return 0 if survives_kills(command) else 1


if __name__ == "__main__":
    sys.exit(main())
