"""tests/gpu/run and tests/gpu/gather, with stand-ins for the build and for gpu_tests."""

import gzip
import shutil

from sandbox import SOURCE, Result, SandboxTest

GPU_TESTS = """#!/usr/bin/env bash
echo "gpu_tests $*" >>"$CALLS"
[[ " ${HANGING-} " != *" ${*: -1} "* ]] || exec sleep 600
[[ ${*: -1} != "${CRASHING-none}" ]] || kill -SEGV $$
"""


class GpuRunTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        (self.project / "tests/gpu").mkdir()
        for name in ("tests/gpu/run", "tests/gpu/gather"):
            shutil.copy(SOURCE / name, self.project / name)
        for name in ("cut", "du", "gzip", "mktemp", "sleep", "timeout"):
            self.allow(name)
        self.install("cmake", 'echo "cmake $CMAKE_INCLUDE_PATH" >>"$CALLS"')
        self.install("ninja", "[[ -z ${SLOW_BUILD-} ]] || exec sleep 600")
        program = self.project / "build/gpu/bin/gpu_tests"
        program.parent.mkdir(parents=True)
        program.write_text(GPU_TESTS)
        program.chmod(0o755)

    def script(self, name: str, *arguments: str, **variables: str) -> Result:
        path = self.project / "tests/gpu" / name
        return self.finish(self.start(*arguments, script=path, **variables))

    def test_a_crash_fails_only_its_own_suite(self) -> None:
        result = self.script("run", "--device", "sim", CRASHING="fused")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Failed: fused\n", result.stdout)
        self.assertIn("Passed: tiny graphs templates ", result.stdout)
        self.assertEqual(self.calls("gpu_tests")[0], "gpu_tests --device sim tiny")

    def test_a_hang_fails_and_the_end_of_time_leaves_the_rest_out(self) -> None:
        result = self.script("run", HANGING="tiny fused graphs", GESSO_GPU_SECONDS="5")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Failed: tiny", result.stdout)
        self.assertRegex(result.stdout, "For the rest: tests/gpu/run .*templates .* ranks\n")
        self.assertNotIn("gpu_tests templates", self.calls("gpu_tests"))

    def test_a_slow_build_is_stopped(self) -> None:
        result = self.script("run", SLOW_BUILD="1", GESSO_GPU_SECONDS="1")
        self.assertEqual(result.returncode, 1)
        self.assertIn("nothing ran", result.stdout)

    def test_all_and_named_suites_go_to_one_process(self) -> None:
        self.assertEqual(self.script("run", "--device", "sim", "all").returncode, 0)
        self.assertEqual(self.script("run", "kills", "ranks").returncode, 0)
        self.assertEqual(
            self.calls("gpu_tests"), ["gpu_tests --device sim", "gpu_tests kills ranks"]
        )

    def test_what_is_gathered_is_found(self) -> None:
        for name, content in {
            "include/nlohmann/json.hpp": b"json",
            "include/xxhash.h": b"hash",
            "my projects/shared/templates/flux_schnell.json": b"graph",
            "my projects/shared/layouts/flux1-schnell-fp8.json.gz": gzip.compress(b"layout"),
        }.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        result = self.script("gather", CMAKE_INCLUDE_PATH=str(self.folder / "include"))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("lacks templates/image_sdxl_simple.json", result.stderr)
        kit = self.project / "build/gpu-kit"
        self.assertEqual((kit / "layouts/flux1-schnell-fp8.json").read_text(), "layout")
        self.assertEqual((kit / "include/nlohmann/json.hpp").read_text(), "json")
        self.assertEqual(self.script("run").returncode, 0)
        self.assertEqual(self.calls("cmake"), [f"cmake {kit}/include"])
