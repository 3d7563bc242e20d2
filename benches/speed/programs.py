"""Running and timing the programs that are measured."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from corpus import NOW, Corpus, Json, Shape, Vectors

ROOT = Path(__file__).resolve().parents[2]
# The size of the store whose vectors are all computed. The others are filled with ready ones.
REAL = Shape(100_000)


@dataclass(frozen=True)
class Run:
    """What a whole process printed, and the seconds that it took."""

    output: bytes
    wall: float
    cpu: float
    megabytes_written: float


def run(*command: str | Path, feed: Iterable[bytes] = (), variables: Mapping[str, str] | None = None) -> Run:
    """Output goes to a file, so that nothing here competes with the program for a core."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNALS_")}
    with tempfile.TemporaryFile() as output:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, env={**environment, **(variables or {})}
        ) as process:
            assert process.stdin
            process.stdin.writelines(feed)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Run(output.read(), wall, cpu, (after.ru_oublock - before.ru_oublock) * 512 / 1e6)


def build() -> tuple[Path, Path]:
    """The default release builds of the binary and of `library.rs`."""
    targets = ["--bin", "annals", "--bench", "library", "--manifest-path", str(ROOT / "Cargo.toml")]
    messages = run("cargo", "build", "--release", "--message-format", "json-render-diagnostics", *targets).output
    built = {
        it["target"]["name"]: it["executable"] for it in map(json.loads, messages.splitlines()) if it.get("executable")
    }
    return Path(built["annals"]), Path(built["library"])


@dataclass(frozen=True)
class Bench:
    """The programs, the corpus, and a folder in which stores are kept from one run to the next."""

    binary: Path
    library: Path
    peer_python: Path | None
    corpus: Corpus
    work: Path
    # The variables that name the backends' servers.
    servers: Mapping[str, str] | None = None

    def annals(self, store: Path, *arguments: str | Path, **options: Any) -> Run:
        return run(self.binary, "--store", store, "--json", *arguments, **{"variables": self.servers, **options})

    def search(self, store: Path, users: Sequence[str], queries: Sequence[str], *flags: str) -> list[Json]:
        """The replies to `queries`, which the users take turns to ask of one process."""
        requests = ({"query": query, "user": users[number % len(users)]} for number, query in enumerate(queries))
        feed = (f"{json.dumps(request)}\n".encode() for request in requests)
        output = self.annals(store, "search", "--batch", "--now", NOW.isoformat(), *flags, feed=feed).output
        replies = [json.loads(line) for line in output.splitlines()]
        if faults := [reply["notices"] for reply in replies if reply["notices"] or not reply["hits"]]:
            sys.exit(f"a search fell short: {faults[0] or 'it found nothing'}")
        return replies

    def scenario(self, name: str, store: Path, users: Sequence[str], operations: int) -> Any:
        """The figures of one of the scenarios of `library.rs`."""
        texts, queries = self.corpus.lines[::-1][:operations], self.corpus.questions
        workload = {
            "users": users,
            "queries": queries,
            "texts": texts,
            "now": NOW.isoformat(),
            "operations": operations,
        }
        home = {"HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))}
        return json.loads(run(self.library, name, store, feed=[json.dumps(workload).encode()], variables=home).output)

    def peer(self, task: str, palace: Path, peer: str = "mempalace", **request: Any) -> Any:
        """The figures of one of the tasks of `peer_mempalace.py` or `peer_lancedb.py`."""
        assert self.peer_python
        script, feed = Path(__file__).with_name(f"peer_{peer}.py"), [json.dumps(request).encode()]
        return json.loads(run(self.peer_python, script, task, palace, feed=feed).output)

    def scratch(self, like: Path | None = None) -> Path:
        """The one folder that is not kept: empty, or a copy of a store."""
        folder = self.work / "scratch"
        shutil.rmtree(folder, ignore_errors=True)
        if like:
            shutil.copytree(like, folder)
            os.sync()
        folder.mkdir(exist_ok=True)
        return folder

    def store(self, shape: Shape) -> Path:
        def fill(store: Path) -> None:
            feed = self.corpus.json_lines(shape, None if shape == REAL else self.real_vectors())
            self.annals(store, "import", "-", feed=feed)

        return self.kept(f"annals-{shape.episodes}-{shape.users}", fill)

    def palace(self, shape: Shape, peer: str = "mempalace") -> Path:
        def fill(palace: Path) -> None:
            episodes = [self.corpus.episode(shape, number) for number in range(shape.episodes)]
            self.peer("fill", palace, peer, episodes=episodes, vectors=str(self.vectors_file()))

        return self.kept(f"{peer}-{shape.episodes}", fill)

    def vectors_of(self, store: Path, user: str = "default") -> Vectors:
        """In the order written."""
        lines = self.annals(store, "export", "--embeddings", "--user", user).output.splitlines()
        return np.array([np.array(json.loads(line)["embedding"], np.float32) for line in lines])

    def embed(self, texts: Iterable[str], **options: Any) -> tuple[Run, Vectors]:
        """Imports the texts into a new store."""
        store = self.scratch()
        feed = (f"{json.dumps({'key': str(key), 'text': text})}\n".encode() for key, text in enumerate(texts))
        return self.annals(store, "import", "-", feed=feed, **options), self.vectors_of(store)

    def real_vectors(self) -> Vectors:
        vectors: Vectors = np.load(self.vectors_file())
        return vectors

    def vectors_file(self) -> Path:
        def save(folder: Path) -> None:
            np.save(folder / "real.npy", self.vectors_of(self.store(REAL), "u0"))

        return self.kept("vectors", save) / "real.npy"

    def kept(self, name: str, fill: Callable[[Path], None]) -> Path:
        folder, unfinished = self.work / name, self.work / f"{name}.unfinished"
        if not folder.exists():
            print(f"making {folder}", file=sys.stderr)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            fill(unfinished)
            unfinished.rename(folder)
            os.sync()
        return folder
