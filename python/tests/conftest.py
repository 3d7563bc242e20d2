"""The tests are of the installed package, and of the `annals` command that came with it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import annals
import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "annals"]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.startswith("ANNALS_") and not name.startswith("ANNALS_TEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("ANNALS_TIME_ZONE", "UTC")


class Server:
    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url

    def token(self, *flags: str) -> str:
        command = [*COMMAND, "--store", str(self.folder), "--json", "token", "create", *flags]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["token"]


@contextmanager
def serving(folder: Path, *flags: str) -> Iterator[Server]:
    command = [*COMMAND, "--store", str(folder), "--json", "--setting", "consolidation.background=false", "serve"]
    with subprocess.Popen([*command, "--listen", "127.0.0.1:0", *flags], stdout=subprocess.PIPE) as process:
        try:
            yield Server(folder, json.loads(process.stdout.readline())["url"])
        finally:
            process.terminate()


@pytest.fixture
def serve():
    return serving


@pytest.fixture(params=["folder", "server"])
def memory(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[annals.Memory]:
    """Each test that takes this runs both in process and against a server."""
    if request.param == "folder":
        with annals.Memory(tmp_path / "store") as memory:
            yield memory
    else:
        with (
            serving(tmp_path / "store") as server,
            annals.Memory(server.url, token=server.token("--service")) as memory,
        ):
            yield memory


@pytest.fixture
def root() -> Path:
    return ROOT
