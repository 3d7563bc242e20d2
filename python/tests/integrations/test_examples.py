"""The programs of examples/python, on a store in process and on a server."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest


class Ollama(BaseHTTPRequestHandler):
    """Says the cat's name if the prompt has it."""

    def do_POST(self) -> None:
        prompt = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"message": {"content": "Miso." if b"Miso" in prompt else "No idea."}}).encode())


@pytest.fixture
def ollama() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), Ollama) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["folder", "server"])
def environment(request: pytest.FixtureRequest, tmp_path: Path, serve: Any) -> Iterator[dict[str, str]]:
    local = {"ANNALS_STORE": str(tmp_path / "local"), "no_proxy": "127.0.0.1"}
    if request.param == "folder":
        (tmp_path / "local").mkdir()
        (tmp_path / "local/annals.toml").write_text("consolidation.background = false")
        yield local
    else:
        with serve(tmp_path / "served") as server:
            yield {**local, "ANNALS_URL": server.url, "ANNALS_TOKEN": server.token("--user", "ana")}
        assert not (tmp_path / "local").exists()


def test_the_agent_remembers_and_the_retriever_finds_it(root: Path, ollama: str, environment: dict[str, str]) -> None:
    def example(name: str, *arguments: str, said: str = "") -> str:
        command = [sys.executable, str(root / "examples/python" / name), *arguments]
        return subprocess.check_output(command, input=said, text=True, env=os.environ | environment)

    for said in ["My cat is called Miso.\n", "What is my cat called?\n"]:
        assert example("agent.py", "--ollama", ollama, "--model", "any", said=said) == "Miso.\n"
    assert "user: My cat is called Miso.\n" in example("retriever.py", "my pet's name")
