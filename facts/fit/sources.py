"""The data that weights are fitted on, and the Rust program that gives its signals."""

import gzip
import hashlib
import json
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FACTS = Path(__file__).resolve().parent.parent
SEED = 14
# A longer prompt is a pasted plan or log.
PROMPT_BYTES = 1200
REFUSAL = "the user said:\n"


def load(path: Path) -> list[Json]:
    data = path.read_bytes()
    rows: list[Json] = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    return rows


def cases(prefix: str) -> list[list[str]]:
    """The rows of the project's own model-labelled tables."""
    paths = sorted((FACTS / "fit/cases").glob(f"{prefix}*.tsv"))
    return [line.split("\t") for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def digest(words: str) -> str:
    """What a table of labels calls another's words, which it does not copy."""
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def turn(text: str, role: str = "user") -> Json:
    return {"role": role, "text": text}


def user_turns(longmemeval: list[Json]) -> list[str]:
    """Every distinct turn of a user, whether or not it bears on a question."""
    turns = (it for question in longmemeval for session in question["haystack_sessions"] for it in session)
    return sorted({it["content"] for it in turns if it["role"] == "user"})


def evidence_sessions(question: Json) -> list[list[Json]]:
    """The sessions that bear on one of LongMemEval's questions, in order of time."""
    sessions = zip(
        question["haystack_dates"], question["haystack_session_ids"], question["haystack_sessions"], strict=True
    )
    wanted = [(date, session) for date, name, session in sessions if name in question["answer_session_ids"]]
    return [session for _, session in sorted(wanted, key=lambda it: it[0])]


def exchanges(session: list[Json]) -> Iterator[tuple[Json, list[Json]]]:
    """Each turn of a user, and what the extractor is given for it: the two before it, and then itself."""
    for at, said in enumerate(session):
        if said["role"] == "user" and said["content"].strip():
            turns = session[max(0, at - 2) : at + 1]
            yield said, [turn(it["content"], it["role"]) for it in turns if it["content"].strip()]


def spoken(transcript: Json) -> list[Json]:
    """What was typed and answered in a Claude Code session."""
    found = []
    for record in transcript["records"]:
        content = record.get("message", {}).get("content") or []
        text = content if isinstance(content, str) else "\n".join(it.get("text", "") for it in content).strip()
        is_injected = record.get("isMeta") or record.get("isSidechain") or text.startswith(("<", "["))
        if text and not is_injected and (record["type"] == "assistant" or len(text) <= PROMPT_BYTES):
            found.append({"role": record["type"], "content": text})
    return found


def prompts(transcript: Json) -> Iterator[list[Json]]:
    """Each thing that was typed in a Claude Code session, to refuse a call too, after what the agent last said."""
    last: list[Json] = []
    for record in transcript["records"]:
        content = record.get("message", {}).get("content") or []
        for block in [{"text": content}] if isinstance(content, str) else content:
            text = (block.get("text") or str(block.get("content")).partition(REFUSAL)[2]).strip()
            if not text or record.get("isMeta") or record.get("isSidechain"):
                continue
            if record["type"] == "assistant":
                last = [turn(text, "assistant")]
            else:
                yield [*last, turn(text)]


def signals(task: str, rows: Iterable[Any]) -> list[Any]:
    """What `examples/signals` answers to each row, with the code and the weights as they are now."""
    build = ["cargo", "build", "--quiet", "--release", "--workspace", "--example", "signals"]
    subprocess.run(build, cwd=FACTS, check=True)
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    program = FACTS.parent / "target/release/examples/signals"
    done = subprocess.run([program, task], input=lines, text=True, stdout=subprocess.PIPE, check=True, cwd=FACTS)
    return [json.loads(line) for line in done.stdout.split("\n") if line]
