#!/usr/bin/env python3
"""Moves a store of 100,000 episodes through the backends, and prints what each move and each search takes.

ANNALS_POSTGRES_URL must name an empty database, and ANNALS_CHROMA_URL a Chroma server. It needs numpy.
"""

import argparse
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from corpus import Corpus, Json
from programs import REAL, ROOT, Bench, build
from run import WARM_UP, latency

# Each is reached from the one before.
MOVES = (("postgres", "embedded"), ("postgres", "pgvector"), ("embedded", "embedded"), ("embedded", "chroma"))


def overlap(replies: list[Json], exact: list[Json]) -> str:
    """The share of the embedded index's hits that were found."""
    ours, theirs = ([{hit["id"] for hit in reply["hits"]} for reply in side] for side in (replies, exact))
    return f"{np.mean([len(found & best) / len(best) for found, best in zip(ours, theirs, strict=True)]):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a LongMemEval file, plain or gzipped")
    parser.add_argument("--work", type=Path, default=ROOT / "target/speed", help="keeps the stores")
    parser.add_argument("--programs", type=Path, nargs=2, metavar=("ANNALS", "LIBRARY"), help="in place of a build")
    arguments = parser.parse_args()

    binary, library = arguments.programs or build()
    bench = Bench(binary, library, None, Corpus(arguments.data), arguments.work)
    store = bench.scratch(bench.store(REAL))
    bench = replace(bench, servers={name: os.environ[name] for name in ("ANNALS_POSTGRES_URL", "ANNALS_CHROMA_URL")})
    queries = bench.corpus.questions[:WARM_UP] + bench.corpus.questions

    def searches() -> list[list[Json]]:
        return [bench.search(store, ["u0"], queries, *flags) for flags in ([], ["--wing", "w0"], ["--mode", "vector"])]

    def report(backend: str, vectors: str, migration: str) -> None:
        whole, wing, nearest = searches()
        times = (latency([reply["took_ms"] for reply in replies]) for replies in (whole, wing))
        shares = f"{overlap(whole, exact[0])} / {overlap(nearest, exact[2])}"
        print("|", " | ".join([backend, vectors, migration, *times, shares]), "|", flush=True)

    print("| Log | Vectors | Migration | Search p50 / p95 | In one wing | Same hits, hybrid / vector |")
    print("|---" * 6 + "|")
    exact = searches()
    report("embedded", "embedded", "")
    for backend, vectors in MOVES:
        took = bench.annals(store, "migrate", "--backend", backend, "--vectors", vectors)
        report(backend, vectors, f"{took.wall:.0f} s")
        if (backend, vectors) == MOVES[1]:
            host = bench.work / "host"
            joining = bench.annals(host, "search", "--backend", backend, "--user", "u0", queries[0])
            shutil.rmtree(host)
    print(f"\nA new host's first search: {joining.wall:.1f} s")


if __name__ == "__main__":
    main()
