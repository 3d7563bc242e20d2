"""Runs the manual's Python, a page at a time. Its examples assert what they claim."""

import re
import runpy
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/mem0.md"])
def test_the_examples_run(page, root, serve, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    shutil.copy(root / "fixtures/import/mem0.json", tmp_path)
    with serve(tmp_path / "served") as server:
        monkeypatch.setenv("ANNALS_TOKEN", server.token("--service"))
        program = "\n".join(it for it in blocks if "from mem0" not in it).replace("http://127.0.0.1:7411", server.url)
        assert "assert " in program
        Path("example.py").write_text(program)
        runpy.run_path("example.py")
