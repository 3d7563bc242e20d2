#!/usr/bin/env python3
"""Fits the weights of search's signals, and shows what each signal adds. It needs numpy and scipy.

The signals come from `annals search --explain`. Every figure is cross-validated: a history's questions are ranked by
weights that were fitted without that history. The weights printed last, from all the data, go in src/recall/signals.rs.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from histories import Json, Question, read
from measure import Annals, found, per_cent
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]

FOLDS = 5
CANDIDATES = 200
DECAY = 1e-3
# These serve identifiers, relatives, errors and coding sessions, which few questions name, so they keep the weights that they have.
UNFITTED = ("exact", "graph", "outcome", "work")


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

    def evidence(self) -> list[list[int]]:
        """Groups of candidates, of each of which one should rank high: a cited turn, or else the right session's."""
        groups = [[at] for at, key in enumerate(self.keys) if key in self.question.turns]
        in_session = [at for at, session in enumerate(self.sessions) if session in self.question.sessions]
        return groups if self.question.turns or not in_session else [in_session]

    def found_with(self, weights: Floats) -> dict[str, float]:
        order = np.argsort(-(self.signals @ weights + self.fixed), kind="stable")
        return found(self.question, [self.keys[at] for at in order], [self.sessions[at] for at in order])


@dataclass(frozen=True)
class Cases:
    """One data set's, and what they count for in all."""

    cases: list[Case]
    weight: float

    def without(self, fold: int) -> "Cases":
        return Cases([case for case in self.cases if case.fold != fold], self.weight)


def questions(annals: Annals, data: Path) -> list[tuple[Question, int]]:
    """Each with its fold. A `.commits` file maps each commit's subject to the session, in the store, that made it."""
    if data.suffix == ".commits":
        commits = enumerate(json.loads(data.read_text(encoding="utf-8")).items())
        return [(Question("default", text, frozenset(), frozenset([it])), at % FOLDS) for at, (text, it) in commits]
    histories = [it for it in read(data) if not it.questions[0].user.startswith("foreign")]
    annals.remember(histories)
    return [(it, at % FOLDS) for at, history in enumerate(histories) for it in history.questions if it.turns]


def collect(annals: Annals, data: Path, weight: float) -> tuple[list[str], Cases]:
    """The names of the signals to fit, and a case for each question."""
    asked = questions(annals, data)
    rankings = annals.search([question for question, _ in asked], "--explain", "--limit", str(CANDIDATES))
    names, cases = [], []
    for (question, fold), hits in zip(asked, rankings, strict=True):
        names = [it["signal"] for it in hits[0]["signals"] if it["signal"] not in UNFITTED]
        cases.append(Case.of(question, fold, hits))
    return names, Cases(cases, weight)


def fit(sets: Sequence[Cases], used: Sequence[bool]) -> Floats:
    """Minimises the softmax loss of each group of evidence against all that is not evidence."""
    cases = [(case, each.weight / len(each.cases)) for each in sets for case in each.cases]
    signals, fixed = np.concatenate([it.signals for it, _ in cases]), np.concatenate([it.fixed for it, _ in cases])
    sizes = [len(case.keys) for case, _ in cases]
    owner, starts = np.repeat(np.arange(len(cases)), sizes), np.cumsum([0, *sizes])
    groups = [(at, starts[at] + np.array(group)) for at, (case, _) in enumerate(cases) for group in case.evidence()]
    group_owner, evidence = np.array([at for at, _ in groups]), np.concatenate([rows for _, rows in groups])
    group_of = np.repeat(np.arange(len(groups)), [len(rows) for _, rows in groups])
    shares = np.array([share / max(len(case.question.turns), 1) for case, share in cases])[group_owner]
    is_other = np.bincount(evidence, minlength=len(owner)) == 0

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(signals @ weights + fixed)
        right = np.bincount(group_of, odds[evidence])
        total = right + np.bincount(owner, odds * is_other)[group_owner]
        slopes = odds * np.bincount(group_owner, shares / total, len(cases))[owner]
        slopes[evidence] = odds[evidence] * (shares / total - shares / right)[group_of]
        value = shares @ np.log(total / right) + DECAY * weights @ weights
        return float(value), slopes @ signals + 2 * DECAY * weights

    bounds = [(0, 10 if is_used else 0) for is_used in used]
    return np.array(minimize(loss, np.array(used, dtype=float), jac=True, bounds=bounds, tol=1e-5).x)


def cross_validate(sets: Sequence[Cases], used: Sequence[bool]) -> list[float]:
    """For each set turn@10, or session@5 if it cites no turns."""
    weights = [fit([each.without(fold) for each in sets], used) for fold in range(FOLDS)]
    figures = [per_cent([case.found_with(weights[case.fold]) for case in each.cases]) for each in sets]
    return [it.get("turn@10", it["session@5"]) for it in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path, help="the binary")
    parser.add_argument("--data", nargs=3, action="append", required=True, metavar=("FILE", "STORE", "WEIGHT"))
    parser.add_argument("--each", action="store_true", help="also refit without each signal")
    arguments = parser.parse_args()

    collected = [collect(Annals(arguments.annals, store), Path(data), float(it)) for data, store, it in arguments.data]
    names, sets = collected[0][0], [cases for _, cases in collected]
    for left_out in ["nothing", *(names if arguments.each else [])]:
        print(f"without {left_out:20}", *cross_validate(sets, [name != left_out for name in names]), flush=True)
    for name, weight in zip(names, fit(sets, [True] * len(names)), strict=True):
        print(f"{name:24} {weight:5.2f}")


if __name__ == "__main__":
    main()
