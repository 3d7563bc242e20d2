#!/usr/bin/env python3
"""Fits the weights of search's signals, and shows what each signal adds. It needs numpy and scipy.

The signals come from `annals search --explain`. Every figure is cross-validated: a history's questions are ranked by
weights that were fitted without that history. The weights printed last, from all the data, go in src/recall/signals.rs.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from histories import Json, Question, read
from measure import FIGURES, Annals, found, per_cent
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]

FOLDS = 5
CANDIDATES = 300
DECAY = 1e-3
# These serve identifiers, facts and coding agents, which the data sets lack, so they keep the weights that they have.
UNFITTED = ("exact", "graph", "outcome")
# Signals that can stand in for each other are also left out together.
FAMILIES = (
    ("nearby_keyword", "nearby_meaning", "reply"),
    ("session_keyword", "session_meaning", "opening"),
    ("role", "personal", "wordy"),
)


@dataclass(frozen=True)
class Case:
    """A question, and its candidates: a row of signals for each, and the points from those that are not fitted."""

    question: Question
    fold: int
    keys: list[str]
    sessions: list[str]
    signals: Floats
    fixed: Floats

    @staticmethod
    def of(question: Question, fold: int, hits: list[Json]) -> "Case":
        signals = [[it["value"] for it in hit["signals"] if it["signal"] not in UNFITTED] for hit in hits]
        fixed = [sum(it["value"] * it["weight"] for it in hit["signals"] if it["signal"] in UNFITTED) for hit in hits]
        keys, sessions = [hit["key"] for hit in hits], [hit["session"] for hit in hits]
        return Case(question, fold, keys, sessions, np.array(signals), np.array(fixed))

    def found_with(self, weights: Floats) -> dict[str, float]:
        order = np.argsort(-(self.signals @ weights + self.fixed), kind="stable")
        return found(self.question, [self.keys[at] for at in order], [self.sessions[at] for at in order])


def collect(annals: Annals, data: Path) -> tuple[list[str], list[Case]]:
    """The names of the signals to fit, and a case for each question."""
    histories = read(data)
    annals.remember(histories)
    asked = [(question, number % FOLDS) for number, history in enumerate(histories) for question in history.questions]
    rankings = annals.search([question for question, _ in asked], "--explain", "--limit", str(CANDIDATES))
    names, cases = [], []
    for (question, fold), hits in zip(asked, rankings, strict=True):
        names = [it["signal"] for it in hits[0]["signals"] if it["signal"] not in UNFITTED]
        cases.append(Case.of(question, fold, hits))
    return names, cases


def fit(sets: Sequence[Sequence[Case]], used: Sequence[bool]) -> Floats:
    """Minimises the softmax loss of each piece of evidence against all that is not evidence. Each set counts equally."""
    cases = [(case, 1 / len(cases)) for cases in sets for case in cases]
    signals, fixed = (
        np.concatenate([case.signals for case, _ in cases]),
        np.concatenate([case.fixed for case, _ in cases]),
    )
    owner = np.repeat(np.arange(len(cases)), [len(case.keys) for case, _ in cases])
    is_evidence = np.array([key in case.question.turns for case, _ in cases for key in case.keys])
    shares = np.array([share / max(len(case.question.turns), 1) for case, share in cases])[owner[is_evidence]]

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(signals @ weights + fixed)
        total = odds[is_evidence] + np.bincount(owner, odds * ~is_evidence)[owner[is_evidence]]
        slopes = odds * np.bincount(owner[is_evidence], shares / total, len(cases))[owner]
        slopes[is_evidence] = shares * (odds[is_evidence] / total - 1)
        value = shares @ np.log(total / odds[is_evidence]) + DECAY * weights @ weights
        return float(value), slopes @ signals + 2 * DECAY * weights

    bounds = [(0, 10 if is_used else 0) for is_used in used]
    return np.array(minimize(loss, np.array(used, dtype=float), jac=True, bounds=bounds, tol=1e-6).x)


def cross_validate(sets: Sequence[Sequence[Case]], used: Sequence[bool]) -> list[dict[str, float]]:
    weights = [fit([[case for case in cases if case.fold != fold] for cases in sets], used) for fold in range(FOLDS)]
    return [per_cent([case.found_with(weights[case.fold]) for case in cases]) for cases in sets]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument(
        "--data", type=Path, nargs=2, action="append", required=True, metavar=("FILE", "STORE"), help="may be repeated"
    )
    arguments = parser.parse_args()

    collected = [collect(Annals(arguments.annals, store), data) for data, store in arguments.data]
    names, sets = collected[0][0], [cases for _, cases in collected]
    print("for each set:", *FIGURES)
    for left_out in [(), *((name,) for name in names), *FAMILIES]:
        figures = cross_validate(sets, [name not in left_out for name in names])
        label = f"without {', '.join(left_out)}" if left_out else "all signals"
        print(f"{label:50}", " | ".join(" ".join(f"{it:5}" for it in each.values()) for each in figures), flush=True)
    for name, weight in zip(names, fit(sets, [True] * len(names)), strict=True):
        print(f"{name:24} {weight:5.2f}")


if __name__ == "__main__":
    main()
