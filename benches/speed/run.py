#!/usr/bin/env python3
"""Measures the speed of Annals, beside MemPalace and onnxruntime where they are installed, and prints a table.

It needs numpy. The comparison with onnxruntime also needs onnxruntime, tokenizers 0.x and huggingface_hub.
"""

import argparse
import importlib.util
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from corpus import Corpus, Shape, ready_vectors
from programs import REAL, ROOT, Bench, build, run

# What was measured, the figure of Annals, and that of a peer.
Rows = Iterator[tuple[str, str, str]]

SMALL, LARGE, CROWD = Shape(10_000), Shape(1_000_000), 1000
# The first operations of a process load its model and indexes, which `process` measures, and are left out elsewhere.
WARM_UP = 5
ROUNDS = 3


def latency(milliseconds: Sequence[float]) -> str:
    p50, p95 = np.percentile(milliseconds[WARM_UP:], [50, 95])
    return f"{p50:.1f} / {p95:.1f} ms"


def crowded(shape: Shape) -> Shape:
    return Shape(shape.episodes, CROWD)


def search(bench: Bench) -> Rows:
    queries = bench.corpus.questions[:WARM_UP] + bench.corpus.questions * ROUNDS
    for shape in (SMALL, REAL, LARGE, crowded(SMALL), crowded(REAL), crowded(LARGE)):
        for wing in (None, "w0"):
            replies = bench.search(bench.store(shape), shape.user_names(), queries, *(["--wing", wing] if wing else []))
            theirs = ""
            if bench.peer_python and shape in (SMALL, REAL):
                once = queries[: WARM_UP + len(bench.corpus.questions)]
                theirs = f"MemPalace {latency(bench.peer('search', bench.palace(shape), queries=once, wing=wing))}"
            yield (
                f"Search p50 / p95: {shape}{', one wing' * bool(wing)}",
                latency([it["took_ms"] for it in replies]),
                theirs,
            )


def recall_of_exact(bench: Bench, store: Path, shape: Shape) -> float:
    """Against cosines in 32-bit floats, from the store's own vector of each query to the vectors that it was given."""
    questions, real = bench.corpus.questions, bench.real_vectors()
    queries = bench.embed(questions)[1]
    cosines = np.hstack([queries @ vectors.T for _, vectors in ready_vectors(real, shape.episodes)])
    replies = bench.search(store, ["u0"], questions, "--mode", "vector", "--until", "2025-01-01")
    exact = ({str(number) for number in np.argpartition(row, -10)[-10:]} for row in cosines)
    found = [len(best & {hit["key"] for hit in reply["hits"]}) for best, reply in zip(exact, replies, strict=True)]
    return float(np.mean(found) / 10)


def vector_recall(bench: Bench) -> Rows:
    yield f"Vector recall@10 of exact: {LARGE}", f"{recall_of_exact(bench, bench.store(LARGE), LARGE):.3f}", ""


def context(bench: Bench) -> Rows:
    for shape in (SMALL, REAL, LARGE, crowded(LARGE)):
        times = bench.scenario("context", bench.store(shape), shape.user_names(), WARM_UP + 100 * ROUNDS)
        yield f"Context p50 / p95: {shape}", latency(times), ""


def append(bench: Bench) -> Rows:
    times = bench.scenario("append-then-search", bench.scratch(bench.store(REAL)), ["u0"], 1000)
    yield f"Append, then a search that finds it, p50 / p95: {REAL}", latency(times), ""
    ours, shared, exclusive = np.median(bench.scenario("append", bench.scratch(), ["u0"], 1000), axis=1)
    yield "Durable append, p50", f"{ours:.2f} ms", f"redb {shared:.2f} ms; {exclusive:.2f} ms for one process alone"
    yield "Bulk append, 5,000 a commit", f"{bench.scenario('bulk', bench.scratch(), ['u0'], 100_000):,.0f} a second", ""


