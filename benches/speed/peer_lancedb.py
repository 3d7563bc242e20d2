"""LanceDB's side of the benchmark. Its own Python runs it, with `TASK FOLDER`, and JSON in and out.

Queries are embedded by the same model as in Annals, through the onnxruntime wrapper that MemPalace installs.
"""

import json
import os
import sys
import time
from typing import Any

import numpy as np

os.environ.update(ANONYMIZED_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1")

import lancedb
import pyarrow as pa
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
from lancedb.index import FTS, IvfHnswSq


def fill(folder: str, episodes: list[dict[str, str]], vectors: str) -> None:
    ready = np.load(vectors)[: len(episodes)]
    column = pa.FixedSizeListArray.from_arrays(ready.ravel(), ready.shape[1])
    table = lancedb.connect(folder).create_table(
        "episodes", pa.Table.from_pylist(episodes).append_column("vector", column)
    )
    table.create_index("text", config=FTS())
    table.create_index("vector", config=IvfHnswSq(distance_type="cosine"))


def search(folder: str, queries: list[str]) -> list[float]:
    """The milliseconds that each hybrid search takes."""
    table, embed, times = lancedb.connect(folder).open_table("episodes"), ONNXMiniLM_L6_V2(), []
    embed(["Its model is loaded."])
    # The wrapper pads every text to 256 tokens, which would be held against LanceDB.
    embed.tokenizer.no_padding()
    for query in queries:
        start = time.perf_counter()
        hybrid = table.search(query_type="hybrid").vector(embed([query])[0]).text(query).distance_type("cosine")
        hits = hybrid.select(["key", "text"]).limit(10).to_arrow()
        times.append((time.perf_counter() - start) * 1e3)
        if not len(hits):
            sys.exit(f"LanceDB found nothing for {query}")
    return times


if __name__ == "__main__":
    tasks: dict[str, Any] = {"fill": fill, "search": search}
    print(json.dumps(tasks[sys.argv[1]](sys.argv[2], **json.load(sys.stdin))))
