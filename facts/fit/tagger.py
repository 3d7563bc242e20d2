"""Fits the tagger to the parts of speech that spaCy gives chat, and lists the words that mark a text as English."""

import random
import re
from collections import Counter
from collections.abc import Iterator

import spacy
from sources import FACTS, SEED, Json, cases, signals, user_turns

TEACHER = "en_core_web_md"
SENTENCES = 40_000
COMMON_IN_TEXTS = 6
# Penn's tags for each of `Tag::ALL`, in order. Any other is a sign.
TAGS = (
    "NN FW ADD XX, NNS, NNP NNPS, PRP, PRP$, POS, DT PDT, JJ JJR JJS AFX, RB RBR RBS, CD, IN RP, TO, CC, MD, VB, VBP,"
    " VBZ, VBD, VBN, VBG, WDT WP WP$ WRB, UH, EX"
)
INDEX = {tag: index for index, group in enumerate(TAGS.split(", ")) for tag in group.split()}
SIGN = max(INDEX.values()) + 1
SUBJECT = re.compile(r"I(?:'m|'ve)? ")


def taught(texts: list[str]) -> Iterator[Json]:
    """Each text with its tags by byte, and some again as people type: in lower case, or without the "I"."""
    teacher, chance = spacy.load(TEACHER, enable=["tok2vec", "tagger"]), random.Random(SEED)
    for text in teacher.pipe(texts, batch_size=256):
        tags = [(len(text.text[: word.idx].encode()), INDEX.get(word.tag_, SIGN)) for word in text]
        yield {"text": text.text, "tags": tags}
        if text.text.isascii() and not text.text.islower() and chance.random() < 0.2:
            yield {"text": text.text.lower(), "tags": tags}
        if text.text.isascii() and (subject := SUBJECT.match(text.text)) and chance.random() < 0.15:
            rest, cut = text.text[subject.end() :], subject.end()
            yield {"text": rest[:1].upper() + rest[1:], "tags": [(at - cut, tag) for at, tag in tags if at >= cut]}


def lessons(longmemeval: list[Json]) -> list[Json]:
    """Writes the common words, and gives the tagged sentences."""
    turns, chance = [turn for turn in user_turns(longmemeval) if len(turn) < 1500], random.Random(SEED)
    own = sorted({text for row in cases("clauses") + cases("pairs") for text in row[1:]})
    english = [text for text in turns if re.search(r"\b(?:the|you|and)\b", text)] + own * 2
    counts = Counter(word for text in english for word in set(re.findall(r"\b[a-z]{2,}\b|\b[ai]\b", text.lower())))
    common = sorted({word for word, count in counts.items() if count >= COMMON_IN_TEXTS} | {"ca", "wo"})
    (FACTS / "src/english/common_words.txt").write_text("\n".join(common) + "\n")

    sentences = sorted({it.strip() for turn in turns for it in re.split(r"(?<=[.!?])\s+|\n", turn) if it.strip()})
    rows = list(taught(chance.sample(sentences, min(SENTENCES, len(sentences))) + own * 2))
    chance.shuffle(rows)
    return rows


def fit(longmemeval: list[Json]) -> None:
    print("tagger:", *signals("tagger", lessons(longmemeval)))
