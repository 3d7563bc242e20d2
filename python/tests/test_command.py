"""The `annals` command of the wheel."""

import json
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import annals

SCRIPT = Path(sysconfig.get_path("scripts"), "annals")


def run(*words, check=False, **options):
    return subprocess.run([SCRIPT, *words], capture_output=True, text=True, check=check, **options)


def test_it_shares_a_store_with_the_package_and_gives_its_exit_codes(tmp_path):
    assert run("--version").stdout.split() == ["annals", annals.__version__]
    added = json.loads(run("--store", tmp_path, "--json", "add", "-", input="Zoë").stdout)
    assert annals.Memory(tmp_path).user().get(added["id"]).text == "Zoë"
    assert [run("--store", tmp_path, *it).returncode for it in [["add", ""], ["add"], ["hook", "--wrong"]]] == [1, 2, 0]


def test_setup_names_the_script_and_not_python(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    run("setup", "claude-code", check=True)
    assert json.loads((tmp_path / ".claude.json").read_text())["mcpServers"]["annals"]["command"] == str(SCRIPT)


def test_ctrl_c_ends_it(tmp_path):
    command = [SCRIPT, "--store", tmp_path, "search", "--batch", "--mode", "keyword"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it, and so would its child.
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(b'{"query": "hi"}\n')
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_it_starts_without_the_packages_classes():
    program = "import sys, annals.__main__; print(*sorted(it for it in sys.modules if it.startswith('annals')))"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["annals", "annals.__main__", "annals._native"]
