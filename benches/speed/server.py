"""A running `annals serve`, and a plain client of it."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Server:
    port: int
    pid: int

    def anonymous_megabytes(self) -> float:
        """Its memory, without mapped files."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split("RssAnon:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def serving(annals: list[str | Path]) -> Iterator[Server]:
    """It embeds what is added, and does not read it for facts."""
    command = [*annals, "serve", "--listen", "127.0.0.1:0", "--setting", "consolidation.background=false"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNALS_")}
    environment |= {"ANNALS_USER_RATE": "0", "ANNALS_USER_REQUESTS": "65535"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
        try:
            assert server.stdout
            yield Server(urlsplit(json.loads(server.stdout.readline())["url"]).port, server.pid)
        finally:
            server.terminate()


class Client:
    """It keeps one connection."""

    def __init__(self, server: Server, token: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", server.port)
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, operation: str, request: bytes | dict[str, Any], user: str | None = None) -> Any:
        """A service's token needs a `user`. A large request is best encoded beforehand."""
        body = request if isinstance(request, bytes) else json.dumps(request).encode()
        self.connection.request(
            "POST", f"/v1/{operation}", body, self.headers | ({"Annals-User": user} if user else {})
        )
        reply = self.connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"{operation} failed: {reply.read().decode()}")
        return json.load(reply)
