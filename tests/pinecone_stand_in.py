"""Stands in for one serverless Pinecone index, with the limits that Pinecone documents.

Each request must be what Pinecone's Python client sends, and each reply one that it reads. It is eventually consistent,
by a clock that ticks once a read: a write shows some reads later, later still on every third query, and last in the
counts. Pinecone does not say whether a deletion by metadata takes records that have yet to show, so one that is made
while there are any is a fault.
"""

import json
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np
from pinecone import Index
from stand_in import Json, Reply, Request, StandIn, Wire, nearest

UPSERT_BYTES, UPSERT_RECORDS, METADATA_BYTES, ID_LENGTH = 2_000_000, 1000, 40_000, 512
RESULT_BYTES, IN_VALUES = 4_000_000, 10_000
# The requests of each kind that a namespace takes in a second.
RATES = {"/vectors/upsert": 100, "/vectors/delete": 5, "/query": 100, "/describe_index_stats": 100}
# In ticks.
WRITE_LAG, REPLICA_LAG, COUNT_LAG = 2, 2, 3

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": lambda value, wanted: value == wanted,
    "$in": lambda value, wanted: value in wanted,
    "$gte": lambda value, bound: value is not None and value >= bound,
    "$lte": lambda value, bound: value is not None and value <= bound,
    "$exists": lambda value, wanted: (value is not None) == wanted,
}


def admits(condition: Json, metadata: Json) -> bool:
    [(key, test)] = condition.items()
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(admits(part, metadata) for part in test)
    [(operator, operand)] = test.items()
    assert operator != "$in" or 0 < len(operand) <= IN_VALUES
    return COMPARISONS[operator](metadata.get(key), operand)


@dataclass
class Namespace:
    # The records after each write, whose place in the list is its LSN, and the tick from which it shows.
    states: list[dict[str, Json]] = field(default_factory=lambda: [{}])
    due: list[int] = field(default_factory=list)

    def lsn_at(self, tick: int) -> int:
        return sum(due <= tick for due in self.due)

    def at(self, tick: int) -> dict[str, Json]:
        return self.states[self.lsn_at(tick)]


