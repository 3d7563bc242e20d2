#!/usr/bin/env python3
"""Measures how much of the evidence for each question `annals search` finds. It needs only the standard library."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from histories import History, Json, Question, read

FIGURES = ("turn@5", "turn@10", "session@5", "session@10", "session_any@5")
# Sessions are ranked by their first turn among this many hits.
DEPTH = 100
# The figures must not depend on where they are measured.
os.environ["TZ"] = "UTC"


@dataclass(frozen=True)
class Annals:
    """The binary, on one store."""

    binary: Path
    store: Path

    def command(self, *arguments: str) -> list[str]:
        return [str(self.binary), "--store", str(self.store), "--json", *arguments]

    def remember(self, histories: Iterable[History]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "episodes.jsonl")
            path.write_text("".join(f"{json.dumps(episode)}\n" for it in histories for episode in it.episodes))
            subprocess.run(self.command("import", str(path)), check=True, stdout=subprocess.DEVNULL)

    def search(self, questions: Sequence[Question], *flags: str) -> Iterator[list[Json]]:
        """The hits for each question."""
        with tempfile.TemporaryFile("w+") as requests:
            requests.writelines(f"{json.dumps({'query': q.text, 'user': q.user, 'now': q.now})}\n" for q in questions)
            requests.seek(0)
            with subprocess.Popen(
                self.command("search", "--batch", *flags), stdin=requests, stdout=subprocess.PIPE
            ) as run:
                for reply in map(json.loads, run.stdout or []):
                    if fault := reply.get("error") or [it for it in reply["notices"] if "language" not in it]:
                        sys.exit(f"a search fell short: {fault}")
                    yield reply["hits"]


def found(question: Question, keys: Sequence[str], sessions: Sequence[str]) -> dict[str, float]:
    """The share of a question's evidence in a ranking, given as its hits' keys and their sessions."""
    distinct = list(dict.fromkeys(sessions[:DEPTH]))
    shares = {
        f"session@{k}": len(question.sessions.intersection(distinct[:k])) / len(question.sessions) for k in (5, 10)
    }
    shares["session_any@5"] = float(shares["session@5"] > 0)
    if question.turns:
        shares |= {f"turn@{k}": len(question.turns.intersection(keys[:k])) / len(question.turns) for k in (5, 10)}
    return shares


def per_cent(shares: Sequence[dict[str, float]]) -> dict[str, float]:
    columns = {name: [it[name] for it in shares if name in it] for name in FIGURES}
    return {name: round(100 * statistics.mean(column), 1) for name, column in columns.items() if column}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="a LoCoMo or LongMemEval file, plain or gzipped")
    parser.add_argument("--store", type=Path, help="a store to keep, so that the next run need not embed")
    parser.add_argument("--first", type=int, metavar="N", help="use only the first N histories")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for search, as in --flags='--mode keyword'")
    parser.add_argument("--at-least", type=float, default=0, metavar="PER_CENT", help="fail if turn@10 is lower")
    arguments = parser.parse_args()

    histories = read(arguments.data)[: arguments.first]
    questions = [question for history in histories for question in history.questions if question.sessions]
    with tempfile.TemporaryDirectory() as scratch:
        annals = Annals(arguments.annals, arguments.store or Path(scratch))
        annals.remember(histories)
        rankings = zip(questions, annals.search(questions, "--limit", str(DEPTH), *arguments.flags), strict=True)
        figures = per_cent([found(q, [h["key"] for h in hits], [h["session"] for h in hits]) for q, hits in rankings])
    print(json.dumps({"questions": len(questions), **figures}))
    if figures["turn@10"] < arguments.at_least:
        sys.exit(f"turn@10 is below {arguments.at_least}")


if __name__ == "__main__":
    main()
