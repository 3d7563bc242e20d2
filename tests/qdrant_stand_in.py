"""Stands in for a Qdrant server: `qdrant_stand_in.py API_KEY PORT`.

Qdrant's own Python client does the work, in its local mode. If ANNALS_TEST_QDRANT_SPEC names Qdrant's OpenAPI
document, a request or reply that does not match it is refused.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from jsonschema import Draft4Validator
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

Json = dict[str, Any]

client = QdrantClient(":memory:")
OPERATIONS: dict[tuple[str, str], Callable[[str, Json], object]] = {
    ("get", "/exists"): lambda name, _: {"exists": client.collection_exists(name)},
    ("delete", ""): lambda name, _: client.delete_collection(name),
    ("put", ""): lambda name, body: client.create_collection(name, models.CreateCollection(**body).vectors),
    ("put", "/index"): lambda name, body: client.create_payload_index(name, **body),
    ("put", "/points"): lambda name, body: client.upsert(name, models.PointsList(**body).points),
    ("post", "/points"): lambda name, body: client.retrieve(name, **body),
    ("post", "/points/batch"): lambda name, body: client.batch_update_points(
        name, models.UpdateOperations(**body).operations
    ),
    ("post", "/points/delete"): lambda name, body: client.delete(name, models.FilterSelector(**body)),
    ("post", "/points/count"): lambda name, body: client.count(name, models.CountRequest(**body).filter),
    ("post", "/points/query"): lambda name, body: client.query_points(
        name, query_filter=models.Filter(**body.pop("filter")), **body
    ),
}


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


class Specification:
    def __init__(self, path: Path) -> None:
        self.document = strict(json.loads(path.read_text()))

    def check(self, method: str, action: str, query: str, request: Json | None, reply: Json) -> None:
        operation = self.document["paths"]["/collections/{collection_name}" + action][method]
        assert set(parse_qs(query)) <= {parameter["name"] for parameter in operation["parameters"]}
        assert (request is not None) == ("requestBody" in operation)
        for value, described in ((request, operation.get("requestBody")), (reply, operation["responses"]["200"])):
            if described:
                schema = described["content"]["application/json"]["schema"]
                Draft4Validator({"allOf": [schema], "components": self.document["components"]}).validate(value)


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        url, method = urlsplit(self.path), self.command.lower()
        name, slash, action = url.path.removeprefix("/collections/").partition("/")
        status, reply = 401, dict[str, Any](status={"error": f"invalid key {self.headers['api-key']}"})
        try:
            if self.headers["api-key"] == sys.argv[1]:
                result = OPERATIONS[method, slash + action](name, json.loads(body or "{}"))
                status, reply = 200, {"status": "ok", "result": to_jsonable_python(result, exclude_none=True)}
                if specification:
                    specification.check(method, slash + action, url.query, json.loads(body or "null"), reply)
        except Exception as error:  # noqa: BLE001  Any fault is the reply, so that the test shows it.
            status, reply = 400, {"status": {"error": repr(error)}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_PUT = do_POST = do_DELETE = answer


warnings.filterwarnings("ignore", "Payload indexes have no effect")
specification = Specification(Path(path)) if (path := os.environ.get("ANNALS_TEST_QDRANT_SPEC")) else None
HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
