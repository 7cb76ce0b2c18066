"""./run and tests/run: what they make, when they make it again, and what the program is given."""

import os
import signal
import subprocess
from typing import TextIO

from sandbox import SandboxTest


class RunTest(SandboxTest):
    def test_program_gets_the_users_arguments_folder_and_input(self) -> None:
        link = self.folder / "link"
        link.symlink_to(self.project / "run")
        result = self.finish(self.start("render", "a b", "", "*", script=link, EXIT_CODE="3"))
        self.assertEqual(result.returncode, 3, result.stderr)
        self.assertEqual(
            result.stdout.splitlines()[:5],
            [
                f"program: {self.project}/build/cpu/bin/gesso",
                f"folder: {self.folder}",
                "arguments: <render><a b><><*>",
                "input: typed text",
                "the build is unlocked",
            ],
        )
        self.assertIn("[1/1] Linking", result.stderr)

    def test_user_and_build_keep_their_variables_apart(self) -> None:
        lines = self.succeed(CXXFLAGS="-mine").stdout.splitlines()
        given = dict(line.split("=", 1) for line in lines if "=" in line)
        for set_by_bash in ("PWD", "OLDPWD", "SHLVL", "_"):
            given.pop(set_by_bash, None)
        self.assertEqual(given, self.variables | {"CXXFLAGS": "-mine"})
        self.assertNotIn("-mine", self.calls("cmake")[0])

    def test_second_run_is_silent_and_sets_nothing_up(self) -> None:
        self.succeed()
        self.log.write_text("")
        self.assertEqual(self.succeed(GESSO_HOME=str(self.folder / "scratch")).stderr, "")
        self.assertEqual(self.calls(""), self.calls("ninja"))
        self.assertEqual(len(self.calls("ninja")), 1)

    def test_packages_come_from_conda_forge_alone(self) -> None:
        self.succeed()
        (cpu,), (vocabulary,) = self.creations("cpu"), self.creations("vocabulary")
        self.assertIn("--override-channels --channel conda-forge", cpu)
        self.assertRegex(cpu, r"libtorch=\S+=cpu_.* qt6-main=")
        self.assertNotIn("--no-deps", cpu)
        self.assertIn("--no-deps", vocabulary)

    def test_new_specs_remake_the_environment_and_the_build(self) -> None:
        self.succeed()
        specs = self.project / "packaging/environments/common.txt"
        specs.write_text(specs.read_text() + "\n# Only a comment.\n")
        self.assertEqual(self.succeed().stderr, "")
        specs.write_text(specs.read_text() + "sqlite=3")
        self.assertIn("Linking", self.succeed().stderr)
        self.assertIn(" sqlite=3 ", self.creations("cpu")[1])
        self.assertEqual(len(self.creations("vocabulary")), 1)

    def start_and_hold_halfway(self) -> tuple[subprocess.Popen[str], TextIO]:
        """The environment stays half made until the returned file is closed."""
        gate = self.folder / "gate"
        os.mkfifo(gate)
        process = self.start(GATE=str(gate))
        return process, self.enterContext(gate.open("w"))

    def test_interrupted_set_up_starts_again(self) -> None:
        process, _ = self.start_and_hold_halfway()
        os.killpg(process.pid, signal.SIGKILL)
        self.finish(process)
        self.assertTrue((self.toolchain / "envs/cpu/bin").is_dir())
        self.succeed()
        self.assertEqual(len(self.creations("cpu")), 2)

    def test_two_runs_at_once_set_up_once(self) -> None:
        first, gate = self.start_and_hold_halfway()
        second = self.start()
        assert second.stderr is not None
        self.assertIn("Waiting for another run", second.stderr.readline())
        gate.close()
        self.assertEqual([self.finish(run).returncode for run in (first, second)], [0, 0])
        self.assertEqual((len(self.creations("cpu")), len(self.calls("cmake"))), (1, 1))

    def test_each_failure_shows_its_cause_and_is_retried(self) -> None:
        self.assertRegex(self.refuse(OFFLINE="1"), "No network\n.*Cannot make the cpu environment")
        self.assertIn("CMake Error: no Qt", self.refuse(BROKEN_CONFIGURE="1"))
        self.succeed()
        self.assertEqual(len(self.calls("cmake")), 2)
        self.assertIn("error: expected ';'", self.refuse(BROKEN_BUILD="1"))

    def test_toolchain_folder_can_be_chosen(self) -> None:
        self.assertIn("has a space", self.refuse(GESSO_TOOLCHAIN_DIR="big disk"))
        self.keep_vocabulary(self.folder / "disk")
        self.succeed(GESSO_TOOLCHAIN_DIR="disk")
        self.assertIn(f"--prefix {self.folder}/disk/envs/cpu ", self.creations("cpu")[0])

    def test_jobs_are_limited_by_memory_unless_chosen(self) -> None:
        self.install("nproc", "echo 100000")
        self.succeed()
        self.succeed(CMAKE_BUILD_PARALLEL_LEVEL="7")
        fitted, chosen = (int(call.split()[2]) for call in self.calls("ninja"))
        gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        self.assertTrue(1 <= fitted <= gibibytes, fitted)
        self.assertEqual(chosen, 7)

    def test_tests_run_builds_everything_and_gives_ctests_verdict(self) -> None:
        script = self.project / "tests/run"
        result = self.finish(self.start("-R", "a b", script=script, EXIT_CODE="8"))
        self.assertEqual(result.returncode, 8)
        self.assertIn(f"<--test-dir><{self.project}/build/cpu>", result.stdout)
        self.assertTrue(result.stdout.endswith("<-R><a b>"), result.stdout)
        self.assertRegex(self.calls("ninja")[0], r"^ninja -j \d+$")


