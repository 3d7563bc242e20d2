"""LoCoMo and LongMemEval in their published formats, and the project's own cases, as episodes and questions."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Question:
    """What is asked, and the keys and sessions of the turns that answer it."""

    user: str
    text: str
    turns: frozenset[str]
    sessions: frozenset[str]
    now: str | None = None
    kind: str = ""
    # What a context must show: one spelling from each group.
    words: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class History:
    """One user's episodes, and the questions about them."""

    episodes: list[Json]
    questions: list[Question]


def read(path: Path) -> list[History]:
    """A data set's file, or a folder of the project's own cases."""
    if path.is_dir():
        return own(path)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [_locomo(item) if "qa" in item else _longmemeval(item) for item in json.load(file)]


def _time(text: str, layout: str) -> str:
    return datetime.strptime(text, layout).replace(tzinfo=UTC).isoformat()


def _locomo(item: Json) -> History:
    user, conversation = item["sample_id"], item["conversation"]

    def episodes() -> Iterator[Json]:
        for session, turns in conversation.items():
            for turn in turns if isinstance(turns, list) else []:
                caption = turn.get("blip_caption")
                yield {
                    "user": user,
                    "key": turn["dia_id"],
                    "session": session,
                    "speaker": turn["speaker"],
                    "time": _time(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y"),
                    "text": f"{turn['text']} [image: {caption}]" if caption else turn["text"],
                }

    history = History(list(episodes()), [])
    sessions = {episode["key"]: episode["session"] for episode in history.episodes}
    for qa in item["qa"]:
        # Evidence is not spelled consistently, so only its numbers are read: a session's, then a turn's.
        pairs = re.findall(r"(\d+):0*(\d+)", " ".join(qa["evidence"]))
        turns = frozenset(f"D{session}:{turn}" for session, turn in pairs).intersection(sessions)
        if turns:
            history.questions.append(Question(user, qa["question"], turns, frozenset(sessions[key] for key in turns)))
    return history


def _longmemeval(item: Json) -> History:
    user, layout = item["question_id"], "%Y/%m/%d (%a) %H:%M"
    episodes, turns, sessions = [], set(), set()
    for number, messages in enumerate(item["haystack_sessions"]):
        # The published ids say which sessions hold the answer, so they are not used.
        session, time = f"s{number}", _time(item["haystack_dates"][number], layout)
        if item["haystack_session_ids"][number] in item["answer_session_ids"]:
            sessions.add(session)
        for place, message in enumerate(messages):
            key, role, text = f"{session}:{place}", message["role"], message["content"]
            if text.strip():
                episodes.append(
                    {"user": user, "key": key, "session": session, "role": role, "time": time, "text": text}
                )
                turns.update([key] if message.get("has_answer") else [])
    now = _time(item["question_date"], layout)
    return History(episodes, [Question(user, item["question"], frozenset(turns), frozenset(sessions), now)])


def own(folder: Path = CASES / "histories") -> list[History]:
    return [_own(path) for path in sorted(folder.glob("*.txt"))]


def _own(path: Path) -> History:
    """`cases/README.md` gives the format."""
    history, labelled, session, time = History([], []), dict[str, Json](), "", datetime.min.replace(tzinfo=UTC)
    for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
        if line.startswith("# "):
            session, time = line.split()[1], datetime.fromisoformat(f"{line.split()[2]}Z")
        elif line.startswith("? "):
            kind, text, labels, words = map(str.strip, line[2:].split("|"))
            evidence, now = [labelled[it] for it in labels.split()], (time + timedelta(days=3)).isoformat()
            turns, sessions = (frozenset(it[field] for it in evidence) for field in ("key", "session"))
            groups = tuple(tuple(map(str.strip, group.split("/"))) for group in words.split(";") if group)
            history.questions.append(Question(path.stem, text, turns, sessions, now, kind, groups))
        else:
            who, said = line.split(": ", 1)
            text, *label = re.split(r"\s*\{([a-z0-9-]+)\}$", said)
            time += timedelta(seconds=40)
            episode = {"user": path.stem, "key": str(len(history.episodes)), "session": session}
            episode |= {"time": time.isoformat(), "text": text.replace("\\n", "\n")}
            history.episodes.append(episode | {"role" if who in ("user", "assistant") else "speaker": who})
            labelled |= dict.fromkeys(label[:1], history.episodes[-1])
    return history
