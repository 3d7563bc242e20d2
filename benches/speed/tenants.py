#!/usr/bin/env python3
"""Measures what one user's work costs, and costs the others, beside another build of Annals. It needs numpy and GNU time."""

import argparse
import itertools
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from corpus import NOW, Corpus, Shape
from programs import REAL, ROOT, Bench, Run, run
from run import LARGE, ROUNDS, WARM_UP, crowded, latency, recall_of_exact
from server import Client, serving

# What was measured, and one build's figure.
Rows = Iterator[tuple[str, str]]

CROWD, TENTH = Shape(100_000, 10_000), Shape(10_000, 1000)
# A forget that takes longer is not repeated.
PATIENCE_SECONDS = 5


def store(bench: Bench, shape: Shape, only: str | None = None) -> Path:
    """Filled by the build itself, with ready vectors: for all its users, or `only` one."""

    def fill(folder: Path) -> None:
        lines = bench.corpus.json_lines(shape, bench.real_vectors())
        start = b'{"user": "%s"' % only.encode() if only else b""
        bench.annals(folder, "import", "-", feed=(line for line in lines if line.startswith(start)))

    return bench.kept(f"{bench.binary.name}-{shape.episodes}-{shape.users}-{only or 'all'}", fill)


def forget_one(bench: Bench, folder: Path) -> str:
    """A whole process that forgets one of a user's episodes: the median of five, which a search picks."""
    hits, peak, runs = bench.search(folder, ["u0"], bench.corpus.questions[:1])[0]["hits"], bench.work / "peak", []
    for hit in hits[:5]:
        command = ("--store", folder, "forget", "--user", "u0", "--episode", hit["id"], "--yes")
        took = run("time", "--format=%M", f"--output={peak}", bench.binary, *command)
        runs.append((took.cpu, took.wall, int(peak.read_text()) * 1024 / 1e6, took.megabytes_written))
        if took.wall > PATIENCE_SECONDS:
            break
    return "{:.2f} CPU-s, {:.2f} s, {:.0f} MB, writes {:.0f} MB".format(*np.median(runs, axis=0))


def forget(bench: Bench) -> Rows:
    for shape in (CROWD, TENTH, REAL):
        yield f"Forget one episode: {shape}", forget_one(bench, bench.scratch(store(bench, shape)))


def snapshots(bench: Bench) -> Rows:
    """They are taken by hand into the store's own folder, where `forget` treats them as the schedule's."""
    folder = bench.scratch(store(bench, CROWD))
    for day in range(7):
        bench.annals(folder, "add", f"Day {day} has begun.")
        bench.annals(folder, "snapshot", folder / "snapshots" / f"day-{day}")
    yield f"Forget one episode, with seven snapshots: {CROWD}", forget_one(bench, folder)


def neighbours(bench: Bench) -> Rows:
    """One user searches without a pause while another works."""
    folder, lines = bench.scratch(store(bench, CROWD)), bench.corpus.lines
    tokens = [json.loads(bench.annals(folder, "token", "create", "--user", it).output)["token"] for it in ("u1", "u2")]
    batch = json.dumps({"episodes": [{"text": text} for text in lines[-10_000:]]}).encode()
    huge = json.dumps(
        {"text": "\n".join(lines).encode()[: 16 << 20].decode(errors="ignore"), "role": "document"}
    ).encode()
    with serving([bench.binary, "--store", folder, "--json"]) as server, ThreadPoolExecutor() as pool:
        searcher = Client(server, tokens[0])

        def during(operation: str, request: bytes, seconds_after: float) -> list[float]:
            def work() -> None:
                Client(server, tokens[1]).call(operation, request)
                time.sleep(seconds_after)

            working, times = pool.submit(work), []
            for query in itertools.takewhile(lambda _: not working.done(), itertools.cycle(bench.corpus.questions)):
                start = time.perf_counter()
                searcher.call("search", {"query": query})
                times.append((time.perf_counter() - start) * 1e3)
            working.result()
            return times

        during("wings", b"{}", 5)
        for name, operation, request, seconds_after in (
            ("idle", "wings", b"{}", 5),
            ("during a forget", "forget", b'{"session": "s2"}', 0),
            ("during a batch of 10,000, and its embedding", "add_all", batch, 10),
            ("during a 16 MiB episode, and its embedding", "add", huge, 10),
        ):
            times = during(operation, request, seconds_after)
            yield f"Another user's search, p99 / worst: {name}", f"{np.percentile(times, 99):.1f} / {max(times):.0f} ms"


