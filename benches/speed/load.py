#!/usr/bin/env python3
"""Measures `annals serve` under load, and prints a table. It needs numpy.

Each client has one connection, and sends its next request as soon as the last is answered.
"""

import argparse
import asyncio
import itertools
import json
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from corpus import NOW, Corpus, Json, Shape
from programs import ROOT, run
from server import serving

WARM_UP_SECONDS = 2
# The operation and the request that have some number.
Workload = Callable[[int], tuple[str, Json]]


def workloads(corpus: Corpus) -> dict[str, Workload]:
    """Those that write come last, so that the others meet the store as it was made."""

    def asking(operation: str, **fields: str) -> Workload:
        return lambda n: (operation, {"query": corpus.questions[n % len(corpus.questions)], "now": now, **fields})

    def add(number: int) -> tuple[str, Json]:
        return "add", {"text": corpus.lines[-1 - number % len(corpus.lines)], "session": f"load{number % 100}"}

    now, search = NOW.isoformat(), asking("search")
    return {
        "Search": search,
        "Search by keyword": asking("search", mode="keyword"),
        "Context": asking("context"),
        "Nine searches to one add": lambda n: search(n) if n % 10 else add(n),
        "Add": add,
    }


async def load(port: int, tokens: list[str], workload: Workload, seconds: float) -> list[float]:
    """The milliseconds of each request that ended in the measured time. HTTP is spoken bare, to spare the cores."""
    numbers, times = itertools.count(), []
    start = time.perf_counter() + WARM_UP_SECONDS

    async def client(token: str) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + seconds:
            operation, request = workload(next(numbers))
            body = json.dumps(request)
            headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
            writer.write(f"POST /v1/{operation} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{operation} failed: {reply.decode()}")
            if start <= (answered := time.perf_counter()) < start + seconds:
                times.append((answered - sent) * 1e3)
        writer.close()

    await asyncio.gather(*map(client, tokens))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of annals")
    parser.add_argument("data", type=Path, help="a LongMemEval file, plain or gzipped")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--users", type=int, default=1, help="among whom the episodes and the clients are dealt")
    parser.add_argument("--seconds", type=float, default=15, help="for each row")
    parser.add_argument("--work", type=Path, default=ROOT / "target/speed", help="holds the store while it runs")
    arguments = parser.parse_args()

    corpus, shape, store = Corpus(arguments.data), Shape(arguments.episodes, arguments.users), arguments.work / "load"
    annals = [arguments.binary, "--store", store, "--json"]
    shutil.rmtree(store, ignore_errors=True)
    print(f"embedding {shape}", file=sys.stderr)
    run(*annals, "import", "-", feed=corpus.json_lines(shape))
    users = shape.user_names()[: arguments.clients]
    tokens = [json.loads(run(*annals, "token", "create", "--user", user).output)["token"] for user in users]
    tokens = list(itertools.islice(itertools.cycle(tokens), arguments.clients))

    with serving(annals) as server:
        print(f"| {arguments.clients} clients; {shape} | Requests a second | p50, ms | p99, ms |\n|---|---|---|---|")
        for name, workload in workloads(corpus).items():
            times = asyncio.run(load(server.port, tokens, workload, arguments.seconds))
            p50, p99 = np.percentile(times, [50, 99])
            print(f"| {name} | {len(times) / arguments.seconds:,.0f} | {p50:.0f} | {p99:.0f} |", flush=True)
    shutil.rmtree(store)


if __name__ == "__main__":
    main()
