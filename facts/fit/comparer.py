"""Fits the regression that says whether a later fact puts an earlier one out of date."""

import re
from dataclasses import dataclass
from itertools import combinations, product

import linear
from sources import Json, cases, digest, evidence_sessions, exchanges, signals, turn

FOLDS = 5
STRENGTH = 2.0
COMMENT = "Fitted by facts/fit, on LongMemEval (MIT) and own cases: without FLAN-T5's answers, and with them"


@dataclass
class Pair:
    clauses: tuple[Json, Json]
    label: str
    # Cases of one conversation, or with one earlier sentence, are in one fold.
    group: int


def shared_words(clauses: tuple[Json, Json]) -> int:
    earlier, later = (set(re.findall(r"\w{3,}", it["words"].lower())) for it in clauses)
    return len(earlier & later)


def own() -> list[Pair]:
    """The project's own cases. Where one is cut into several clauses, its label is of the two most alike."""
    rows = cases("pairs")
    texts = sorted({text for row in rows for text in row[1:]})
    clauses = dict(zip(texts, signals("clauses", ([turn(text)] for text in texts)), strict=True))
    best = (
        max(product(clauses[earlier], clauses[later]), key=shared_words, default=None) for _, earlier, later in rows
    )
    return [Pair(pair, row[0], int(digest(row[1]), 16)) for row, pair in zip(rows, best, strict=True) if pair]


def real(longmemeval: list[Json]) -> list[Pair]:
    """Each two clauses of one user that the table of labels has."""
    labels = {words: label for label, words in cases("verdicts")}
    sessions = ((at, session) for at, question in enumerate(longmemeval) for session in evidence_sessions(question))
    turns = [(at, it) for at, session in sessions for _, it in exchanges(session)]
    users: dict[int, list[Json]] = {}
    for (at, _), clauses in zip(turns, signals("clauses", (it for _, it in turns)), strict=True):
        users.setdefault(at, []).extend(clauses)
    pairs = ((at, pair) for at, clauses in users.items() for pair in combinations(clauses, 2))
    found = ((at, pair, labels.get(digest("\n".join(it["words"] for it in pair)))) for at, pair in pairs)
    return [Pair(pair, label, at) for at, pair, label in found if label]


def with_features(pairs: list[Pair]) -> list[tuple[Pair, linear.Features]]:
    asked = ([[it[part] for it in pair.clauses] for part in ("text", "kind")] for pair in pairs)
    return [(pair, dict(row)) for pair, row in zip(pairs, signals("pairs", asked), strict=True) if row]


def weights(rows: list[tuple[Pair, linear.Features]], without: str = "\0") -> linear.Weights:
    features = [{name: value for name, value in row.items() if not name.startswith(without)} for _, row in rows]
    return linear.fit(features, [pair.label == "replaces" for pair, _ in rows], STRENGTH)[True]


def fit(longmemeval: list[Json]) -> None:
    sets = {"own cases": with_features(own()), "LongMemEval": with_features(real(longmemeval))}
    rows = [it for listed in sets.values() for it in listed]
    folds = [weights([it for it in rows if it[0].group % FOLDS != fold]) for fold in range(FOLDS)]
    for name, listed in sets.items():
        guesses = [linear.probability(folds[pair.group % FOLDS], row) >= 0.5 for pair, row in listed]
        print(f"comparer, {name}:", linear.score(guesses, [pair.label == "replaces" for pair, _ in listed]))
    linear.write("comparer.tsv", COMMENT, [weights(rows, without="t5 "), weights(rows)])
