"""Measure consolidation through the `annals` binary. It needs only the standard library, on Linux.

    python benches/consolidation.py target/release/annals scenarios fixtures/facts/unseen.jsonl
    python benches/consolidation.py target/release/annals history fixtures/histories/team.jsonl
    python benches/consolidation.py target/release/annals chat longmemeval.json locomo.json --turns 1500

`scenarios` scores the current attributes against labels, and `history` a long conversation's facts against its list of
what should be held. With `--at-least`, either fails if a score is lower. `chat` measures cost and yield on real turns, and prints a sample
of the facts to be read against their quotes. ANNALS_CONSOLIDATION_* variables choose the extractor.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SEED = 77
SAMPLE = 200


@dataclass
class Store:
    binary: Path
    folder: str

    def command(self, *arguments: str) -> list[str]:
        return [
            str(self.binary.resolve()),
            "--store",
            f"{self.folder}/store",
            "--setting=time_zone=UTC",
            "--json",
            *arguments,
        ]

    def run(self, *arguments: str, stdin: str = "") -> list[Json]:
        output = subprocess.run(self.command(*arguments), input=stdin, text=True, stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in output.stdout.splitlines()]

    def add(self, episodes: Iterable[Json], *flags: str) -> None:
        path = Path(self.folder, "episodes.jsonl")
        path.write_text(lines(episodes), encoding="utf-8")
        self.run("import", *flags, str(path))

    def start_consolidating(self, *flags: str) -> subprocess.Popen[bytes]:
        """On one thread, as the background worker has on two cores."""
        command = self.command("consolidate", "--setting", "consolidation.threads=1", *flags)
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def lines(rows: Iterable[Json]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def load(path: Path) -> list[Json]:
    data = path.read_bytes()
    rows: list[Json] = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    return rows


def phrase(fact: Json) -> str:
    return f"{fact['subject']} {fact['predicate']} {fact['object']}"


def has_any(text: str, spellings: Iterable[str]) -> bool:
    return any(spelling in text.lower() for spelling in spellings)


def is_borne_out(fact: Json, scenario: Json) -> bool:
    """Whether the labels want or allow its object, and give it to this subject. They say nothing of predicates."""
    value = fact["object"]
    is_labelled = any(has_any(value, spellings) for spellings in [*scenario["current"], scenario["allowed"]])
    owners = [names for key, names in scenario.get("about", {}).items() if has_any(value, [key])]
    is_theirs = all(has_any(fact["subject"], names) for names in owners)
    return is_labelled and is_theirs and not has_any(value, scenario["absent"])


def score_scenarios(store: Store, arguments: argparse.Namespace) -> None:
    scenarios = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines()]
    episodes = (
        {"user": f"u{user}", "time": f"2025-{month:02}-01T09:00:00Z"} | message
        for user, scenario in enumerate(scenarios)
        for month, message in enumerate(scenario["messages"], 1)
    )
    store.add(episodes, "--no-wait")
    store.run("consolidate")

    stored = right = wanted = found = 0
    for user, scenario in enumerate(scenarios):
        facts = store.run("facts", "--kind=attribute", "--user", f"u{user}")[0]["facts"]
        good = [fact for fact in facts if is_borne_out(fact, scenario)]
        missing = [it[0] for it in scenario["current"] if not any(has_any(fact["object"], it) for fact in good)]
        if wrong := [phrase(fact) for fact in facts if fact not in good]:
            print(f"{scenario['name']}: wrong {wrong}")
        if missing:
            print(f"{scenario['name']}: missing {missing}")
        stored, right = stored + len(facts), right + len(good)
        wanted, found = wanted + len(scenario["current"]), found + len(scenario["current"]) - len(missing)
    print(f"precision {right / max(stored, 1):.1%} of {stored}, recall {found / wanted:.1%} of {wanted}")
    require(arguments, right / max(stored, 1), found / wanted)


def require(arguments: argparse.Namespace, *scores: float) -> None:
    if 100 * min(scores) < arguments.at_least:
        raise SystemExit(f"a score is below {arguments.at_least}%")


def score_history(store: Store, arguments: argparse.Namespace) -> None:
    turns = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines()]
    expected = json.loads(arguments.file.with_suffix(".expected.json").read_text(encoding="utf-8"))
    store.add(turns, "--no-wait")
    store.run("consolidate")
    texts = [fact["text"] for fact in store.run("facts", "--as-of", turns[-1]["time"])[0]["facts"]]

    def is_held(words: list[list[str]]) -> bool:
        return any(all(has_any(text, map(str.lower, spellings)) for spellings in words) for text in texts)

    missing = [item["about"] for item in expected["held"] if not is_held(item["words"])]
    alone = [item["about"] for item in expected["replaced"] if is_held(item["old"]) and not is_held(item["new"])]
    beside = sum(is_held(item["old"]) and is_held(item["new"]) for item in expected["replaced"])
    print(*(f"missing: {it}" for it in missing), *(f"replaced, but current and alone: {it}" for it in alone), sep="\n")
    held = 1 - len(missing) / len(expected["held"])
    print(f"held {held:.1%} of {len(expected['held'])}, in {len(texts)} facts")
    print(
        f"of {len(expected['replaced'])} replaced values, {len(alone)} current and alone, {beside} beside the new one"
    )
    require(arguments, held)
    if len(alone) > arguments.stale:
        raise SystemExit(f"more than {arguments.stale} replaced values are current and alone")


def longmemeval_turns(path: Path, skip: int, count: int) -> list[Json]:
    """Distinct user turns from the middle of a fixed shuffle. The extractor was tuned on its two ends."""
    sessions = (session for question in load(path) for session in question["haystack_sessions"])
    texts = sorted(
        {it["content"] for turns in sessions for it in turns if it["role"] == "user" and it["content"].strip()}
    )
    random.Random(SEED).shuffle(texts)
    return [{"text": text, "time": "2023-06-01"} for text in texts[len(texts) // 2 + skip :][:count]]


def locomo_turns(conversation: Json) -> list[Json]:
    return [
        {"text": turn["text"], "speaker": turn["speaker"], "session": name, "time": said.isoformat()}
        for name, turns in conversation.items()
        if isinstance(turns, list)
        for said in [datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")]
        for turn in turns
    ]


def search_p95(store: Store, queries: list[Json]) -> float:
    return float(
        statistics.quantiles([it["took_ms"] for it in store.run("search", "--batch", stdin=lines(queries))], n=20)[-1]
    )


def measure_chat(store: Store, arguments: argparse.Namespace) -> None:
    locomo = load(arguments.locomo)[arguments.conversation]
    sets = {
        "longmemeval": longmemeval_turns(arguments.longmemeval, arguments.skip, arguments.turns),
        "locomo": locomo_turns(locomo["conversation"]),
    }
    facts: list[tuple[str, Json]] = []
    for user, turns in sets.items():
        store.add(turn | {"user": user} for turn in turns)
        _, status, usage = os.wait4(store.start_consolidating("--user", user).pid, 0)
        if status != 0:
            raise SystemExit("consolidation failed")
        found = store.run("facts", "--history", "--user", user)[0]["facts"]
        facts += [(user, fact) for fact in found]
        print(
            f"{user}: {len(turns)} turns, {len(found)} facts ({100 * len(found) / len(turns):.1f} a hundred), "
            f"{(usage.ru_utime + usage.ru_stime) / len(turns):.3f} CPU-s a turn, peak {usage.ru_maxrss // 1024} MiB"
        )

    queries = [{"query": it["question"], "user": "locomo"} for it in locomo["qa"]] * 5
    idle = search_p95(store, queries)
    with store.start_consolidating("--redo") as consolidation:
        busy = search_p95(store, queries)
        consolidation.kill()
    print(f"search p95: {idle:.1f} ms alone, {busy:.1f} ms while consolidating")

    for user, fact in random.Random(SEED).sample(facts, min(SAMPLE, len(facts))):
        print(f"{user}\t{fact['text']}\t{fact['evidence'][0]['quote']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    commands = parser.add_subparsers(required=True)
    for name, measure in (("scenarios", score_scenarios), ("history", score_history)):
        scoring = commands.add_parser(name)
        scoring.add_argument("file", type=Path)
        scoring.add_argument("--at-least", type=float, default=0, metavar="PER_CENT")
        scoring.set_defaults(measure=measure)
    scoring.add_argument("--stale", type=int, default=0, help="how many replaced values may be current and alone")
    chat = commands.add_parser("chat")
    chat.add_argument("longmemeval", type=Path, help="LongMemEval as published, which may be gzipped")
    chat.add_argument("locomo", type=Path, help="LoCoMo as published")
    chat.add_argument("--turns", type=int, default=500, help="how many of LongMemEval's user turns")
    chat.add_argument("--skip", type=int, default=0, help="how many of them to pass over first, for a fresh sample")
    chat.add_argument("--conversation", type=int, default=0, help="which of LoCoMo's, counted from 0")
    chat.set_defaults(measure=measure_chat)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.measure(Store(arguments.binary, folder), arguments)


if __name__ == "__main__":
    main()