def cold(bench: Bench) -> Rows:
    """The two stores take turns."""
    stores = {"among them all": store(bench, crowded(LARGE)), "alone": store(bench, crowded(LARGE), only="u0")}
    rounds = [
        [bench.annals(folder, "search", "--user", "u0", question).wall * 1e3 for folder in stores.values()]
        for question in bench.corpus.questions[:30]
    ]
    for name, median in zip(stores, np.median(rounds, axis=0), strict=True):
        yield f"A whole search process, p50, for one of {crowded(LARGE)}: {name}", f"{median:.0f} ms"


def search(bench: Bench) -> Rows:
    queries = bench.corpus.questions[:WARM_UP] + bench.corpus.questions * ROUNDS
    for shape in (REAL, LARGE):
        folder = store(bench, shape)
        yield f"Search p50 / p95: {shape}", latency([it["took_ms"] for it in bench.search(folder, ["u0"], queries)])
        yield f"Vector recall@10 of exact: {shape}", f"{recall_of_exact(bench, folder, shape):.3f}"


def peers(bench: Bench) -> Rows:
    queries = bench.corpus.questions[:WARM_UP] + bench.corpus.questions
    for name, peer, options in (("MemPalace", "mempalace", {"wing": None}), ("LanceDB, hybrid", "lancedb", {})):
        times = bench.peer("search", bench.palace(REAL, peer), peer, queries=queries, **options)
        yield f"Search p50 / p95: {REAL}, {name}", latency(times)


def small(bench: Bench) -> Rows:
    folder, shape = bench.scratch(), Shape(100)
    bench.annals(folder, "import", "-", feed=bench.corpus.json_lines(shape))
    times: dict[str, list[float]] = {"add": [], "search": []}
    for question in bench.corpus.questions[:30]:
        for command, argument in (("add", f"I asked: {question}"), ("search", question)):
            times[command].append(bench.annals(folder, command, "--user", "u0", argument).wall * 1e3)
    yield (
        "Whole process, add / search, p50: 100 episodes",
        " / ".join(f"{np.median(it):.0f}" for it in times.values()) + " ms",
    )
    for name, place in (("those 100", folder), (str(CROWD), store(bench, CROWD))):
        files = [file.stat().st_blocks for file in place.rglob("*") if file.is_file()]
        yield f"Disk: {name}", f"{sum(files) * 512 / 1e6:.2f} MB in {len(files):,} files"


def vast(bench: Bench, shape: Shape) -> Rows:
    """Each search is for the next user, so hardly any finds its indexes open."""
    for each in (crowded(LARGE), shape):
        folder, times, megabytes = store(bench, each), [], []
        token = json.loads(bench.annals(folder, "token", "create", "--service").output)["token"]
        with serving([bench.binary, "--store", folder, "--json"]) as server:
            client, turns = (
                Client(server, token),
                zip(itertools.cycle(each.user_names()), itertools.cycle(bench.corpus.questions)),
            )
            for number, (user, query) in enumerate(itertools.islice(turns, 10_000), 1):
                start = time.perf_counter()
                client.call("search", {"query": query, "now": NOW.isoformat()}, user)
                times.append((time.perf_counter() - start) * 1e3)
                if number % 2500 == 0:
                    megabytes.append(f"{server.anonymous_megabytes():.0f}")
        yield f"Search over HTTP, p50 / p95: {each}", latency(times)
        yield f"Memory without mapped files, after each 2,500 searches: {each}", f"{' / '.join(megabytes)} MB"


