#!/usr/bin/env python3
"""Fits what src/recall/associations.rs reads in one embedding model's vectors. It needs numpy, scipy and scikit-learn.

It learns from `cases/` alone, and writes src/recall/weights/MODEL.bin.
"""

import argparse
import json
import re
import struct
import subprocess
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from histories import CASES, own
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

Floats = NDArray[np.float32]

ROOT = Path(__file__).resolve().parents[2]
# The text by whose vector a store knows its model, as in src/store/models.rs.
PROBE = "On Tuesday we moved the archive from the cellar to a drier room upstairs."
EPOCHS, BATCH, RATE, SHARPNESS, NOISE = 5, 256, 1e-3, 20, 0.02
# How much of a request's own direction the map starts with, and how many of a situation's statements each request is paired with.
OWN_SHARE, PAIRED = 0.5, 12
WORD_PLACES, WORD_LETTERS = 8192, 6
# What a word counts for beside the vector, which sets how firmly its weight is held to zero.
WORD_SCALE = 0.25
# A word marks a kind if so many of its cases, and such a share, are of that kind. Without one, the log odds fall by this.
TELLING_COUNT, TELLING_SHARE, TELLING_POINTS = 4, 0.45, 2.5
SEED = 1


def embed(model: str, texts: Sequence[str]) -> Floats:
    command = ["cargo", "run", "--quiet", "--package", "annals-infer", "--example", "embed", model]
    lines = "\n".join(map(json.dumps, texts)).encode()
    output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True, cwd=ROOT).stdout
    return np.frombuffer(output, np.float32).reshape(len(texts), -1)


def rows(*paths: Path) -> list[list[str]]:
    return [line.split("\t") for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def pairs(needs: list[list[str]]) -> list[tuple[str, str]]:
    """Requests, each with a statement that it needs."""
    found, random = [(request, row[1]) for row in needs for request in row[2:]], np.random.default_rng(SEED)
    for situation in (CASES / "situations.txt").read_text(encoding="utf-8").split("# ")[1:]:
        requests, said = ([it[2:] for it in situation.splitlines() if it.startswith(sign)] for sign in ("? ", "- "))
        found += [(request, said[at]) for request in requests for at in random.permutation(len(said))[:PAIRED]]
    return found


def fit_needs(requests: Floats, statements: Floats, needed: NDArray[np.int64]) -> Floats:
    """The matrix that turns each request towards the statement that it needs, and from all others. Adam, on a softmax."""
    random, size = np.random.default_rng(SEED), requests.shape[1]
    change, mean, square = (np.zeros((size, size), np.float32) for _ in range(3))
    order = np.concatenate([random.permutation(len(requests)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, batch in enumerate(batches, 1):
        asked = requests[batch] + NOISE * random.standard_normal((len(batch), size), np.float32)
        odds = np.exp(SHARPNESS * (OWN_SHARE * asked + asked @ change) @ statements.T)
        errors = odds / odds.sum(axis=1, keepdims=True)
        errors[np.arange(len(batch)), needed[batch]] -= 1
        slope = asked.T @ (errors @ statements)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        change -= RATE * (1 - step / len(batches)) * direction
    return np.asarray(OWN_SHARE * np.eye(size) + change, np.float32)


def places(text: str) -> set[int]:
    words = [word[:WORD_LETTERS] for word in re.findall(r"[^\W_]+", text.lower())]
    return {zlib.crc32(word.encode()) % WORD_PLACES for word in [f"^{words[0]}", *words]}


def fit_head(name: str, model: str, cases: Sequence[tuple[str, bool]]) -> tuple[Floats, float]:
    """A logistic regression on each text's vector and words."""
    texts, labels = [text for text, _ in cases], np.array([label for _, label in cases])
    words = sparse.lil_array((len(texts), WORD_PLACES))
    for at, text in enumerate(texts):
        words[at, sorted(places(text))] = WORD_SCALE
    features, regression = sparse.hstack([embed(model, texts), words], "csr"), LogisticRegression(C=10, max_iter=1000)
    is_chosen = cross_val_predict(regression, features, labels, cv=StratifiedKFold(5, shuffle=True, random_state=SEED))
    right = np.sum(is_chosen & labels)
    print(f"{name}, cross-validated: precision {right / is_chosen.sum():.0%}, recall {right / labels.sum():.0%}")
    weights = regression.fit(features, labels).coef_[0]
    weights[-WORD_PLACES:] *= WORD_SCALE
    return weights, regression.intercept_[0]


def without_names(text: str) -> str:
    return re.sub(r"\b[A-Z][a-z]+", "someone", text)


def needing_a_telling_word(model: str, name: str, cases: Sequence[tuple[str, bool]]) -> tuple[Floats, float]:
    """A head that is seldom sure without a word that marks its kind. An odd name alone can mislead a vector."""
    weights, bias = fit_head(name, model, cases)
    everywhere = Counter(place for text, _ in cases for place in places(text))
    in_kind = Counter(place for text, is_of_kind in cases if is_of_kind for place in places(without_names(text)))
    telling = [
        it for it, count in in_kind.items() if count >= TELLING_COUNT and count >= TELLING_SHARE * everywhere[it]
    ]
    weights[np.array(telling) - WORD_PLACES] += TELLING_POINTS
    return weights, bias - TELLING_POINTS


def packed(weights: Floats, bias: float) -> bytes:
    """A row of the file: a scale and a bias as floats, then a byte for each weight."""
    scale = np.abs(weights).max() / 127
    return struct.pack("<2f", scale, bias) + bytes(np.round(weights / scale).astype(np.int8).tobytes())


def in_first_person(text: str) -> str:
    return re.sub(r"\buser\b", "I", re.sub(r"\buser's", "my", text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="its hub id")
    model = parser.parse_args().model

    needs = rows(*sorted(CASES.glob("needs/*.tsv")))
    requests, needed = zip(*pairs(needs), strict=True)
    statements = {text: at for at, text in enumerate(dict.fromkeys(needed))}
    matrix = fit_needs(
        embed(model, requests), embed(model, list(statements)), np.array([statements[it] for it in needed])
    )

    asked = [row[2] for row in needs] + [it.text for history in own() for it in history.questions if it.turns]
    prompts = [(row[0], True) for row in rows(CASES / "idle.txt")] + [(text, False) for text in asked]
    said = [(in_first_person(row[1]), row[0]) for row in needs + rows(*sorted(CASES.glob("standing*.tsv")))]
    # Small talk and an assistant's sentences are nearly all neither.
    talk = [
        it["text"] for history in own() for it in history.episodes if it.get("role") != "user" and it["text"].isascii()
    ]
    said += [(re.split(r"(?<=[.!?]) |\n", text)[0], "-") for text in talk if re.match(r"\w", text)]
    heads = [
        fit_head("idle", model, prompts),
        needing_a_telling_word(model, "vital", [(text, label == "V") for text, label in said]),
        fit_head("instruction", model, [(text, label == "I") for text, label in said]),
    ]

    functions = [(embed(model, [PROBE])[0], 0.0), *heads, *((column, 0.0) for column in matrix.T)]
    path = ROOT / "src/recall/weights" / f"{model.split('/')[-1]}.bin"
    path.write_bytes(b"".join(packed(*function) for function in functions))


if __name__ == "__main__":
    main()
