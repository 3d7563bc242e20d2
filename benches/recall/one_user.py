#!/usr/bin/env python3
"""Puts whole data sets under one user, and compares the default search with one that scores every episode in full."""

import argparse
import dataclasses
import json
import subprocess
import tempfile
from pathlib import Path

from histories import History, Question, read
from measure import DEPTH, Annals, found, per_cent

USER = "everyone"


def merged(annals: Annals, history: History) -> History:
    """A history with the vectors that `annals` holds for it, and with keys and sessions that no other history has."""
    user = history.episodes[0]["user"]
    lines = subprocess.check_output(annals.command("export", "--embeddings", "--user", user)).splitlines()
    episodes = [
        it | {"user": USER, "key": f"{user}/{it['key']}", "session": f"{user}/{it['session']}"}
        for it in map(json.loads, lines)
    ]

    def renamed(question: Question) -> Question:
        turns, sessions = (frozenset(f"{user}/{it}" for it in names) for names in (question.turns, question.sessions))
        return dataclasses.replace(question, user=USER, turns=turns, sessions=sessions)

    return History(episodes, [renamed(question) for question in history.questions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument(
        "--set",
        type=Path,
        nargs=2,
        action="append",
        required=True,
        metavar=("DATA", "STORE"),
        help="a data set, and the store that measure.py kept for it",
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        annals, episodes = Annals(arguments.annals, Path(scratch)), 0
        asked: dict[Path, list[Question]] = {}
        for data, store in arguments.set:
            for history in (merged(Annals(arguments.annals, store), history) for history in read(data)):
                annals.remember([history])
                episodes += len(history.episodes)
                asked.setdefault(data, []).extend(history.questions)
        for data, questions in asked.items():
            for name, flags in (("default", []), ("every episode", ["--setting", f"search_candidates={episodes}"])):
                rankings = zip(questions, annals.search(questions, "--limit", str(DEPTH), *flags), strict=True)
                shares = [found(q, [h["key"] for h in hits], [h["session"] for h in hits]) for q, hits in rankings]
                print(json.dumps({"data": str(data), "episodes": episodes, "search": name, **per_cent(shares)}))


if __name__ == "__main__":
    main()
