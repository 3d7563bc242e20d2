"""A client for `annals serve`, with the standard library alone. It reads ANNALS_URL and ANNALS_TOKEN."""

import json
import os
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

RETRIES = 5


class AnnalsError(Exception):
    """The server refused a request, or failed."""


@dataclass(frozen=True)
class Annals:
    """The memories of the user whose token this is or, with a service token, of `user`."""

    url: str = field(default_factory=lambda: os.environ.get("ANNALS_URL", "http://127.0.0.1:7411"))
    token: str = field(default_factory=lambda: os.environ.get("ANNALS_TOKEN", ""), repr=False)
    user: str | None = None

    def call(self, operation: str, **request: object) -> Any:
        """Does one of the operations that /openapi.json lists. A server that was too busy to begin is asked again."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if self.user is not None:
            headers["Annals-User"] = self.user.encode().decode("latin-1")  # which urllib sends as those UTF-8 bytes
        post = Request(f"{self.url.rstrip('/')}/v1/{operation}", json.dumps(request).encode(), headers)
        for retries_left in reversed(range(RETRIES)):
            try:
                with urlopen(post, timeout=300) as reply:
                    return json.load(reply)
            except HTTPError as refusal:
                failure = json.load(refusal)
                if failure["code"] not in ("overloaded", "rate_limited") or not retries_left:
                    raise AnnalsError("; ".join(filter(None, [failure["error"], failure["hint"]]))) from None
                time.sleep(int(refusal.headers["Retry-After"]))
