import asyncio
import uuid
from pathlib import Path
from typing import Any

import pytest
from adapter_contract import ASKED, CALL, FAIL, SYSTEM, TOLD, Chat, Contract, Script, follow_the_docs, stored, weather
from annals import UserMemory
from annals.integrations.langgraph import AnnalsMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command


class Model(BaseChatModel):
    script: Script

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> "Model":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        step = self.script.reply((it.type.replace("human", "user"), str(it.text)) for it in messages)
        calls = [{"name": "weather", "args": {}, "id": uuid.uuid4().hex}]
        reply = AIMessage("Let me look.", tool_calls=calls) if step == CALL else AIMessage(step)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent_with(script: Script, *middleware: Any, **options: Any) -> Any:
    options = {"tools": [weather], "system_prompt": SYSTEM, **options}
    return create_agent(Model(script=script), middleware=middleware, **options)


def new_thread() -> Any:
    return {"configurable": {"thread_id": uuid.uuid4()}}


class LangGraphChat(Chat):
    def start(self, user: Any, options: dict[str, Any]) -> None:
        self.agent = agent_with(self.script, AnnalsMiddleware(user, **options), checkpointer=InMemorySaver())
        self.thread = new_thread()

    def run(self, text: str) -> None:
        assert self.agent.invoke({"messages": text}, self.thread).keys() == {"messages"}

    async def arun(self, text: str) -> None:
        await self.agent.ainvoke({"messages": text}, self.thread)

    async def stream(self, text: str) -> None:
        events = [it async for it in self.agent.astream({"messages": text}, self.thread, stream_mode="messages")]
        assert events and not any(isinstance(message, HumanMessage) for message, _ in events)

    def saved(self) -> str:
        return repr(list(self.agent.get_state_history(self.thread)))


class TestLangGraph(Contract):
    chat = LangGraphChat


@pytest.mark.parametrize("example", [0, 1])
def test_the_docs_example(tmp_path: Path, example: int) -> None:
    script = Script("No.")
    follow_the_docs("LangGraph", tmp_path, script, Model(script=script), example)


def test_an_async_graph_serves_many_users(ana: UserMemory, ben: UserMemory) -> None:
    script, memory = Script("Noted.", "No idea.", "Miso."), AnnalsMiddleware(lambda runtime: runtime.context)

    async def chat(state: MessagesState, runtime: Runtime[Any]) -> dict[str, Any]:
        answer = await Model(script=script).ainvoke(await memory.arecall(state["messages"], runtime))
        await memory.aremember([*state["messages"], answer], runtime)
        return {"messages": [answer]}

    graph: Any = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()
    for user, text in [(ana, TOLD), (ben, ASKED), (ana, ASKED)]:
        asyncio.run(graph.ainvoke({"messages": text}, context=user))
    assert script.recalled(1) == "" and TOLD in script.recalled(2)
    assert stored(ben) == [("user", ASKED), ("assistant", "No idea.")]


def test_a_history_that_is_passed_back_is_one_conversation(ana: UserMemory) -> None:
    script = Script("Noted.", "Miso.", "Hello.")
    agent = agent_with(script, AnnalsMiddleware(ana))
    history = agent.invoke({"messages": [HumanMessage(TOLD, id="1")]})["messages"]
    agent.invoke({"messages": [*history, HumanMessage(ASKED)]})
    assert script.recalled() == ""
    agent.invoke({"messages": [HumanMessage("Hello.", id="1")]})
    assert [it.text for it in ana.log(role="user")] == [TOLD, ASKED, "Hello."]
    first, second, third = (it.session for it in ana.log(role="user"))
    assert first == second != third


def test_a_retry_an_approval_and_a_replay_store_the_turn_once(ana: UserMemory) -> None:
    script, thread = Script(FAIL, CALL, "Noted."), new_thread()
    others = [ModelRetryMiddleware(initial_delay=0), HumanInTheLoopMiddleware({"weather": True})]
    agent = agent_with(script, AnnalsMiddleware(ana), *others, checkpointer=InMemorySaver())
    agent.invoke({"messages": TOLD}, thread)
    assert stored(ana) == []
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    agent.invoke(None, list(agent.get_state_history(thread))[1].config)
    assert stored(ana) == [("user", TOLD), ("assistant", "Noted.")]


def test_a_question_outlasts_the_summary_that_replaces_it(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script(CALL, "Miso.")
    summaries = SummarizationMiddleware(Model(script=Script("Pets.")), trigger=("messages", 3), keep=("messages", 2))
    agent_with(script, AnnalsMiddleware(ana), summaries).invoke({"messages": ASKED})
    assert ASKED not in str(script.prompts[-1]) and TOLD in script.recalled()
    assert stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_what_other_middleware_redacts_is_not_stored(ana: UserMemory) -> None:
    agent = agent_with(Script("Noted."), AnnalsMiddleware(ana), PIIMiddleware("email"))
    agent.invoke({"messages": "I am ana@example.com"})
    assert stored(ana)[0] == ("user", "I am [REDACTED_EMAIL]")


def test_parts_are_kept_and_a_tool_may_give_the_answer(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script(CALL)
    parts: Any = [{"type": "text", "text": ASKED}, {"type": "image", "base64": "AAAA", "mime_type": "image/png"}]
    agent = agent_with(script, AnnalsMiddleware(ana), tools=[tool(return_direct=True)(weather)])
    assert agent.invoke({"messages": [HumanMessage(parts)]})["messages"][0].content == parts
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Sunny.")]
