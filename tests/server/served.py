"""A real `gesso serve` on loopback, and just enough of a client to talk to it."""

import base64
import http.client
import json
import os
import socket
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120


def prompt(seed: int = 1, steps: int = 1, output: str = "SaveImage") -> dict[str, Any]:
    def node(kind: str, **inputs: Any) -> dict[str, Any]:
        return {"class_type": kind, "inputs": inputs}

    wires = {
        "model": ["1", 0],
        "positive": ["2", 0],
        "negative": ["2", 0],
        "latent_image": ["4", 0],
    }
    prefix = {"filename_prefix": f"api/{seed}"} if output == "SaveImage" else {}
    return {
        "1": node("CheckpointLoaderSimple", ckpt_name="gesso-self-test.safetensors"),
        "2": node("CLIPTextEncode", clip=["1", 1], text="a red circle"),
        "4": node("EmptyLatentImage", width=32, height=32, batch_size=1),
        "5": node("KSampler", **wires, seed=seed, steps=steps),
        "6": node("VAEDecode", samples=["5", 0], vae=["1", 2]),
        "7": node(output, images=["6", 0], **prefix),
    }


def png_rows(png: bytes) -> list[bytes]:
    """Of an 8-bit RGB file."""
    data, at = b"", 8
    while at < len(png):
        (length,) = struct.unpack_from(">I", png, at)
        data += png[at + 8 : at + 8 + length] if png[at + 4 : at + 8] == b"IDAT" else b""
        at += length + 12
    width, height = struct.unpack_from(">II", png, 16)
    raw, rows = zlib.decompress(data), [bytes(3 * width)]
    for start in range(0, height * (3 * width + 1), 3 * width + 1):
        row, above = bytearray(3), bytes(3) + rows[-1]
        for x, byte in enumerate(raw[start + 1 : start + 1 + 3 * width]):
            a, b, c = row[x], above[x + 3], above[x]
            paeth = min((abs(b - c), 0, a), (abs(a - c), 1, b), (abs(a + b - 2 * c), 2, c))[2]
            row.append((byte + (0, a, b, (a + b) // 2, paeth)[raw[start]]) % 256)
        rows.append(bytes(row[3:]))
    return rows[1:]


class Server:
    def __init__(self, *arguments: str, token: str = "") -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.process = subprocess.Popen(
            [
                os.environ["GESSO"],
                "serve",
                "--json",
                "--device",
                "cpu",
                "--threads",
                "1",
                *arguments,
            ]
            + ([] if "--port" in arguments else ["--port", "0"]),
            cwd=self.folder,
            env=os.environ | {"GESSO_HOME": str(self.folder / "home"), "GESSO_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.process.stdout
        self.report = json.loads(self.process.stdout.readline())
        self.port = int(self.report.get("url", ":0").rpartition(":")[2])

    def close(self) -> int:
        self.process.terminate()
        self.process.communicate()
        self.scratch.cleanup()
        return self.process.returncode

    def ask(self, path: str, body: Any = None, **headers: str) -> tuple[int, Any]:
        """A POST if it has a body. The answer is parsed if it is JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        sent = {"Content-Type": "application/x-www-form-urlencoded"}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, data, sent)
        answer = connection.getresponse()
        content = answer.read()
        connection.close()
        is_json = answer.getheader("Content-Type") == "application/json"
        return answer.status, json.loads(content) if is_json else content

    def upload(self, name: str, content: bytes, **fields: str) -> tuple[int, Any]:
        start = "--edge\r\nContent-Disposition: form-data; name="
        form = "".join(f'{start}"{key}"\r\n\r\n{value}\r\n' for key, value in fields.items())
        form += f'{start}"image"; filename="{name}"\r\n\r\n'
        body = form.encode() + content + b"\r\n--edge--\r\n"
        return self.ask("/upload/image", body, Content_Type="multipart/form-data; boundary=edge")


class Listener:
    """A WebSocket that only reads."""

    def __init__(self, server: Server, client: str, origin: str = "") -> None:
        self.socket = socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)
        lines = [
            f"GET /ws?clientId={client} HTTP/1.1",
            f"Host: localhost:{server.port}",
            f"Origin: {origin or f'http://localhost:{server.port}'}",
            "Upgrade: websocket",
            "Connection: Upgrade",
            "Sec-WebSocket-Version: 13",
            f"Sec-WebSocket-Key: {base64.b64encode(bytes(16)).decode()}",
        ]
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode())
        self.stream = self.socket.makefile("rb")
        self.status = int(self.stream.readline().split()[1])
        while self.stream.readline().strip():
            pass
        self.greeting = self.read() if self.status == 101 else None

    def close(self) -> None:
        self.stream.close()
        self.socket.close()

    def read(self) -> tuple[str, Any]:
        """A message's type and data, or "binary" and its bytes."""
        while True:
            code, length = self.stream.read(2)
            if length > 125:
                length = int.from_bytes(self.stream.read(2 if length == 126 else 8))
            data = self.stream.read(length)
            if code & 15 == 2:
                return "binary", data
            if code & 15 == 1:
                message = json.loads(data)
                return message["type"], message["data"]

    def until_the_end_of(self, prompt_id: str) -> list[tuple[str, Any]]:
        messages = [self.read()]
        while messages[-1] != ("executing", {"node": None, "prompt_id": prompt_id}):
            messages.append(self.read())
        return messages
