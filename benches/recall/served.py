#!/usr/bin/env python3
"""Measures how many requests `annals context` serves, and how often it stays quiet. It needs only the standard library.

A request is served if the context shows all its words. One of the kind `none` should get nothing but the standing part.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from histories import History, Json, Question, own
from measure import Annals


def read(path: Path) -> list[History]:
    """A folder of cases, or a conversation in JSON lines with its requests beside it."""
    if path.is_dir():
        return own(path)
    turns = [json.loads(line) | {"user": path.stem} for line in path.read_text(encoding="utf-8").splitlines()]
    requests = json.loads(path.with_suffix(".requests.json").read_text(encoding="utf-8"))
    none, now = frozenset[str](), turns[-1]["time"]
    return [
        History(turns, [Question(path.stem, it["text"], none, none, now, it["kind"], it["words"]) for it in requests])
    ]


def is_served(question: Question, context: Json) -> bool:
    if question.kind == "none":
        return not context["episodes"] and len(context["facts"]) == len(context["standing"])
    text = context["text"].lower()
    return all(any(word.lower() in text for word in group) for group in question.words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--store", type=Path, help="a store to keep, so that the next run need not consolidate")
    parser.add_argument("--budget", default="600")
    parser.add_argument("--show", action="store_true", help="list each miss")
    parser.add_argument("--at-least", type=float, default=0, metavar="PER_CENT", help="fail if fewer are served")
    arguments = parser.parse_args()

    histories = [history for path in arguments.data for history in read(path)]
    questions = [question for history in histories for question in history.questions]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        annals = Annals(arguments.annals, arguments.store or Path(scratch))
        annals.remember(histories)
        for user in sorted({question.user for question in questions}):
            subprocess.run(annals.command("consolidate", "--user", user), check=True, stdout=subprocess.DEVNULL)

        def ask(it: Question) -> Json:
            flags = ("--user", it.user, "--budget", arguments.budget, "--now", str(it.now))
            return dict(
                json.loads(
                    subprocess.check_output(annals.command("context", *flags, "--", it.text), stderr=subprocess.DEVNULL)
                )
            )

        contexts = list(pool.map(ask, questions))

    marks = defaultdict[str, list[bool]](list)
    for question, context in zip(questions, contexts, strict=True):
        for name in ("quiet",) if question.kind == "none" else ("served", question.kind):
            marks[name].append(is_served(question, context))
        if arguments.show and not is_served(question, context):
            print(question.user, question.kind, question.text, question.words, context["tokens"], sep="\t")
    figures = {name: round(100 * sum(row) / len(row), 1) for name, row in marks.items()}
    print(json.dumps(figures | {"tokens": sum(it["tokens"] for it in contexts) // len(contexts)}))
    if figures["served"] < arguments.at_least:
        raise SystemExit(f"fewer than {arguments.at_least}% are served")


if __name__ == "__main__":
    main()
