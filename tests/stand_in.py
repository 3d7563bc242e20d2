"""What the stand-ins for vector databases share. Each is run as `NAME_stand_in.py API_KEY PORT`.

A request that breaks the server's rules is a fault: it is refused, and remembered. If ANNALS_TEST_NAME_SPEC names the
server's OpenAPI document, so is any request or reply that does not match it. `POST /stand-in` sets the attributes that
its body names, and answers with the faults and the stand-in's report.
"""

import json
import os
import re
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
import numpy as np
import yaml  # type: ignore[import-untyped, unused-ignore]
from jsonschema import Draft4Validator

Json = dict[str, Any]


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    content: bytes

    @property
    def body(self) -> Any:
        return json.loads(self.content or "null")


@dataclass
class Reply:
    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return b"" if self.body is None else json.dumps(self.body).encode()


def strict(schema: Any) -> Any:
    """OpenAPI's schemas as JSON Schema, in which an object has only the fields that it names."""
    if isinstance(schema, list):
        return [strict(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {key: strict(value) for key, value in schema.items()}
    if plain.get("type") == "object" and "properties" in plain:
        plain.setdefault("additionalProperties", False)
    if plain.pop("nullable", False):
        return {"anyOf": [plain, {"type": "null"}]} if plain else {"type": "null"}
    return plain


def shortened(value: Any) -> Any:
    """With each vector cut short, since a validator takes its time over every number."""
    if isinstance(value, dict):
        return {key: shortened(part) for key, part in value.items()}
    if isinstance(value, list):
        return value[:2] if all(type(part) is float for part in value) else [shortened(part) for part in value]
    return value


class Specification:
    """A document in OpenAPI 3 or in Swagger 2."""

    def __init__(self, path: Path) -> None:
        text = path.read_text()
        self.document = strict(json.loads(text) if path.suffix == ".json" else yaml.safe_load(text))

    def check(self, request: Request, reply: Reply) -> None:
        operation = self.operation(request)
        parameters = [self.resolved(parameter) for parameter in operation.get("parameters", [])]
        assert set(request.query) <= {it["name"] for it in parameters if it["in"] == "query"}, request.query
        for header in (it for it in parameters if it["in"] == "header" and it.get("required")):
            assert request.headers[header["name"].lower()] == header["schema"]["default"]
        body: Json = operation.get("requestBody") or next((it for it in parameters if it["in"] == "body"), {})
        responses = operation["responses"]
        self.validate(request.body, body)
        self.validate(reply.body, responses.get(str(reply.status)) or responses[f"{reply.status // 100}XX"])

    def operation(self, request: Request) -> Any:
        base, paths = self.document.get("basePath", ""), self.document["paths"]
        matching = (path for path in paths if re.fullmatch(base + re.sub(r"{\w+}", "[^/]+", path), request.path))
        return paths[min(matching, key=lambda path: path.count("{"))][request.method.lower()]

    def resolved(self, parameter: Json) -> Any:
        return self.document["parameters"][parameter["$ref"].split("/")[-1]] if "$ref" in parameter else parameter

    def validate(self, value: Any, described: Json) -> None:
        schema = described.get("content", {}).get("application/json", described).get("schema")
        assert (value is None) == (schema is None), "a body is missing, or is not wanted"
        if schema:
            parts = {name: self.document.get(name, {}) for name in ("components", "definitions")}
            Draft4Validator({"allOf": [schema], **parts}).validate(shortened(value))


class Wire(httpx.BaseTransport):
    """Takes the network's place under an official client."""

    def check(self, call: Callable[[], object], request: Request, reply: Reply) -> None:
        """The client must send just this request for `call`, and understand the reply."""
        self.reply, self.sent = reply, list[tuple[str, str, dict[str, str], Any]]()
        call()
        ours = (request.method, request.path, request.query, request.body)
        assert self.sent == [ours], f"the client sends {shortened([list(it) for it in self.sent])}"

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.read() or "null")
        self.sent.append((request.method, request.url.path, dict(request.url.params), body))
        return httpx.Response(self.reply.status, headers=self.reply.headers, content=self.reply.content)


def nearest(query: Sequence[float], vectors: dict[str, Any], limit: int) -> list[tuple[str, float]]:
    """The ids of the nearest vectors, with their cosines."""
    if not vectors:
        return []
    matrix = np.array(list(vectors.values()))
    cosines = matrix @ query / np.linalg.norm(matrix, axis=1) / np.linalg.norm(query)
    return sorted(zip(vectors, cosines.tolist(), strict=True), key=lambda pair: -pair[1])[:limit]


class StandIn(ABC):
    key_header = "api-key"
    key_prefix = ""

    def __init__(self) -> None:
        path = os.environ.get(f"ANNALS_TEST_{type(self).__name__.upper()}_SPEC")
        self.specification = Specification(Path(path)) if path else None
        self.faults: list[str] = []

    @abstractmethod
    def answer(self, request: Request) -> Reply:
        """Raises anything for a fault."""

    def is_specified(self, request: Request) -> bool:
        return True

    def control(self, options: Json) -> Json:
        """Sets options, and gives the report."""
        for name, value in options.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        return {"faults": self.faults}

    def respond(self, request: Request) -> Reply:
        if request.path == "/stand-in":
            return Reply(self.control(request.body))
        if (key := request.headers.get(self.key_header)) != self.key_prefix + sys.argv[1]:
            return Reply({"message": f"invalid key {key}"}, 401)
        try:
            reply = self.answer(request)
            if self.specification and self.is_specified(request):
                self.specification.check(request, reply)
        except Exception as error:  # noqa: BLE001  Any fault is the reply, so that the test shows it.
            line = traceback.extract_tb(error.__traceback__)[-1].line
            self.faults.append(f"{request.method} {request.path}: {error!r:.1000} at `{line}`")
            return Reply({"message": self.faults[-1]}, 400)
        return reply

    def serve(self) -> None:
        respond = self.respond

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
                content = self.rfile.read(int(headers.get("content-length", 0)))
                reply = respond(Request(self.command, url.path, dict(parse_qsl(url.query)), headers, content))
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)

            do_GET = do_PUT = do_POST = do_DELETE = answer

        HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
