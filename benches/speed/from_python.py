#!/usr/bin/env python3
"""Compares a search from Python with one from Rust. Run it with a Python that has numpy and an optimised wheel of Annals."""

import argparse
import asyncio
import itertools
import sysconfig
import time
from pathlib import Path

import annals
import numpy as np
from corpus import NOW, Corpus, Shape
from programs import REAL, ROOT, Bench, build, run

ROUNDS, SEARCHES, WARM_UP = 7, 320, 20


def blocking(store: Path, queries: list[str]) -> list[float]:
    with annals.Memory(store) as memory:
        user, ends = memory.user("u0"), [time.perf_counter()]
        for query in queries:
            user.search(query, now=NOW)
            ends.append(time.perf_counter())
    return list(np.diff(ends) * 1e3)


async def awaited(store: Path, queries: list[str]) -> list[float]:
    async with annals.AsyncMemory(store) as memory:
        user, ends = memory.user("u0"), [time.perf_counter()]
        for query in queries:
            await user.search(query, now=NOW)
            ends.append(time.perf_counter())
    return list(np.diff(ends) * 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a LongMemEval file, plain or gzipped")
    parser.add_argument("--programs", type=Path, nargs=2, metavar=("ANNALS", "LIBRARY"), help="in place of a build")
    parser.add_argument("--work", type=Path, default=ROOT / "target/speed", help="keeps the stores")
    arguments = parser.parse_args()
    binary, library = arguments.programs or build()
    bench = Bench(binary, library, None, Corpus(arguments.data), arguments.work)
    queries = list(itertools.islice(itertools.cycle(bench.corpus.questions), SEARCHES))

    print("| Median, ms | Rust | Python | Python, awaited |\n|---|---|---|---|")
    for shape in (Shape(1000), Shape(10_000), REAL):
        store = bench.store(shape)
        rounds = [
            [
                bench.scenario("search", store, ["u0"], SEARCHES),
                blocking(store, queries),
                asyncio.run(awaited(store, queries)),
            ]
            for _ in range(ROUNDS)
        ]
        rust, *others = np.median(np.array(rounds)[:, :, WARM_UP:], axis=(0, 2))
        print(f"| Search: {shape} | {rust:.2f} |", *(f"{it:.2f} ({it / rust - 1:+.1%}) |" for it in others), flush=True)

    commands = [binary, Path(sysconfig.get_path("scripts"), "annals")]
    starts = np.median([[run(it, "--version").wall * 1e3 for it in commands] for _ in range(30)], axis=0)
    print(f"| Starting the command | {starts[0]:.0f} | {starts[1]:.0f} | |")


if __name__ == "__main__":
    main()
