"""Logistic regressions over the features that the Rust code names, and the tables that it reads them from."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sources import FACTS

Features = dict[str, float]
Weights = dict[str, float]
# A word counts only if this many cases have it, and is held to a smaller weight than other features.
WORD_CASES = 6
WORD_SCALE = 0.25
FAMILY_SCALE = 0.6
DIMENSION_SCALE = 2.0
SMALLEST_WEIGHT = 0.01


def scale(name: str) -> float:
    if name.startswith("w "):
        return WORD_SCALE
    if name.startswith("f "):
        return FAMILY_SCALE
    return DIMENSION_SCALE if name[0] == "v" and name[1:].isdigit() else 1.0


def fit(
    rows: Sequence[Features],
    labels: Sequence[Any],
    strength: float,
    shares: Sequence[float] | None = None,
    word_cases: int = WORD_CASES,
) -> dict[Any, Weights]:
    """The weights for each label, or only for the greater if there are two. `shares` says how much each row counts."""
    counts = Counter(name for row in rows for name in row)
    known = {name: scale(name) for name, count in counts.items() if count >= word_cases}
    names = DictVectorizer()
    matrix = names.fit_transform([{k: v * known[k] for k, v in row.items() if k in known} for row in rows])
    model = LogisticRegression(C=strength, max_iter=2000).fit(matrix, labels, shares)
    return {
        label: {"bias": bias}
        | {name: weight * known[name] for name, weight in zip(names.feature_names_, row, strict=True)}
        for label, bias, row in zip(model.classes_[-len(model.coef_) :], model.intercept_, model.coef_, strict=True)
    }


def probability(weights: Weights, row: Features) -> float:
    odds = weights["bias"] + sum(weights.get(name, 0.0) * value for name, value in row.items())
    return 1 / (1 + math.exp(-odds))


def score(guesses: Sequence[bool], labels: Sequence[bool]) -> str:
    hits = sum(guess and label for guess, label in zip(guesses, labels, strict=True))
    return f"precision {hits / max(1, sum(guesses)):.1%}, recall {hits / sum(labels):.1%}, of {len(labels)} cases"


def write(table: str, comment: str, columns: Sequence[Weights]) -> None:
    rows = {name: [column.get(name, 0.0) for column in columns] for column in columns for name in column}
    kept = sorted((name, row) for name, row in rows.items() if max(map(abs, row)) >= SMALLEST_WEIGHT)
    lines = [f"# {comment}", *("\t".join([name, *(f"{weight:.3f}" for weight in row)]) for name, row in kept)]
    (FACTS / "src/local/weights" / table).write_text("\n".join(lines) + "\n", encoding="utf-8")
