"""A copy of the set-up scripts on a pretend computer, whose heavy programs are stand-ins."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
STAND_INS = Path(__file__).resolve().parent / "stand_ins"
SYSTEM_PROGRAMS = "bash cat chmod cp dirname env flock mkdir mv readlink rm sha256sum"
# Stops a hung test; it is no claim about speed.
PATIENCE_SECONDS = 120

Result = subprocess.CompletedProcess[str]


class SandboxTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.project = self.folder / "my projects" / "gesso"
        self.toolchain = self.folder / "home/.cache/gesso"
        self.bin = self.folder / "bin"
        self.log = self.folder / "calls"
        self.variables = {
            "PATH": str(self.bin),
            "HOME": str(self.folder / "home"),
            "CALLS": str(self.log),
            "STAND_INS": str(STAND_INS),
        }
        shutil.copytree(SOURCE / "packaging", self.project / "packaging")
        (self.project / "tests").mkdir()
        for name in ("run", "tests/run", "CMakePresets.json"):
            shutil.copy(SOURCE / name, self.project / name)
        self.vocabulary = self.toolchain / "vocabularies/t5.model"
        self.keep_vocabulary(self.toolchain)
        # Nothing listens there, so no test can reach the real hub.
        self.variables["HF_ENDPOINT"] = "http://127.0.0.1:1"
        self.log.touch()
        self.bin.mkdir()
        for name in SYSTEM_PROGRAMS.split():
            self.allow(name)
        self.install("uname", "echo Linux x86_64")
        self.install("getconf", "echo glibc 2.36")
        self.install("nproc", "echo 4")
        shutil.copy(STAND_INS / "micromamba", self.bin)

    def keep_vocabulary(self, toolchain: Path) -> None:
        (toolchain / "vocabularies").mkdir(parents=True)
        (toolchain / "vocabularies/t5.model").touch()

    def allow(self, name: str) -> None:
        """Puts one of the real computer's programs on the pretend one's PATH."""
        program = shutil.which(name)
        if program is None:
            self.skipTest(f"{name} is not installed")
        (self.bin / name).symlink_to(program)

    def install(self, name: str, script: str) -> None:
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (self.bin / name).chmod(0o755)

    def start(
        self, *arguments: str, script: Path | None = None, **variables: str
    ) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [script or self.project / "run", *arguments],
            cwd=self.folder,
            env=self.variables | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str]) -> Result:
        output, errors = process.communicate("typed text\n", timeout=PATIENCE_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def succeed(self, *arguments: str, **variables: str) -> Result:
        result = self.finish(self.start(*arguments, script=None, **variables))
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def refuse(self, **variables: str) -> str:
        """The message of a run that must stop before it starts the program."""
        result = self.finish(self.start(script=None, **variables))
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        return result.stderr

    def calls(self, start: str) -> list[str]:
        return [line for line in self.log.read_text().splitlines() if line.startswith(start)]

    def creations(self, environment: str) -> list[str]:
        return [call for call in self.calls("micromamba") if f"/envs/{environment} " in call]
