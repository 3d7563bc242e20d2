"""Fits the regression that says whether an attribute which FLAN-T5 found is right."""

import linear
from sources import cases, signals, turn

STRENGTH = 30.0
FOLDS = 5


def fit() -> None:
    labels = {(text, predicate, value): label == "right" for label, text, predicate, value in cases("slots")}
    texts = sorted({text for text, _, _ in labels})
    found = enumerate(zip(texts, signals("slots", ([turn(text)] for text in texts)), strict=True))
    findings = ((at, (text, name, value), dict(row)) for at, (text, listed) in found for name, value, row in listed)
    rows = [(at % FOLDS, features, labels[key]) for at, key, features in findings if key in labels]

    def without(fold: int | None) -> linear.Weights:
        kept = [row for row in rows if row[0] != fold]
        return linear.fit([features for _, features, _ in kept], [label for *_, label in kept], STRENGTH)[True]

    folds = [without(fold) for fold in range(FOLDS)]
    guesses = [linear.probability(folds[fold], features) >= 0.5 for fold, features, _ in rows]
    print("slots:", linear.score(guesses, [label for *_, label in rows]))
    linear.write("slots.tsv", "Fitted by facts/fit, on own cases", [without(None)])
