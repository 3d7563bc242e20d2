#!/usr/bin/env python3
"""Replays Claude Code's transcripts through the hooks, and prints what each prompt and failed call is given, as JSON lines.

Earlier sessions are imported first. Between sessions the store is embedded and consolidated, as the MCP server would have it.
"""

import argparse
import json
import os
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


def replay(annals: list[str], session: list[Json], transcript: Path) -> Iterator[Json]:
    def hook(event: str, **fields: str) -> str:
        where = {"session_id": session[0]["sessionId"], "cwd": session[0]["cwd"], "transcript_path": str(transcript)}
        sent = json.dumps({"hook_event_name": event, **where, **fields}).encode()
        unhurried = {**os.environ, "ANNALS_HOOK_DEADLINE_MS": "60000"}
        answer = subprocess.run([*annals, "hook"], input=sent, stdout=subprocess.PIPE, env=unhurried, check=True).stdout
        return str(json.loads(answer)["hookSpecificOutput"]["additionalContext"]) if answer else ""

    yield {"event": "SessionStart", "text": "", "given": hook("SessionStart", source="startup")}
    with transcript.open("w", encoding="utf-8", buffering=1) as file:
        for record in session:
            for event, field, text in events(record):
                if field == "prompt":
                    hook("Stop")
                yield {"event": event, "text": text, "given": hook(event, **{field: text})}
            print(json.dumps(record), file=file)
    hook("SessionEnd")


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
    earlier = paths[: arguments.imported]
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths[arguments.imported :][: arguments.replayed]:
            # Of a session that the hooks captured, an import adds nothing, and waits for it to be embedded.
            for command in (["import", *map(str, earlier)], ["consolidate"]):
                subprocess.run([*annals, *command], stdout=subprocess.DEVNULL, check=True)
            earlier = [Path(scratch, path.name)]
            for line in replay(annals, records(path), earlier[0]):
                print(json.dumps({"session": path.stem, **line}), flush=True)


if __name__ == "__main__":
    main()
