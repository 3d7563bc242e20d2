#!/usr/bin/env python3
"""Replays Claude Code's transcripts through the hooks, and prints what each prompt and failed call is given, as JSON lines.

All the records are played in the order of their times, so that no session is told the future of one that overlaps it. Before each
replayed session, what has been said so far is imported, embedded and consolidated, as the MCP server would have it. The hooks are
told each record's branch and time, in place of what the checkout and the clock say today.
"""

import argparse
import heapq
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from histories import Json


def records(transcript: Path) -> list[Json]:
    every = (json.loads(line) for line in transcript.read_bytes().splitlines() if line.strip())
    return [it for it in every if it.get("type") in ("user", "assistant")]


def events(record: Json) -> Iterator[tuple[str, str, str]]:
    """The hooks that a record stands for, each with its input's field and text."""
    if record["type"] != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return
    content = record["message"]["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "text" and not block["text"].lstrip().startswith(("<", "[")):
            yield "UserPromptSubmit", "prompt", block["text"]
        elif block.get("is_error") and isinstance(block["content"], str):
            yield "PostToolUseFailure", "error", block["content"]


def replay(annals: list[str], session: list[Json], transcript: Path, lines: list[Json]) -> Iterator[str]:
    """Gives the time of each record before it plays it, and adds what the hooks say to `lines`."""

    def hook(event: str, record: Json, **fields: str) -> str:
        where = {"session_id": session[0]["sessionId"], "cwd": session[0]["cwd"], "transcript_path": str(transcript)}
        sent = json.dumps({"hook_event_name": event, **where, **fields}).encode()
        command = [*annals, "hook", "--deadline-ms=60000", f"--now={record['timestamp']}"]
        if record.get("gitBranch") not in (None, "", "HEAD"):
            command.append(f"--branch={record['gitBranch']}")
        answer = subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=True).stdout
        return str(json.loads(answer)["hookSpecificOutput"]["additionalContext"]) if answer else ""

    def play(event: str, record: Json, text: str, **fields: str) -> None:
        given = hook(event, record, **fields)
        where = {"session": transcript.stem, "time": record["timestamp"], "branch": record.get("gitBranch")}
        lines.append({**where, "event": event, "text": text, "given": given})

    for at, record in enumerate(session):
        if at and any(field == "prompt" for _, field, _ in events(record)):
            hook("Stop", session[at - 1])
        yield record["timestamp"]
        if at == 0:
            # To a session that the hooks captured, an import adds only its latest turn, and waits for it to be embedded.
            for command in (["import", str(transcript.parent)], ["consolidate"]):
                subprocess.run([*annals, *command], stdout=subprocess.DEVNULL, check=True)
            play("SessionStart", record, "", source="startup")
        for event, field, text in events(record):
            play(event, record, text, **{field: text})
        append(transcript, record)
    hook("SessionEnd", session[-1])


def write(session: list[Json], transcript: Path) -> Iterator[str]:
    """Gives the time of each record before it writes it."""
    for record in session:
        yield record["timestamp"]
        append(transcript, record)


def append(transcript: Path, record: Json) -> None:
    with transcript.open("a", encoding="utf-8") as file:
        print(json.dumps(record), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", help="the binary")
    parser.add_argument("transcripts", type=Path, help="a folder such as ~/.claude/projects")
    parser.add_argument("--store", required=True, help="a new store")
    parser.add_argument("--imported", type=int, default=50, help="how many of the earliest sessions to import")
    parser.add_argument("--replayed", type=int, default=10, help="how many of those after them to replay")
    arguments = parser.parse_args()

    annals = [arguments.annals, "--store", arguments.store]
    starts = {
        path: first[0]["timestamp"] for path in arguments.transcripts.glob("*/*.jsonl") if (first := records(path))
    }
    paths = sorted(starts, key=starts.__getitem__)
    given: dict[Path, list[Json]] = {path: [] for path in paths[arguments.imported :][: arguments.replayed]}
    with tempfile.TemporaryDirectory() as scratch:
        players = [write(records(path), Path(scratch, path.name)) for path in paths[: arguments.imported]]
        players += [replay(annals, records(path), Path(scratch, path.name), lines) for path, lines in given.items()]
        for _ in heapq.merge(*players):
            pass
    for lines in given.values():
        for line in lines:
            print(json.dumps(line))


if __name__ == "__main__":
    main()
