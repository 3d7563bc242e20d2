"""Fits the regressions that say whether a remark to a coding agent is a rule, and whether that is an instruction."""

from dataclasses import dataclass

import linear
from sources import Json, cases, digest, prompts, signals, turn

FOLDS = 10
STRENGTH = 2.0
WORD_CASES = 3
OWN_SHARE = 0.5
KIND_STRENGTH = 3.0
# As in src/local/rules.rs.
LIKELY = 0.47
# A remark is labelled by a quote if they share this many characters, or nearly all of either.
SHARED = 20
COMMENT = "Fitted by facts/fit, on entireio/cli's sessions (MIT) and own cases: rule, instruction"


@dataclass
class Remark:
    features: linear.Features
    # None beside a rule in one prompt, where only the chief sentence was labelled.
    label: str | None


@dataclass
class Prompt:
    remarks: list[Remark]
    holds_a_rule: bool
    session: int


def own() -> list[Remark]:
    """The project's own cases, of which far more are rules than in real sessions. The feature `own` takes that up."""
    rows = cases("remarks")
    before = turn("I have added the option to the command.", "assistant")
    found = zip(rows, signals("remarks", ([before, turn(text)] for _, text in rows)), strict=True)
    return [Remark(dict(remarks[0][1]) | {"own": 1.0}, label) for (label, _), remarks in found if remarks]


def real(coding: list[Json]) -> list[Prompt]:
    """The prompts that the table of labels has. A label gives the characters of its quote, with single spaces."""
    labels: dict[str, list[tuple[str, range]]] = {}
    for kind, name, *ends in cases("prompts"):
        labels.setdefault(name, []).extend([(kind, range(*map(int, ends)))] if ends else [])

    def prompt(session: int, text: str, remarks: list[tuple[str, list[tuple[str, float]]]]) -> Prompt:
        quotes = labels[digest(text)]

        def label(words: str) -> str | None:
            start = text.find(words)
            for kind, quote in quotes:
                shared = min(quote.stop, start + len(words)) - max(quote.start, start)
                if shared >= min(SHARED, 0.7 * len(quote), 0.9 * len(words)):
                    return kind
            return None if quotes else "none"

        return Prompt([Remark(dict(row), label(spaced(words))) for words, row in remarks], bool(quotes), session)

    said = [(at, spaced(it[-1]["text"]), it) for at, transcript in enumerate(coding) for it in prompts(transcript)]
    said = [it for it in said if digest(it[1]) in labels]
    found = zip(said, signals("remarks", (turns for *_, turns in said)), strict=True)
    return [prompt(session, text, remarks) for (session, text, _), remarks in found]


def without_own(row: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in row.items() if name != "own"}


def spaced(text: str) -> str:
    return " ".join(text.split())


def weights(written: list[Remark], said: list[Prompt]) -> linear.Weights:
    remarks = written + [remark for prompt in said for remark in prompt.remarks if remark.label]
    rows, labels = [it.features for it in remarks], [it.label != "none" for it in remarks]
    return linear.fit(rows, labels, STRENGTH, [OWN_SHARE if "own" in row else 1.0 for row in rows], WORD_CASES)[True]


def fit(coding: list[Json]) -> None:
    written, said = own(), real(coding)
    for name, helped_by in (("with own cases", written), ("without them", [])):
        folds = [weights(helped_by, [it for it in said if it.session % FOLDS != fold]) for fold in range(FOLDS)]
        guesses = [
            any(linear.probability(folds[it.session % FOLDS], remark.features) >= LIKELY for remark in it.remarks)
            for it in said
        ]
        print(f"rules, real prompts, {name}:", linear.score(guesses, [it.holds_a_rule for it in said]))
    rules = [it for it in written + [it for prompt in said for it in prompt.remarks] if it.label not in (None, "none")]
    rows = [without_own(it.features) for it in rules]
    kinds = linear.fit(rows, [it.label == "instruction" for it in rules], KIND_STRENGTH)
    linear.write("rules.tsv", COMMENT, [without_own(weights(written, said)), kinds[True]])
