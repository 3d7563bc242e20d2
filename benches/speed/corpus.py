"""The benchmark's episodes, vectors and queries, made from a file in LongMemEval's format."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Vectors = NDArray[np.float32]

NOW = datetime(2025, 1, 1, tzinfo=UTC)
HISTORY = timedelta(days=730)
SESSION_TURNS = 10
WINGS = 10
# Episodes whose vectors are made at once.
BLOCK = 10_000
# Ready vectors are written as whole numbers up to this, which is quick and far finer than the store keeps them.
LEVELS = 9999


@dataclass(frozen=True)
class Shape:
    """How many episodes a store has, and among how many users its sessions are dealt."""

    episodes: int
    users: int = 1

    def __str__(self) -> str:
        size = f"{self.episodes // 10**6}M" if self.episodes % 10**6 == 0 else f"{self.episodes / 1000:g}K"
        return f"{size}, {self.users:,} user{'s' * (self.users > 1)}"

    def user_names(self) -> list[str]:
        return [f"u{number}" for number in range(min(self.users, self.episodes // SESSION_TURNS))]


class Corpus:
    """The distinct lines of 80 to 400 characters in a data set, and its questions."""

    def __init__(self, path: Path) -> None:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            items = json.load(file)
        turns = [turn for item in items for session in item["haystack_sessions"] for turn in session]
        lines = ((line.strip(), turn["role"]) for turn in turns for line in turn["content"].splitlines())
        self.roles: dict[str, str] = {line: role for line, role in lines if 80 <= len(line) <= 400}
        self.lines = list(self.roles)
        self.turns: list[str] = list(dict.fromkeys(turn["content"] for turn in turns))
        self.questions: list[str] = [item["question"] for item in items][:100]

    def episode(self, shape: Shape, number: int) -> Json:
        """Lines repeat once they run out."""
        text, session = self.lines[number % len(self.lines)], number // SESSION_TURNS
        return {
            "user": f"u{session % shape.users}",
            "key": str(number),
            "session": f"s{session}",
            "wing": f"w{session // shape.users % WINGS}",
            "role": self.roles[text],
            "time": (NOW - HISTORY * (1 - number / shape.episodes)).isoformat(timespec="seconds"),
            "text": text,
        }

    def json_lines(self, shape: Shape, real: Vectors | None = None) -> Iterator[bytes]:
        """A store's episodes for `annals import`, with ready vectors if there are `real` ones to make them from."""
        if real is None:
            yield from (f"{json.dumps(self.episode(shape, number))}\n".encode() for number in range(shape.episodes))
            return
        spelled = np.array([f"{level:5d},".encode() for level in range(-LEVELS, LEVELS + 1)])
        for first, vectors in ready_vectors(real, shape.episodes):
            levels = np.rint(vectors / np.abs(vectors).max(axis=1, keepdims=True) * LEVELS).astype(np.int32)
            for number, numbers in enumerate(spelled[levels + LEVELS], first):
                fields = json.dumps(self.episode(shape, number)).encode()
                yield b'%s, "embedding": [%s]}\n' % (fields[:-1], numbers.tobytes()[:-1])


def ready_vectors(real: Vectors, count: int) -> Iterator[tuple[int, Vectors]]:
    """Blocks of unit vectors, each with its first number. Past the real ones, each is a mix of two."""
    for first in range(0, count, BLOCK):
        numbers = np.arange(first, min(first + BLOCK, count))
        others = np.random.default_rng(first).integers(len(real), size=len(numbers))
        vectors = real[numbers % len(real)] + 0.75 * real[others] * (numbers >= len(real))[:, None]
        yield first, (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
