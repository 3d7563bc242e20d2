"""LoCoMo and LongMemEval, in their published formats, as episodes and questions."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """What is asked, and the keys and sessions of the turns that answer it."""

    user: str
    text: str
    turns: frozenset[str]
    sessions: frozenset[str]
    now: str | None = None


@dataclass(frozen=True)
class History:
    """One user's episodes, and the questions about them."""

    episodes: list[Json]
    questions: list[Question]


def read(path: Path) -> list[History]:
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
