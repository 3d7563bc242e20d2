"""Fits the regressions that say whether a clause is worth keeping, and as what kind of fact."""

from dataclasses import dataclass

import linear
from sources import Json, cases, digest, evidence_sessions, exchanges, signals, spoken, turn

KINDS = ("state", "event", "plan", "instruction", "decision")
FOLDS = 5
STRENGTH = 0.3
KIND_STRENGTH = 2.0
COMMENT = (
    f"Fitted by facts/fit, on LongMemEval (MIT), entireio/cli's sessions (MIT) and own cases: worth, {', '.join(KINDS)}"
)


@dataclass
class Clause:
    features: linear.Features
    label: str
    # Cases of one conversation are in one fold.
    conversation: int


def own() -> list[Clause]:
    """The project's own cases. Where one is cut into several clauses, its label is the longest's."""
    rows = cases("clauses")
    turns = ([*(turn(question, "assistant") for question in asked), turn(text)] for _, text, *asked in rows)
    longest = (max(found, key=lambda it: len(it["words"]), default=None) for found in signals("clauses", turns))
    return [
        Clause(dict(it["features"]), row[0], at) for at, (row, it) in enumerate(zip(rows, longest, strict=True)) if it
    ]


def labelled(conversations: list[list[list[Json]]]) -> list[Clause]:
    """The clauses of real conversations, each a list of sessions, that the tables of labels have."""
    labels = {words: label for label, words in cases("labels")}
    turns = [
        (at, it) for at, sessions in enumerate(conversations) for session in sessions for _, it in exchanges(session)
    ]
    found = zip(turns, signals("clauses", (it for _, it in turns)), strict=True)
    clauses = ((at, it, labels.get(digest(it["words"]))) for (at, _), clauses in found for it in clauses)
    return [Clause(dict(it["features"]), label, at) for at, it, label in clauses if label]


def worth(clauses: list[Clause]) -> linear.Weights:
    return linear.fit([it.features for it in clauses], [it.label != "none" for it in clauses], STRENGTH)[True]


def kinds(clauses: list[Clause]) -> dict[str, linear.Weights]:
    kept = [it for it in clauses if it.label != "none"]
    return linear.fit([it.features for it in kept], [it.label for it in kept], KIND_STRENGTH)


def fit(longmemeval: list[Json], coding: list[Json]) -> None:
    sets = {
        "own cases": own(),
        "LongMemEval": labelled([evidence_sessions(question) for question in longmemeval]),
        "coding": labelled([[spoken(transcript)] for transcript in coding]),
    }
    clauses = [it for listed in sets.values() for it in listed]
    folds = [worth([it for it in clauses if it.conversation % FOLDS != fold]) for fold in range(FOLDS)]
    for name, listed in sets.items():
        guesses = [linear.probability(folds[it.conversation % FOLDS], it.features) >= 0.5 for it in listed]
        print(f"chooser, {name}:", linear.score(guesses, [it.label != "none" for it in listed]))
    by_kind = kinds(clauses)
    linear.write("chooser.tsv", COMMENT, [worth(clauses), *(by_kind[kind] for kind in KINDS)])
