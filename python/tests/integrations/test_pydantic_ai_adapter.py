import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic_ai.models
from adapter_contract import ASKED, CALL, SYSTEM, TOLD, Chat, Contract, Script, follow_the_docs, stored, weather
from annals import UserMemory
from annals.integrations.pydantic_ai import AnnalsCapability
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool, ToolReturn
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, FunctionModel

pydantic_ai.models.ALLOW_MODEL_REQUESTS = False
Agent.instrument_all(False)


def model(script: Script) -> FunctionModel:
    def step(messages: list[ModelMessage], info: AgentInfo) -> str:
        parts = [part for it in messages for part in it.parts]
        turns = [
            ("user" if isinstance(it, UserPromptPart) else "other", str(getattr(it, "content", ""))) for it in parts
        ]
        return script.reply([("system", info.instructions or ""), *turns])

    def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        text = step(messages, info)
        if text == CALL:
            return ModelResponse([TextPart("Let me look."), ToolCallPart("weather", {})])
        return ModelResponse([ToolCallPart(info.output_tools[0].name, text) if info.output_tools else TextPart(text)])

    async def stream(messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[Any]:
        text = step(messages, info)
        for delta in [{0: DeltaToolCall("weather", "{}", tool_call_id=uuid.uuid4().hex)}] if text == CALL else text:
            yield delta

    return FunctionModel(respond, stream_function=stream)


def agent_with(script: Script, capability: AnnalsCapability, **options: Any) -> Agent[Any, Any]:
    return Agent(model(script), instructions=SYSTEM, capabilities=[capability], **{"tools": [weather], **options})


class PydanticChat(Chat):
    def start(self, user: Any, options: dict[str, Any]) -> None:
        self.agent = agent_with(self.script, AnnalsCapability(user, **options))
        self.history: list[ModelMessage] = []

    def run(self, text: str) -> None:
        self.history = self.agent.run_sync(text, message_history=self.history).all_messages()

    async def arun(self, text: str) -> None:
        self.history = (await self.agent.run(text, message_history=self.history)).all_messages()

    async def stream(self, text: str) -> None:
        async with self.agent.run_stream(text, message_history=self.history) as result:
            assert [it async for it in result.stream_text(debounce_by=None)]
        self.history = result.all_messages()

    def saved(self) -> str:
        return repr(self.history)


class TestPydanticAI(Contract):
    chat = PydanticChat


@dataclass
class Cat:
    name: str


def test_the_docs_example(tmp_path: Path) -> None:
    script = Script("No.")
    follow_the_docs("Pydantic AI", tmp_path, script, model(script))


def test_one_agent_serves_many_users(ana: UserMemory, ben: UserMemory) -> None:
    script = Script("Noted.", "No idea.", "Miso.")
    agent = agent_with(script, AnnalsCapability(lambda ctx: ctx.deps))
    for user, text in [(ana, TOLD), (ben, ASKED), (ana, ASKED)]:
        agent.run_sync(text, deps=user)
    assert script.recalled(1) == "" and TOLD in script.recalled(2)
    assert stored(ben) == [("user", ASKED), ("assistant", "No idea.")]


def test_neither_a_tools_content_nor_a_refused_answer_is_stored(ana: UserMemory) -> None:
    def weather() -> ToolReturn:
        return ToolReturn("Sunny.", content="I live in Oslo.")

    ana.add(TOLD)
    script = Script(CALL, "Tom.", "Miso.")
    agent = agent_with(script, AnnalsCapability(ana), tools=[weather])

    @agent.output_validator
    def check(output: str) -> str:
        if output != "Miso.":
            raise ModelRetry("Try again.")
        return output

    agent.run_sync([ASKED, BinaryContent(b"", media_type="image/png")])
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_a_run_that_waits_for_approval_is_stored_when_it_ends(ana: UserMemory) -> None:
    script = Script('{"name": "Miso"}', CALL, '{"name": "Miso"}')
    tools = [Tool(weather, requires_approval=True)]
    agent = agent_with(script, AnnalsCapability(ana), tools=tools, output_type=[Cat, DeferredToolRequests])
    paused = agent.run_sync(ASKED, message_history=agent.run_sync(TOLD).all_messages())
    assert len(stored(ana)) == 2
    approved = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    history = ModelMessagesTypeAdapter.validate_json(paused.all_messages_json())
    agent.run_sync(message_history=history, deferred_tool_results=approved)
    assert [text for _, text in stored(ana)] == [TOLD, '{"name":"Miso"}', ASKED, '{"name":"Miso"}']


def test_a_prompt_may_come_in_the_history(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script("Miso.")
    agent_with(script, AnnalsCapability(ana)).run_sync(message_history=[ModelRequest.user_text_prompt(ASKED)])
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_a_question_outlasts_a_history_that_loses_it(ana: UserMemory) -> None:
    def trim(messages: list[ModelMessage]) -> list[ModelMessage]:
        return messages[-2:]

    ana.add(TOLD)
    script = Script(CALL, "Miso.")
    agent_with(script, AnnalsCapability(ana)).run_sync(ASKED, capabilities=[ProcessHistory(trim)])
    assert ASKED not in str(script.prompts[-1]) and TOLD in script.recalled()
    assert stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]
