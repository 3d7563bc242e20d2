import subprocess
import sys

import pytest

FRAMEWORKS = ["agents", "langchain", "langchain_core", "langgraph", "llama_index", "pydantic", "pydantic_ai"]


def python(code: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-c", f"import sys; {code}"], capture_output=True, text=True, check=False)


def test_annals_imports_no_framework() -> None:
    assert python(f"import annals.integrations; print(sys.modules.keys() & {FRAMEWORKS})").stdout == "set()\n"


@pytest.mark.parametrize(
    ("adapter", "packages"),
    [
        ("langgraph", "langchain langgraph"),
        ("llama_index", "llama-index-core"),
        ("openai_agents", "openai-agents"),
        ("pydantic_ai", "pydantic-ai-slim"),
    ],
)
def test_an_adapter_without_its_framework_says_what_to_install(adapter: str, packages: str) -> None:
    failed = python(f"sys.modules.update(dict.fromkeys({FRAMEWORKS})); import annals.integrations.{adapter}")
    assert failed.stderr.endswith(f"run `pip install --upgrade {packages}`\n")
