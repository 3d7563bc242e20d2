"""A store that `annals serve` has."""

import ipaddress
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import httpx

from annals import _json, errors
from annals._local import check_wanted

_ATTEMPTS = 5
_LONGEST_PAUSE_SECONDS = 30
# The server's own waits are 30 s. These operations take as long as their work does.
_TIMEOUT = httpx.Timeout(120, connect=10)
_JOBS = {"consolidate", "export", "forget", "learn", "relabel"}

_NOT_BEGUN = {"overloaded", "rate_limited"}
_ERRORS: dict[str, type[errors.AnnalsError]] = {
    "invalid": errors.InvalidError,
    "too_large": errors.InvalidError,
    "unauthorized": errors.UnauthorizedError,
    "forbidden": errors.ForbiddenError,
    "quota_exceeded": errors.QuotaExceededError,
    "not_found": errors.NotFoundError,
    "internal": errors.StorageError,
    **dict.fromkeys([*_NOT_BEGUN, "timeout", "unavailable"], errors.UnavailableError),
}


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            self._url = httpx.URL(url.rstrip("/") + "/v1/")
        except httpx.InvalidURL:
            raise errors.InvalidError("the server's address is not a URL, such as http://127.0.0.1:7411") from None
        self.address = f"{self._url.scheme}://{self._url.netloc.decode()}"
        self._token = (token or os.environ.get("ANNALS_TOKEN", "")).strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise errors.InvalidError(
                "a server needs a token", "pass `token`, or set ANNALS_TOKEN; `annals token create` makes one"
            )
        # A pool that threads share may close a connection under one of them, so each call has a client to itself.
        # They are kept by process, since a child of `fork` must not speak on its parent's connections.
        self._idle: dict[int, list[httpx.Client]] = {}
        self._tls = httpx.create_ssl_context()
        self._is_closed = False

    def default_user(self) -> None:
        """The token tells."""

    def call(self, operation: str, user: str | None, request: Mapping[str, object]) -> bytes:
        with self._post(operation, user, request) as reply:
            return reply.read()

    def export(self, user: str | None, file: Path, embeddings: bool, whole: bool) -> int:
        request = {"embeddings": embeddings, "all": whole}
        with self._post("export", user, request) as reply, file.open("wb") as output:
            lines = 0
            for chunk in reply.iter_bytes():
                check_wanted()
                output.write(chunk)
                lines += chunk.count(b"\n")
            return lines

    def close(self) -> None:
        self._is_closed = True
        for client in self._idle.pop(os.getpid(), []):
            client.close()

    @contextmanager
    def _client(self) -> Iterator[httpx.Client]:
        if self._is_closed:
            raise errors.InvalidError("this memory is closed")
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            client = idle.pop()
        except IndexError:
            headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
            may_use_proxy = not _is_loopback(self._url.host)
            client = httpx.Client(base_url=self._url, headers=headers, verify=self._tls, trust_env=may_use_proxy)
        try:
            yield client
        finally:
            if self._is_closed:
                client.close()
            else:
                idle.append(client)

    @contextmanager
    def _post(self, operation: str, user: str | None, request: Mapping[str, object]) -> Iterator[httpx.Response]:
        """Only a request that the server did not begin is sent again, so nothing is done twice."""
        # HTTP drops the spaces around a header. The server refuses a body that then names someone else.
        body, headers = _json.encode({**request, "user": user}), {b"Annals-User": user.strip().encode()} if user else {}
        timeout = httpx.Timeout(120, connect=10, read=None) if operation in _JOBS else _TIMEOUT
        try:
            for attempts_left in reversed(range(_ATTEMPTS)):
                with (
                    self._client() as client,
                    client.stream("POST", operation, content=body, headers=headers, timeout=timeout) as reply,
                ):
                    if reply.is_success and "json" in reply.headers.get("Content-Type", ""):
                        yield reply
                        return
                    code, error = self._refusal(reply)
                pause = reply.headers.get("Retry-After", "")
                if (
                    not (code in _NOT_BEGUN and attempts_left and pause.isdecimal())
                    or int(pause) > _LONGEST_PAUSE_SECONDS
                ):
                    raise error
                time.sleep(int(pause))
                check_wanted()
        except httpx.RequestError as cause:
            raise errors.UnavailableError(
                f"no answer from {self.address}: {cause}", "is `annals serve` running?"
            ) from cause

    def _refusal(self, reply: httpx.Response) -> tuple[str | None, errors.AnnalsError]:
        reply.read()
        try:
            failure = reply.json()
            return failure["code"], _ERRORS.get(failure["code"], errors.AnnalsError)(failure["error"], failure["hint"])
        except (ValueError, LookupError, TypeError):
            kind = errors.UnavailableError if reply.is_server_error else errors.AnnalsError
            return None, kind(
                f"{self.address} answered {reply.status_code} {reply.reason_phrase}, and not as Annals does"
            )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
