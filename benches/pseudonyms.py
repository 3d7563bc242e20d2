"""Print a random sample of facts beside their pseudonymised forms, as JSON lines, to be read for what slipped through.

    python benches/pseudonyms.py target/release/annals STORE... --sample 200

It needs `pip install duckdb`. Each store must have been consolidated, and gets a key for pseudonyms if it has none.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb


def pairs(binary: Path, store: Path, folder: Path) -> Iterator[dict[str, str]]:
    """Every fact of a store. Both kinds of snapshot have each user's facts in the same order."""

    def annals(*arguments: str | Path) -> Any:
        command = [binary.resolve(), "--store", store, "--json", *arguments]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def texts(*flags: str) -> dict[str, list[str]]:
        snapshot = Path(tempfile.mkdtemp(dir=folder))
        annals("snapshot", snapshot, *flags)
        users: dict[str, list[str]] = {}
        for user, text in duckdb.read_parquet(str(snapshot / "facts.parquet")).select('"user", text').fetchall():
            users.setdefault(user, []).append(text)
        return users

    masked = texts("--pseudonymise")
    for user, facts in texts().items():
        pseudonym = annals("pseudonyms", "of", user, "--user", user, "--kind=user")["pseudonym"]
        for before, after in zip(facts, masked[pseudonym], strict=True):
            yield {"user": user, "before": before, "after": after}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("stores", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=200, help="how many facts, in equal shares of each store")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    total = 0
    with tempfile.TemporaryDirectory() as folder:
        for store in arguments.stores:
            facts = list(pairs(arguments.binary, store, Path(folder)))
            total += len(facts)
            share = min(len(facts), arguments.sample // len(arguments.stores))
            for pair in random.Random(arguments.seed).sample(facts, share):
                print(json.dumps(pair, ensure_ascii=False))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{total} facts, {seconds:.0f} CPU-seconds, at most {usage.ru_maxrss // 1024} MiB", file=sys.stderr)


if __name__ == "__main__":
    main()