def embedding(bench: Bench) -> Rows:
    """The figure of Annals is a whole `import`, so it also pays for loading the model, the log and the indexes."""
    if not importlib.util.find_spec("onnxruntime"):
        print("onnxruntime is not installed, so embedding is left out", file=sys.stderr)
        return
    from reference import BATCH_TOKENS, Onnx

    onnx = Onnx()
    bench.embed(["The model is downloaded and packed before the clock starts."])
    for tokens in (40, 200):
        texts = onnx.openings(bench.corpus.turns, tokens, 40_000 // tokens)
        theirs, exact = min((onnx.embed(texts, batch // tokens) for batch in BATCH_TOKENS), key=lambda it: it[0])
        ours, vectors = bench.embed(texts, variables={"RAYON_NUM_THREADS": "1"})
        cosines = (exact * vectors).sum(axis=1)
        speed = f"{len(texts) / ours.cpu:.0f} a CPU-second"
        yield f"Embedding, one thread, {tokens} tokens", speed, f"onnxruntime {len(texts) / theirs:.0f}"
        yield f"Cosine to fp32, mean / least, {tokens} tokens", f"{cosines.mean():.4f} / {cosines.min():.4f}", ""


def ingest(bench: Bench) -> Rows:
    sample, theirs = Shape(5000), ""
    ours = bench.annals(bench.scratch(), "import", "-", feed=bench.corpus.json_lines(sample))
    if bench.peer_python:
        episodes = [bench.corpus.episode(sample, number) for number in range(0, sample.episodes, 20)]
        theirs = (
            f"MemPalace {len(episodes) / bench.peer('fill', bench.scratch(), episodes=episodes):.0f}, on every 20th"
        )
    yield "Import of 5,000, fully indexed", f"{sample.episodes / ours.cpu:.0f} a CPU-second", theirs


def rebuild(bench: Bench) -> Rows:
    took = bench.annals(bench.scratch(bench.store(REAL)), "rebuild")
    yield f"Rebuild: {REAL}", f"{took.wall:.1f} s ({took.cpu:.1f} CPU-s)", ""


def process(bench: Bench) -> Rows:
    """The commands take turns, so that each meets what the others have changed."""
    for shape in (REAL, LARGE, crowded(LARGE)):
        store = bench.scratch(bench.store(shape)) if shape == REAL else bench.store(shape)
        times: dict[str, list[float]] = {"add": [], "status": [], "search": []}
        for question in bench.corpus.questions[:15]:
            for command, *arguments in (["add", f"Asked at {time.time()}."], ["status"], ["search", question]):
                times[command].append(bench.annals(store, command, "--user", "u0", *arguments).wall * 1e3)
        ours, theirs = " / ".join(f"{np.median(it):.0f}" for it in times.values()), ""
        if bench.peer_python and shape == REAL:
            peer = (bench.peer_python, "-m", "mempalace", "--palace", bench.palace(shape))
            commands, quiet = (["status"], ["search", question]), {"ANONYMIZED_TELEMETRY": "False"}
            status, found = (min(run(*peer, *it, variables=quiet).wall for _ in range(3)) * 1e3 for it in commands)
            theirs = f"MemPalace status {status:,.0f}, search {found:,.0f} ms"
        yield f"Whole process, add / status / search, p50: {shape}", f"{ours} ms", theirs


def memory(bench: Bench) -> Rows:
    for shape, operations in ((LARGE, 10_000), (crowded(LARGE), 100_000)):
        megabytes = bench.scenario("serve", bench.store(shape), shape.user_names(), operations)
        figure = f"{megabytes[0]:.0f} / {megabytes[-1]:.0f} / {max(megabytes):.0f} MB"
        yield f"Memory over {operations:,} operations, at a tenth / at the end / most: {shape}", figure, ""


def disk(bench: Bench) -> Rows:
    def size(folder: Path) -> str:
        files = [file.stat() for file in folder.rglob("*") if file.is_file()]
        return f"{sum(it.st_blocks for it in files) * 512 / 1e6:.0f} / {sum(it.st_size for it in files) / 1e6:.0f} MB"

    theirs = f"MemPalace {size(bench.palace(REAL))}" if bench.peer_python else ""
    yield f"Disk, used / with holes: {REAL}", size(bench.store(REAL)), theirs


def rerank(bench: Bench, locomo: Path) -> Rows:
    sys.path.append(str(ROOT / "benches/recall"))
    history = importlib.import_module("histories").read(locomo)[0]
    store, questions = bench.scratch(), history.questions[: WARM_UP + 100]
    bench.annals(store, "import", "-", feed=(f"{json.dumps(episode)}\n".encode() for episode in history.episodes))
    replies = bench.search(store, [questions[0].user], [question.text for question in questions], "--rerank")
    yield "Search with --rerank p50 / p95: a LoCoMo conversation", latency([it["took_ms"] for it in replies]), ""


def main() -> None:
    parts: dict[str, Callable[[Bench], Rows]] = {
        part.__name__: part
        for part in (search, vector_recall, context, append, embedding, ingest, rebuild, process, memory, disk)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a LongMemEval file, plain or gzipped")
    parser.add_argument("--work", type=Path, default=ROOT / "target/speed", help="keeps the stores, about 10 GB")
    parser.add_argument("--mempalace", type=Path, metavar="PYTHON", help="a Python that has MemPalace 3.11")
    parser.add_argument("--locomo", type=Path, help="a LoCoMo file, on which to time the reranker")
    parser.add_argument("--only", nargs="+", choices=[*parts, "rerank"], metavar="PART", help="of %(choices)s")
    parser.add_argument("--programs", type=Path, nargs=2, metavar=("ANNALS", "LIBRARY"), help="in place of a build")
    arguments = parser.parse_args()
    if arguments.locomo:
        parts["rerank"] = lambda bench: rerank(bench, arguments.locomo)
    elif "rerank" in (arguments.only or []):
        parser.error("rerank needs --locomo")

    binary, library = arguments.programs or build()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(binary, library, arguments.mempalace, Corpus(arguments.data), arguments.work)
    print("| Measure | Annals | Peer |\n|---|---|---|")
    for name in arguments.only or parts:
        for row in parts[name](bench):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