class Pinecone(StandIn):
    dimension = 512
    metric = "cosine"
    # Whether the clock stands still, so that no new write shows.
    stalled = False
    # Whether searches, unlike other queries, go to a replica that has taken no write since the last `control`.
    searches_stalled = False
    # How many more upserts are refused for their rate, as they are when other hosts have used it up.
    busy_for = 0

    def __init__(self) -> None:
        super().__init__()
        self.namespaces: dict[str, Namespace] = {}
        self.clock = self.clock_at_control = self.queries = 0
        self.last_path = ""
        self.arrivals: dict[tuple[str, str], deque[float]] = defaultdict(deque)
        self.wire, self.client = Wire(), Index(host="https://index.pinecone.invalid", api_key="unused")
        self.client._http._client = httpx.Client(base_url=self.client.host, transport=self.wire)

    def control(self, options: Json) -> Json:
        """`held` counts the points that the latest query could see, or a later one will. Options end any lag."""
        states = (state for it in self.namespaces.values() for state in it.states[it.lsn_at(self.clock) :])
        held = {key for state in states for key, record in state.items() if "episode" in record["metadata"]}
        if options:
            self.clock = self.clock_at_control = self.clock + WRITE_LAG + REPLICA_LAG + COUNT_LAG
        return super().control(options) | {"held": len(held), "reads": self.queries}

    def answer(self, request: Request) -> Reply:
        body, client = request.body, self.client
        name = body.get("namespace", "")
        self.count_against_rate(request.path, name)
        call: Callable[[], object]
        match request.path:
            case "/vectors/upsert" if self.busy_for:
                self.busy_for -= 1
                return Reply({"code": 8, "message": "You've reached the upsert QPS limit."}, 429)
            case "/vectors/upsert":
                assert len(request.content) <= UPSERT_BYTES
                reply, call = self.upsert(name, body["vectors"]), lambda: client.upsert(**body)
            case "/vectors/delete":
                reply, call = self.delete(name, body["filter"]), lambda: client.delete(**body)
            case "/query":
                arguments = {key: body[key] for key in ("namespace", "vector", "filter")}
                reply = self.query(name, body["vector"], body["filter"], body["topK"])
                call = lambda: client.query(**arguments, top_k=body["topK"], include_metadata=True)
            case _:
                reply, call = self.describe(), client.describe_index_stats
        self.wire.check(call, request, reply)
        return reply

    def count_against_rate(self, path: str, name: str) -> None:
        arrivals, now = self.arrivals[path, name], time.monotonic()
        while arrivals and arrivals[0] <= now - 1:
            arrivals.popleft()
        arrivals.append(now)
        assert len(arrivals) <= RATES[path]
        # A short run of deletions must keep to the rate too, since a long one would go on as it began.
        assert not (
            path == self.last_path == "/vectors/delete" and len(arrivals) > 1 and now - arrivals[-2] < 1 / RATES[path]
        )
        self.last_path = path

    def tick(self) -> int:
        self.clock += not self.stalled
        return self.clock

    def write(self, namespace: Namespace, state: dict[str, Json], body: Json) -> Reply:
        namespace.states.append(state)
        namespace.due.append(self.clock + WRITE_LAG)
        return Reply(body, headers={"x-pinecone-request-lsn": str(len(namespace.due))})

    def upsert(self, name: str, vectors: list[Json]) -> Reply:
        assert 0 < len(vectors) <= UPSERT_RECORDS
        records = {}
        for vector in vectors:
            values, metadata = vector["values"], vector["metadata"]
            assert len(values) == self.dimension and any(values) and len(vector["id"]) <= ID_LENGTH
            assert len(json.dumps(metadata)) <= METADATA_BYTES
            kept = {key: value if isinstance(value, str) else float(value) for key, value in metadata.items()}
            records[vector["id"]] = {"values": np.array(values), "metadata": kept}
        namespace = self.namespaces.setdefault(name, Namespace())
        return self.write(namespace, namespace.states[-1] | records, {"upsertedCount": len(vectors)})

    def delete(self, name: str, condition: Json) -> Reply:
        namespace = self.namespaces[name]
        shown, latest = namespace.at(self.clock), namespace.states[-1]
        assert all(shown.get(key) is it for key, it in latest.items() if "episode" in it["metadata"])
        return self.write(
            namespace, {key: it for key, it in latest.items() if not admits(condition, it["metadata"])}, {}
        )

    def query(self, name: str, vector: list[float], condition: Json, limit: int) -> Reply:
        assert len(vector) == self.dimension
        self.queries += 1
        tick = self.tick() - (REPLICA_LAG if self.queries % 3 == 0 else 0)
        if self.searches_stalled and "user" in json.dumps(condition):
            tick = self.clock_at_control
        namespace = self.namespaces.get(name, Namespace())
        records, lsn = namespace.at(tick), namespace.lsn_at(tick)
        admitted = {key: it["values"] for key, it in records.items() if admits(condition, it["metadata"])}
        matches = [
            {"id": key, "score": score, "values": [], "metadata": records[key]["metadata"]}
            for key, score in nearest(vector, admitted, limit)
        ]
        headers = {"x-pinecone-max-indexed-lsn": str(lsn)} if lsn else {}
        reply = Reply({"results": [], "matches": matches, "namespace": name, "usage": {"readUnits": 1}}, 200, headers)
        assert len(reply.content) <= RESULT_BYTES
        return reply

    def describe(self) -> Reply:
        tick = self.tick() - COUNT_LAG
        counts = {name: len(namespace.at(tick)) for name, namespace in self.namespaces.items()}
        shape = {"dimension": self.dimension, "metric": self.metric, "vectorType": "dense", "indexFullness": 0.0}
        namespaces = {name: {"vectorCount": count} for name, count in counts.items() if count}
        return Reply(shape | {"namespaces": namespaces, "totalVectorCount": sum(counts.values())})


Pinecone().serve()
