"""Stands in for a Weaviate server that indexes asynchronously, and makes a collection for a batch that has none.

Each write, search and count must be what Weaviate's Python client sends, and each reply one that it reads. The gRPC
messages, which the OpenAPI document does not cover, are read and written by the client's Protobuf definitions. A
vector can be searched some reads after it was written.
"""

import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import httpx
import numpy as np
from google.protobuf.json_format import MessageToDict, Parse, ParseDict  # type: ignore[import-untyped, unused-ignore]
from stand_in import Json, Reply, Request, StandIn, Wire, nearest
from weaviate import WeaviateClient
from weaviate.classes.config import Configure, ConsistencyLevel, DataType, Property, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter, MetadataQuery
from weaviate.connect import ConnectionParams
from weaviate.connect.base import MAX_GRPC_MESSAGE_LENGTH
from weaviate.proto.v1 import aggregate_pb2, base_pb2, batch_delete_pb2, batch_pb2, search_get_pb2
from weaviate.util import _ServerVersion

RPC = "/v1/grpc-web/weaviate.v1.Weaviate/"
MESSAGES: dict[str, tuple[Any, Any]] = {
    "Aggregate": (aggregate_pb2.AggregateRequest, aggregate_pb2.AggregateReply),
    "BatchDelete": (batch_delete_pb2.BatchDeleteRequest, batch_delete_pb2.BatchDeleteReply),
    "BatchObjects": (batch_pb2.BatchObjectsRequest, batch_pb2.BatchObjectsReply),
    "Search": (search_get_pb2.SearchRequest, search_get_pb2.SearchReply),
}
# The default of QUERY_MAXIMUM_RESULTS.
RESULTS = 10_000
INDEXING_LAG = 2

Call = Callable[[], object]


class Stub:
    """Takes the place of the client's gRPC channel."""

    def check(self, call: Call, name: str, message: Any, reply: Any) -> None:
        self.reply, self.sent = reply, list[tuple[str, Any]]()
        call()
        assert self.sent == [(name, message)], f"the client sends {self.sent}"

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def send(request: Any, **_: object) -> Any:
            self.sent.append((name, request))
            return self.reply

        return send


@dataclass
class Collection:
    properties: dict[str, Json] = field(default_factory=dict)
    objects: dict[str, Json] = field(default_factory=dict)
    # Each object's vector, and the tick from which it can be searched.
    vectors: dict[str, tuple[Any, int]] = field(default_factory=dict)

    def filter(self, condition: Any) -> tuple[Any, Callable[[Json], bool]]:
        """A filter as the client's users write it, and as a test."""
        operator = base_pb2.Filters.Operator.Name(condition.operator).removeprefix("OPERATOR_")
        if operator == "AND":
            parts, tests = zip(*map(self.filter, condition.filters), strict=True)
            return Filter.all_of(list(parts)), lambda it: all(test(it) for test in tests)
        name, text, bound = condition.target.property, condition.value_text, condition.value_int
        defined, on = self.properties[name], Filter.by_property(name)
        assert defined.get("indexFilterable", True)
        # Any other tokenization would compare words, and so find more than is asked for.
        match operator, defined.get("tokenization"):
            case "EQUAL", "field":
                return on.equal(text), lambda it: it.get(name) == text
            case "CONTAINS_ANY", "field":
                texts = list(condition.value_text_array.values)
                return on.contains_any(texts), lambda it: it.get(name) in texts
            case "GREATER_THAN_EQUAL", None:
                return on.greater_or_equal(bound), lambda it: name in it and it[name] >= bound
            case "LESS_THAN_EQUAL", None:
                return on.less_or_equal(bound), lambda it: name in it and it[name] <= bound
        raise NotImplementedError(operator)

    def check(self, properties: Json) -> None:
        for name, value in properties.items():
            kind = "text" if isinstance(value, str) else "int"
            assert self.properties.setdefault(name, {"dataType": [kind]})["dataType"] == [kind]


