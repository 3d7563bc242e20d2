"""Gives a built `annals` real work, of the kinds that differ between systems. It downloads the embedding model.

python smoke.py PROGRAM
python smoke.py --wine PROGRAM
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

SECRET = "zanzibar"


def run(command: list[str], stdin: str = "") -> str:
    done = subprocess.run(command, check=False, input=stdin, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    assert "warning" not in done.stderr, f"{command} warned:\n{done.stderr}"
    return done.stdout


def holders(folder: str, text: str) -> list[Path]:
    return [file for file in Path(folder).rglob("*") if file.is_file() and text.encode() in file.read_bytes().lower()]


class Annals:
    def __init__(self, program: Path, wine: bool) -> None:
        self.wine = ["wine"] if wine else []
        self.program = [*self.wine, str(program.absolute())]
        # Quotes are needed for this name, and Wine has no PowerShell to read them.
        self.store = "store" if wine else "Ana's störe"

    def command(self, *words: str) -> list[str]:
        return [*self.program, *words, *([] if "--store" in words else ["--store", self.store])]

    def __call__(self, *words: str) -> str:
        return run(self.command(*words))

    def shell(self, client: str, line: str) -> list[str]:
        """How the client would run a hook's line."""
        if self.wine:
            return [*self.wine, *(shlex.split(line) if client == "claude-code" else ["cmd", "/c", line])]
        if sys.platform == "win32" and client != "claude-code":
            return ["powershell", "-NoProfile", "-Command", line]
        return [shutil.which("bash") or "bash", "-c", line]

    @contextmanager
    def server(self) -> Iterator[Any]:
        """An MCP server, which keeps the store's files open and mapped, as a function that searches through it."""
        command = self.command("mcp", "--setting", "consolidation.background=false")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:

            def send(**message: Any) -> Any:
                assert process.stdin and process.stdout
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())["result"] if "id" in message else None

            def search(query: str) -> str:
                result = send(id=2, method="tools/call", params={"name": "search", "arguments": {"query": query}})
                assert not result.get("isError"), result
                return json.dumps(result).lower()

            client = {"name": "smoke", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            send(id=1, method="initialize", params=hello)
            send(method="notifications/initialized")
            yield search


def remember_and_search_by_meaning(annals: Annals) -> None:
    annals("add", f"The safe opens with the word {SECRET}.", "--session", "safe")
    notes = [f"Invoice {number} was paid." for number in range(20)] + ["My beagle chews slippers."]
    Path("notes.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in notes))
    annals("import", "notes.jsonl")
    assert "beagle" in annals("search", "dog", "--limit", "1")


def write_from_several_processes(annals: Annals) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: annals("add", f"Parcel {number} has arrived."), range(8)))
    assert annals("export").count("has arrived") == 8


def snapshot_and_restore(annals: Annals) -> None:
    Path("snapshot").mkdir()
    annals("snapshot", "snapshot")
    annals("restore", "snapshot", "--store", "restored")
    assert annals("export", "--store", "restored") == annals("export")


def rebuild_and_forget_under_a_reader(annals: Annals) -> None:
    annals("rebuild")
    annals("snapshot", f"{annals.store}/snapshots/kept")
    with annals.server() as search:
        assert SECRET in search("What opens the safe?")
        annals("rebuild")
        assert SECRET in search("What opens the safe?") and holders(annals.store, SECRET)
        annals("forget", "--session", "safe", "--yes")
        assert SECRET not in search("What opens the safe?") and "beagle" in search("dog")
        annals("add", "The kettle is broken.")
        assert "kettle" in search("kettle")
    assert not holders(annals.store, SECRET), holders(annals.store, SECRET)
    assert not list(Path(annals.store).rglob(".annals-deleted-*"))
    annals("verify")
    annals("restore", f"{annals.store}/snapshots/kept", "--store", "scrubbed")
    left = annals("export", "--store", "scrubbed")
    assert SECRET not in left and "beagle" in left


def set_up_agents_and_run_their_hooks(annals: Annals) -> None:
    records = {
        "claude-code": {"type": "user", "message": {"content": "Hello from claude-code"}},
        "codex": {"type": "event_msg", "payload": {"type": "user_message", "message": "Hello from codex"}},
    }
    for client, file in [("claude-code", Path("claude/settings.json")), ("codex", Path("codex/hooks.json"))]:
        annals("setup", client)
        assert json.loads(annals("--json", "setup", client))["changes"] == []
        line = json.loads(file.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"]
        Path(f"{client}.jsonl").write_text(json.dumps(records[client]) + "\n")
        run(annals.shell(client, line), json.dumps({"hook_event_name": "Stop", "transcript_path": f"{client}.jsonl"}))
        assert f"Hello from {client}" in annals("export"), line
        annals("setup", client, "--remove")
        assert "Stop" not in file.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wine", action="store_true")
    parser.add_argument("program", type=Path)
    annals = Annals(**vars(parser.parse_args()))
    for name in [name for name in os.environ if name.startswith("ANNALS_") or name == "HF_HUB_CACHE"]:
        del os.environ[name]
    os.environ.update(
        HF_HOME="models", CLAUDE_CONFIG_DIR="claude", CODEX_HOME="codex", ANNALS_HOOK_DEADLINE_MS="120000"
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        for step in [
            remember_and_search_by_meaning,
            write_from_several_processes,
            snapshot_and_restore,
            rebuild_and_forget_under_a_reader,
            set_up_agents_and_run_their_hooks,
        ]:
            step(annals)
            print("passed:", step.__name__.replace("_", " "), flush=True)


if __name__ == "__main__":
    main()
