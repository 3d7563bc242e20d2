#!/usr/bin/env python3
"""Fits the weights of src/recall/relevance.rs, and shows how well the binary's own relevance is calibrated.

A hit is right if its question cites it. Some questions are also put to another user, for whom no hit is right, as none is for an idle prompt. Run it
after `fit.py`'s weights are built in, since relevance depends on the scores. It needs numpy and scikit-learn.
"""

import argparse
import itertools
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from histories import CASES, History, Json, Question, read
from measure import Annals
from sklearn.linear_model import LogisticRegression

HITS = 30
# One question in so many is also put to a stranger. Those that need no particular memory are not.
STRAY_ONE_IN = 4
UNPARTICULAR = ("unspoken", "rule", "infer", "none")
EDGES = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 1.01)


def questions(data: Path, most: int) -> list[Question]:
    histories = read(data)
    asked = [it for history in histories for it in history.questions if it.turns or it.kind == "none"]
    users = [history.questions[0].user for history in histories]
    stranger = dict(zip(users, users[1:] + users[:1], strict=True))
    strays = [it for it in asked[::STRAY_ONE_IN] if it.kind not in UNPARTICULAR]
    asked += [replace(it, user=stranger[it.user], turns=frozenset()) for it in strays]
    if data.is_dir():
        idle, english = (
            (CASES / "idle.txt").read_text(encoding="utf-8").splitlines(),
            [it for it in asked if it.kind == "none"],
        )
        english = [it for it in english if not it.user.startswith("foreign")]
        asked += [
            replace(it, text=text) for it, text in zip(itertools.cycle(english), idle[::STRAY_ONE_IN], strict=False)
        ]
    return asked[:: max(1, round(len(asked) / most))]


def in_small_stores(annals: Annals, data: Path) -> list[Question]:
    """Each question again, for a user with a few notes: half the time its evidence is among them."""
    histories, pick = [], random.Random(1)
    for history in (it for it in read(data) if it.questions[0].user.startswith("assistant")):
        said = [it for it in history.episodes if it.get("role") == "user"]
        for number, question in enumerate(history.questions):
            user, turns = f"{question.user}-small-{number}", question.turns if number % 2 else frozenset()
            others = pick.sample([it for it in said if it["key"] not in question.turns], pick.randint(1, 8))
            notes = [it | {"user": user, "session": None} for it in others + [it for it in said if it["key"] in turns]]
            histories.append(History(notes, [replace(question, user=user, turns=turns)]))
    annals.remember(histories)
    return [history.questions[0] for history in histories]


def show_calibration(name: str, hits: list[tuple[Json, bool]]) -> None:
    said, right = np.array([hit["relevance"] for hit, _ in hits]), np.array([is_right for _, is_right in hits])
    bands = [(low <= said) & (said < high) for low, high in itertools.pairwise(EDGES)]
    print(
        f"{name}, said and found:", *(f"{said[it].mean():.2f} {right[it].mean():.2f};" for it in bands if it.sum() > 9)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument("--data", type=Path, nargs=2, action="append", required=True, metavar=("FILE", "STORE"))
    parser.add_argument("--most", type=int, default=2000, help="about how many questions to take of each set")
    arguments = parser.parse_args()

    for mode in ("hybrid", "keyword"):
        hits: list[tuple[Json, bool]] = []
        for data, store in arguments.data:
            asked = questions(data, arguments.most)
            asked += in_small_stores(Annals(arguments.annals, store), data) if data.is_dir() else []
            rankings = Annals(arguments.annals, store).search(asked, "--explain", f"--mode={mode}", f"--limit={HITS}")
            judged = [(it, hit) for it, ranking in zip(asked, rankings, strict=True) for hit in ranking]
            for is_foreign in {it.user.startswith("foreign") for it in asked}:
                own = [
                    (hit, hit["key"] in it.turns) for it, hit in judged if it.user.startswith("foreign") == is_foreign
                ]
                show_calibration(f"{mode}, {'other languages' if is_foreign else data.name}", own)
                hits += own if mode == "keyword" or not is_foreign else []
        values = [[it["value"] for it in hit["relevance_signals"]] for hit, _ in hits]
        weights = LogisticRegression(fit_intercept=False, C=10).fit(values, [is_right for _, is_right in hits]).coef_[0]
        for signal, weight in zip(hits[0][0]["relevance_signals"], weights, strict=True):
            print(f"{mode} {signal['signal']:12} {weight:5.2f}")


if __name__ == "__main__":
    main()
