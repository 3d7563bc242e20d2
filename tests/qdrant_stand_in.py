"""Stands in for a Qdrant server. Qdrant's own Python client does the work, in its local mode."""

import warnings
from collections.abc import Callable

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models
from stand_in import Json, Reply, Request, StandIn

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


class Qdrant(StandIn):
    def answer(self, request: Request) -> Reply:
        name, slash, action = request.path.removeprefix("/collections/").partition("/")
        result = OPERATIONS[request.method.lower(), slash + action](name, request.body or {})
        return Reply({"status": "ok", "result": to_jsonable_python(result, exclude_none=True)})


warnings.filterwarnings("ignore", "Payload indexes have no effect")
Qdrant().serve()
