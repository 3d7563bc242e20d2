import asyncio
import json
import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from adapter_contract import ASKED, CALL, SYSTEM, TOLD, Chat, Contract, Script, follow_the_docs, stored, weather
from annals import UserMemory
from annals.integrations.llama_index import AnnalsMemory
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.llms import ChatMessage, TextBlock
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory, StaticMemoryBlock
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.workflow import Context

# Its workflows inspect their own deprecated attributes.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:inspect")


def model(script: Script, tool: str = "weather", **arguments: str) -> MockFunctionCallingLLM:
    def respond(messages: Sequence[ChatMessage], **_: Any) -> ChatMessage:
        step = script.reply((it.role.value, it.content or "") for it in messages)
        call = ToolCallBlock(tool_call_id=uuid.uuid4().hex, tool_name=tool, tool_kwargs=arguments)
        return ChatMessage(role="assistant", content=[TextBlock(text="Let me look."), call] if step == CALL else step)

    return MockFunctionCallingLLM(response_generator=respond, is_chat_model=True)


def run(agent: Any, text: str | None, **options: Any) -> None:
    async def awaited() -> None:
        await agent.run(text, **options)

    asyncio.run(awaited())


class LlamaChat(Chat):
    def start(self, user: Any, options: dict[str, Any]) -> None:
        self.agent = FunctionAgent(llm=model(self.script), tools=[weather], system_prompt=SYSTEM, streaming=False)
        self.memory = AnnalsMemory(user, **options)

    def run(self, text: str) -> None:
        """Its agents have no way that blocks."""
        asyncio.run(self.arun(text))

    async def arun(self, text: str) -> None:
        await self.agent.run(text, memory=self.memory)

    async def stream(self, text: str) -> None:
        self.agent.streaming = True
        handler = self.agent.run(text, memory=self.memory)
        assert [it async for it in handler.stream_events() if isinstance(it, AgentStream)]
        await handler

    def saved(self) -> str:
        return repr(self.memory.get_all())


class TestLlamaIndex(Contract):
    chat = LlamaChat


def test_the_docs_example(tmp_path: Path) -> None:
    script = Script("No.")
    follow_the_docs("LlamaIndex", tmp_path, script, model(script))


def test_a_react_agents_reasoning_is_not_stored(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script("Thought: Look.\nAction: weather\nAction Input: {}", "Thought: I know.\nAnswer: Miso.")
    run(ReActAgent(llm=model(script), tools=[weather]), ASKED, memory=AnnalsMemory(ana))
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_the_output_of_code_is_not_the_users(ana: UserMemory) -> None:
    def execute(code: str) -> str:
        return "2"

    script = Script("<execute>1 + 1</execute>", "Noted.")
    run(CodeActAgent(llm=model(script), code_execute_fn=execute), TOLD, memory=AnnalsMemory(ana))
    assert stored(ana) == [("user", TOLD), ("assistant", "Noted.")]


def test_memory_follows_a_handoff(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script("Miso.")
    triage = FunctionAgent(
        name="triage", description="Asks", llm=model(Script(CALL), "handoff", to_agent="vet", reason="Cats")
    )
    vet = FunctionAgent(name="vet", description="Answers", llm=model(script))
    run(AgentWorkflow([triage, vet], root_agent="triage"), ASKED, memory=AnnalsMemory(ana))
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_a_given_history_keeps_its_store_and_blocks_and_is_not_stored(ana: UserMemory) -> None:
    ana.add(TOLD)
    block = StaticMemoryBlock(static_content="Be brief.")
    script, history = Script("Miso."), Memory.from_defaults(session_id="main", memory_blocks=[block])
    earlier = [
        ChatMessage(role=role, content=text) for role, text in [("user", "Hi"), ("assistant", "Hi"), ("user", ASKED)]
    ]
    run(FunctionAgent(llm=model(script)), None, chat_history=earlier, memory=AnnalsMemory(ana, history=history))
    (_, system), *_, (_, asked) = script.prompts[0]
    assert "Be brief." in system and TOLD in asked and asked.endswith(ASKED)
    assert [it.text for it in ana.log(session="main")] == [ASKED, "Miso."] and len(history.get_all()) == 4


def test_a_saved_context_takes_its_memory_again(ana: UserMemory) -> None:
    agent, memory = FunctionAgent(llm=model(Script("Noted.", "Miso."))), AnnalsMemory(ana)

    async def talk() -> None:
        context = Context(agent)
        await agent.run(TOLD, ctx=context, memory=memory)
        with pytest.warns(Warning, match="memory"):
            saved = context.to_dict()
        await agent.run(ASKED, ctx=Context.from_dict(agent, saved), memory=memory)

    asyncio.run(talk())
    assert [text for _, text in stored(ana)] == [TOLD, "Noted.", ASKED, "Miso."]


class Library(BaseRetriever):
    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [NodeWithScore(node=TextNode(text="Cats purr."))]


@pytest.mark.parametrize("retrieves", [False, True])
def test_a_chat_engine_recalls_and_fills_in_no_variable(ana: UserMemory, retrieves: bool) -> None:
    odd = "My cat is called {query_str} {context_str} {name}."
    ana.add(odd)
    script, memory = Script("Odd."), AnnalsMemory(ana)
    if retrieves:
        ContextChatEngine.from_defaults(Library(), llm=model(script), memory=memory).chat(ASKED)
    else:
        SimpleChatEngine.from_defaults(llm=model(script), memory=memory).chat(ASKED)
    assert [json.loads(it) for it in re.findall('".*"', script.recalled())] == [odd]
    assert stored(ana)[1:] == [("user", ASKED), ("assistant", "Odd.")]
