"""Getting micromamba where there is none, from a loopback server that plays GitHub."""

import hashlib
import shutil
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from sandbox import STAND_INS, SandboxTest

GENUINE = (STAND_INS / "micromamba").read_bytes()


class ReleaseServer(HTTPServer):
    asset: bytes | None = GENUINE
    downloads = 0


class ReleaseHandler(BaseHTTPRequestHandler):
    server: ReleaseServer

    def do_GET(self) -> None:
        # GitHub redirects every asset to its storage.
        if self.path != "/storage":
            self.send_response(HTTPStatus.FOUND)
            self.send_header("Location", "/storage")
            self.end_headers()
        elif self.server.asset is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.server.downloads += 1
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(self.server.asset)

    def log_message(self, *_: object, **__: object) -> None:
        pass


class MicromambaTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        (self.bin / "micromamba").unlink()
        pin = f"1.2.3-0 {hashlib.sha256(GENUINE).hexdigest()}\n"
        (self.project / "packaging/setup/micromamba.pin").write_text(pin)
        self.server = self.enterContext(ReleaseServer(("127.0.0.1", 0), ReleaseHandler))
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}/micromamba-linux-64"
        self.variables["GESSO_MICROMAMBA_URL"] = self.url

    def assert_nothing_kept_or_run(self) -> None:
        self.assertEqual(list(self.toolchain.glob("micromamba/micromamba*")), [])
        self.assertEqual(self.calls(""), [])

    def test_one_download_makes_every_environment(self) -> None:
        self.allow("curl")
        self.succeed()
        self.assertEqual((self.server.downloads, len(self.calls("micromamba-1.2.3-0"))), (1, 2))

    def test_wget_serves_without_curl(self) -> None:
        self.allow("wget")
        self.succeed()
        self.assertEqual(self.server.downloads, 1)

    def test_altered_download_is_never_run(self) -> None:
        self.allow("curl")
        self.server.asset = GENUINE + b"# altered\n"
        self.assertIn(hashlib.sha256(self.server.asset).hexdigest(), self.refuse())
        self.assert_nothing_kept_or_run()
        self.server.asset = GENUINE
        self.succeed()

    def test_vocabulary_comes_from_the_hub_once_and_unaltered(self) -> None:
        self.allow("curl")
        self.succeed()
        self.vocabulary.unlink()
        self.variables["HF_ENDPOINT"] = f"http://127.0.0.1:{self.server.server_port}"
        self.assertIn("spiece.model does not have the expected SHA-256", self.refuse())
        self.assertFalse(self.vocabulary.exists())
        pin = f"vocabularies/t5.model t5/file {hashlib.sha256(GENUINE).hexdigest()}\n"
        (self.project / "packaging/setup/hub_files.pin").write_text(pin)
        self.succeed()
        self.succeed()
        self.assertEqual((self.vocabulary.read_bytes(), self.server.downloads), (GENUINE, 3))

    def test_missing_release_is_named(self) -> None:
        self.allow("curl")
        self.server.asset = None
        self.assertIn(f"Cannot download {self.url}", self.refuse())
        self.assert_nothing_kept_or_run()

    def test_missing_downloader_is_named(self) -> None:
        self.assertIn("neither curl nor wget", self.refuse())

    def test_conda_or_mamba_installs_it_instead(self) -> None:
        self.allow("curl")
        for installer in ("conda", "mamba"):
            shutil.copy(STAND_INS / "micromamba", self.bin / installer)
            self.succeed()
            (call,) = self.calls(installer)
            self.assertIn("--channel conda-forge micromamba=1.2.3 ", call)
            shutil.rmtree(self.toolchain)
            self.keep_vocabulary(self.toolchain)
        self.assertEqual(self.server.downloads, 0)