class MachineTest(SandboxTest):
    def assert_flavour(self, flavour: str, **variables: str) -> str:
        result = self.succeed(**variables)
        self.assertIn(f"/build/{flavour}/bin/gesso", result.stdout)
        return result.stderr

    def test_driver_selects_cuda_and_is_asked_once(self) -> None:
        self.install("nvidia-smi", 'echo nvidia-smi >>"$CALLS"; echo 550.54.14; echo 550.54.14')
        self.assert_flavour("cuda")
        self.assert_flavour("cuda")
        self.assertRegex(self.creations("cuda")[0], r"libtorch=\S+=cuda")
        self.assertEqual(len(self.calls("nvidia-smi")), 1)
        self.assert_flavour("cpu", GESSO_FLAVOUR="cpu")

    def test_cuda_can_be_built_without_a_driver(self) -> None:
        self.assert_flavour("cuda", GESSO_FLAVOUR="cuda")
        self.assertRegex(self.creations("cuda")[0], r" cuda=12\.\d+$")

    def test_unusable_driver_is_reported(self) -> None:
        self.install("nvidia-smi", "echo 470.256.02")
        self.assertIn("470.256.02 is too old", self.assert_flavour("cpu"))
        self.install("nvidia-smi", "echo NVIDIA-SMI has failed; exit 9")
        self.assertIn("no working GPU", self.assert_flavour("cpu"))

    def test_unknown_flavour_is_refused(self) -> None:
        self.assertIn("GESSO_FLAVOUR is 'gpu'", self.refuse(GESSO_FLAVOUR="gpu"))

    def test_unsupported_systems_are_named(self) -> None:
        for program, script, named in [
            ("getconf", "echo glibc 2.31", "has glibc 2.31"),
            ("getconf", "exit 1", "another C library"),
            ("uname", "echo Linux aarch64", "this is aarch64"),
            ("uname", "echo Darwin arm64", "this is Darwin"),
        ]:
            self.install(program, script)
            self.assertIn(named, self.refuse())
        self.assertEqual(self.calls(""), [])