def sync(bench: Bench) -> Rows:
    """Whole processes, through a folder. The stores of the two sizes take turns."""
    folder, shapes = bench.scratch(), (Shape(10_000), REAL)
    key = {"ANNALS_SYNC_KEY": json.loads(bench.annals(folder, "sync", "--new-key").output)["key"]}

    def synced(shape: Shape, machine: str) -> Run:
        target = folder / f"target-{shape.episodes}"
        return bench.annals(folder / f"{machine}-{shape.episodes}", "sync", target, variables=key)

    for shape in shapes:
        shutil.copytree(embedded(bench, shape), folder / f"laptop-{shape.episodes}")
        sent, received = synced(shape, "laptop"), synced(shape, "desktop")
        megabytes = json.loads(sent.output)["bytes_written"] / 1e6
        yield (
            f"First sync, sending / receiving: {shape}",
            f"{sent.wall:.1f} / {received.wall:.1f} s, {megabytes:.0f} MB",
        )

    times = defaultdict[tuple[str, Shape], list[float]](list)
    for question, shape in itertools.product(bench.corpus.questions[:21], shapes):
        laptop = folder / f"laptop-{shape.episodes}"
        bench.annals(laptop, "add", "--user", "u0", question)
        # A search embeds it, so that its vector goes too.
        bench.search(laptop, ["u0"], [question])
        for name, machine in (("send one episode", "laptop"), ("receive it", "desktop"), ("nothing new", "laptop")):
            times[name, shape].append(synced(shape, machine).wall * 1e3)
    for (name, shape), own in times.items():
        yield f"Sync, p50, {name}: {shape}", f"{np.median(own):.0f} ms"

    for shape in shapes:
        bench.annals(folder / f"laptop-{shape.episodes}", "forget", "--user", "u0", "--session", "s7", "--yes")
        sent, received = synced(shape, "laptop"), synced(shape, "desktop")
        yield f"Sync after a forget, there / elsewhere: {shape}", f"{sent.wall:.2f} / {received.wall:.2f} s"


def embedded(bench: Bench, shape: Shape) -> Path:
    """A store whose vectors were computed, and so are not in its log."""

    def fill(folder: Path) -> None:
        bench.annals(folder, "import", "-", feed=bench.corpus.json_lines(shape))

    return bench.store(shape) if shape == REAL else bench.kept(f"annals-{shape.episodes}-embedded", fill)


def main() -> None:
    compared: dict[str, Callable[[Bench], Rows]] = {it.__name__: it for it in (forget, neighbours, cold, search, small)}
    parts = compared | {"snapshots": snapshots, "sync": sync, "peers": peers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a LongMemEval file, plain or gzipped")
    parser.add_argument("binary", type=Path, help="a release build of annals")
    parser.add_argument("--other", type=Path, metavar="BINARY", help="another build, whose file has another name")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="a Python that has MemPalace 3.11 and LanceDB")
    parser.add_argument("--vast", type=int, nargs=2, default=(10**7, 10**4), metavar=("EPISODES", "USERS"))
    parser.add_argument("--work", type=Path, default=ROOT / "target/speed", help="keeps the stores, at 4 GB a million")
    parser.add_argument("--only", nargs="+", choices=[*parts, "vast"], metavar="PART", help="of %(choices)s")
    arguments = parser.parse_args()
    parts["vast"] = lambda bench: vast(bench, Shape(*arguments.vast))
    if "peers" in (arguments.only or []) and not arguments.peers:
        parser.error("peers needs --peers")

    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.binary, Path(), arguments.peers, Corpus(arguments.data), arguments.work)
    print("| Measure | This build | The other |\n|---|---|---|")
    for name in arguments.only or [it for it in parts if it != "peers" or arguments.peers]:
        ours = list(parts[name](bench))
        theirs = (
            dict(parts[name](replace(bench, binary=arguments.other))) if arguments.other and name in compared else {}
        )
        for measure, figure in ours:
            print(f"| {measure} | {figure} | {theirs.get(measure, '')} |", flush=True)


if __name__ == "__main__":
    main()