class Weaviate(StandIn):
    key_header, key_prefix = "authorization", "Bearer "
    # Whether the queue of vectors stands still.
    stalled = False
    # QUERY_MAXIMUM_RESULTS, for deletions.
    deletion_limit = RESULTS
    # Whether every object of a batch or a deletion fails, as on a shard that is read-only.
    read_only = False
    # Whether the collections are lost just before the next batch.
    loses_collections = False
    has_grpc_web = True

    def __init__(self) -> None:
        super().__init__()
        self.collections: dict[str, Collection] = {}
        self.clock = 0
        self.wire, self.stub = Wire(), Stub()
        self.client = WeaviateClient(ConnectionParams.from_url("http://weaviate.invalid:8080", 50051))
        connection: Any = self.client._connection
        connection._client, connection._grpc_stub = httpx.Client(transport=self.wire), self.stub
        connection._connected, connection._weaviate_version = True, _ServerVersion.from_string("1.38.3")

    def control(self, options: Json) -> Json:
        """`held` counts the points. Options end any lag."""
        self.clock += INDEXING_LAG if options else 0
        return super().control(options) | {"held": sum(len(it.vectors) for it in self.collections.values())}

    def is_specified(self, request: Request) -> bool:
        return not request.path.startswith(RPC)

    def answer(self, request: Request) -> Reply:
        if request.method == "GET":
            self.clock += not self.stalled
            return self.read(request.path.split("/")[2:])
        if self.is_specified(request):
            reply, call = self.write(request.method, request.path.split("/")[2:], request.body)
            if reply.status == 200:
                self.wire.check(call, request, reply)
            return reply
        if not self.has_grpc_web:
            return Reply({"code": 404, "message": f"path {request.path} was not found"}, 404)
        assert request.headers["connect-protocol-version"] == "1"
        assert request.headers["content-type"] == "application/json" and len(request.content) <= MAX_GRPC_MESSAGE_LENGTH
        name = request.path.removeprefix(RPC)
        message = Parse(request.content, MESSAGES[name][0]())
        handle = {"Aggregate": self.count, "BatchDelete": self.delete, "BatchObjects": self.put, "Search": self.search}
        fields, call = handle[name](message)
        answer = ParseDict(fields, MESSAGES[name][1]())
        if not fields.get("errors"):
            self.stub.check(call, name, message, answer)
        return Reply(MessageToDict(answer))

    def on_all_replicas(self, name: str) -> Any:
        return self.client.collections.use(name).with_consistency_level(ConsistencyLevel.ALL)

    def read(self, path: list[str]) -> Reply:
        match path:
            case ["objects", name, key]:
                found = self.collections.get(name, Collection()).objects.get(key)
                return Reply(None, 404) if found is None else Reply({"class": name, "id": key, "properties": found})
            case ["schema", name, "shards"]:
                queued = sum(due > self.clock for _, due in self.collections[name].vectors.values())
                replicas = {"first": "READY", "second": "INDEXING" if queued else "READY"}
                return Reply([{"name": "shard", "status": "READY", "vectorQueueSize": 0, "per_node_status": replicas}])
        raise NotImplementedError(path)

    def write(self, method: str, path: list[str], body: Any) -> tuple[Reply, Call]:
        match method, path:
            case "DELETE", ["schema", name]:
                self.collections.pop(name, None)
                return Reply(), lambda: self.client.collections.delete(name)
            case "POST", ["schema"]:
                name = body["class"]
                assert re.fullmatch(r"[A-Z]\w*", name) and name not in self.collections
                self.collections[name] = Collection({it["name"]: it for it in body["properties"]})
                return Reply(body), lambda: self.create(body)
        name, key, properties = body["class"], body["id"], body["properties"]
        collection, data = self.collections[name], self.on_all_replicas(name).data
        if method == "PUT" and key not in collection.objects:
            return Reply(None, 404), lambda: None
        assert method == "PUT" or key not in collection.objects
        collection.check(properties)
        collection.objects[key] = properties
        return Reply(body), lambda: (data.replace if method == "PUT" else data.insert)(properties=properties, uuid=key)

    def create(self, body: Json) -> None:
        def described(it: Json) -> Any:
            return Property(
                name=it["name"],
                data_type=DataType(it["dataType"][0]),
                tokenization=it.get("tokenization") and Tokenization(it["tokenization"]),
                index_filterable=it.get("indexFilterable"),
                index_searchable=it.get("indexSearchable"),
                index_range_filters=it.get("indexRangeFilters"),
            )

        properties, vectors = [described(it) for it in body["properties"]], Configure.Vectors.self_provided()
        self.client.collections.create(body["class"], properties=properties, vector_config=vectors)
        # The client also sends two settings of its own, which the API does not have.
        for sent in self.wire.sent[0][3]["properties"]:
            del sent["skip_vectorization"], sent["vectorize_property_name"]

    def put(self, message: Any) -> tuple[Json, Call]:
        [name] = {it.collection for it in message.objects}
        if self.read_only:
            return {"errors": [{"index": 0, "error": "store is read-only"}]}, lambda: None
        if self.loses_collections:
            self.collections, self.loses_collections = {}, False
        collection, objects = self.collections.setdefault(name, Collection()), []
        for it in message.objects:
            [packed], properties = it.vectors, dict(it.properties.non_ref_properties)
            vector = np.frombuffer(packed.vector_bytes, "<f4")
            assert len(vector) == len(next(iter(collection.vectors.values()), [vector])[0])
            collection.check(properties)
            collection.objects[it.uuid], collection.vectors[it.uuid] = properties, (vector, self.clock + INDEXING_LAG)
            objects.append(DataObject(properties, uuid=it.uuid, vector={"default": vector.tolist()}))
        return {}, lambda: self.on_all_replicas(name).data.insert_many(objects)

    def delete(self, message: Any) -> tuple[Json, Call]:
        collection = self.collections[message.collection]
        where, admits = collection.filter(message.filters)
        matches = [key for key, it in collection.objects.items() if admits(it)][: self.deletion_limit]
        for key in [] if self.read_only else matches:
            del collection.objects[key], collection.vectors[key]
        counts = {"matches": len(matches), "failed" if self.read_only else "successful": len(matches)}
        return counts, lambda: self.on_all_replicas(message.collection).data.delete_many(where)

    def search(self, message: Any) -> tuple[Json, Call]:
        assert 0 < message.limit <= RESULTS
        collection, wanted = self.collections[message.collection], list(message.properties.non_ref_properties)
        where, admits = collection.filter(message.filters)
        query = np.frombuffer(message.near_vector.vectors[0].vector_bytes, "<f4").tolist()
        indexed = {key: vector for key, (vector, due) in collection.vectors.items() if due <= self.clock}
        admitted = {key: vector for key, vector in indexed.items() if admits(collection.objects[key])}

        def result(key: str, cosine: float) -> Json:
            fields = {name: {"intValue": int(collection.objects[key][name])} for name in wanted}
            metadata = {"id": key, "distance": 1 - cosine, "distancePresent": True}
            metadata["idAsBytes"] = b64encode(UUID(key).bytes).decode()
            return {"properties": {"nonRefProps": {"fields": fields}}, "metadata": metadata}

        options = {"return_properties": wanted, "return_metadata": MetadataQuery(distance=True)}
        queries: Any = self.client.collections.use(message.collection).query
        results = [result(*found) for found in nearest(query, admitted, message.limit)]
        return {"results": results}, lambda: queries.near_vector(query, limit=message.limit, filters=where, **options)

    def count(self, message: Any) -> tuple[Json, Call]:
        counted = {"singleResult": {"objectsCount": len(self.collections[message.collection].objects)}}
        return counted, lambda: self.client.collections.use(message.collection).aggregate.over_all(total_count=True)


Weaviate().serve()
