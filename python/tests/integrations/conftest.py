"""One store for all the adapters' tests, and no framework's tracing."""

import asyncio
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import annals
import pytest
from annals._local import Local

os.environ |= {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "OTEL_SDK_DISABLED": "true",
}
sys.path.append(str(Path(__file__).parent))
pytest.register_assert_rewrite("adapter_contract")


@pytest.fixture(scope="session")
def shared_memory(tmp_path_factory: pytest.TempPathFactory) -> Iterator[annals.Memory]:
    with annals.Memory(tmp_path_factory.mktemp("adapters") / "store") as memory:
        yield memory


@pytest.fixture
def ana(shared_memory: annals.Memory) -> annals.UserMemory:
    return shared_memory.user(f"ana-{uuid.uuid4().hex}")


@pytest.fixture
def ben(shared_memory: annals.Memory) -> annals.UserMemory:
    return shared_memory.user(f"ben-{uuid.uuid4().hex}")


@pytest.fixture(autouse=True)
def no_call_blocks_a_loop(monkeypatch: pytest.MonkeyPatch) -> None:
    call = Local.call

    def checked(*arguments: Any) -> bytes:
        with pytest.raises(RuntimeError, match="no running event loop"):
            asyncio.get_running_loop()
        return call(*arguments)

    monkeypatch.setattr(Local, "call", checked)
