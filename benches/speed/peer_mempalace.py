"""MemPalace's side of the benchmark. Its own Python runs it, with `TASK PALACE`, and JSON in and out."""

import contextlib
import json
import os
import sys
import time
from typing import Any

import numpy as np

os.environ.update(ANONYMIZED_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1")

from mempalace.palace import get_collection
from mempalace.searcher import search_memories

BATCH = 5000


def fill(palace: str, episodes: list[dict[str, str]], vectors: str | None = None) -> float:
    """Files a drawer for each episode, and gives the CPU-seconds. Its model is loaded before the clock starts."""
    drawers, ready = get_collection(palace), np.load(vectors) if vectors else None
    if ready is None:
        drawers.upsert(ids=["warm"], documents=["Warm up."])
    start = time.process_time()
    for first in range(0, len(episodes), BATCH):
        batch = episodes[first : first + BATCH]
        drawers.upsert(
            ids=[it["key"] for it in batch],
            documents=[it["text"] for it in batch],
            metadatas=[
                {"wing": it["wing"], "room": "r", "source_file": it["session"], "filed_at": it["time"]} for it in batch
            ],
            embeddings=None if ready is None else ready[first : first + len(batch)].tolist(),
        )
    return time.process_time() - start


def search(palace: str, queries: list[str], wing: str | None) -> list[float]:
    """The milliseconds that each query takes."""
    times = []
    for query in queries:
        start = time.perf_counter()
        reply = search_memories(query, palace, wing=wing, n_results=10)
        times.append((time.perf_counter() - start) * 1e3)
        if not reply.get("results"):
            sys.exit(f"MemPalace found nothing: {reply}")
    return times


if __name__ == "__main__":
    tasks: dict[str, Any] = {"fill": fill, "search": search}
    with contextlib.redirect_stdout(sys.stderr):
        figures = tasks[sys.argv[1]](sys.argv[2], **json.load(sys.stdin))
    print(json.dumps(figures))
