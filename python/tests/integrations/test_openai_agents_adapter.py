import asyncio
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import agents
import pytest
from adapter_contract import ASKED, CALL, SYSTEM, TOLD, Chat, Contract, Script, follow_the_docs, stored, weather
from agents import Agent, GuardrailFunctionOutput, RunConfig, SQLiteSession, function_tool
from agents.run_config import CallModelData, ModelInputData
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call
from annals import InvalidError, UserMemory
from annals.integrations.openai_agents import AnnalsRunner

agents.set_tracing_disabled(True)
agents.set_trace_processors([])


def text_of(item: Any) -> str:
    content = item.get("content", "")
    return content if isinstance(content, str) else "".join(it.get("text", "") for it in content)


def model(script: Script, tool: str = "weather") -> ScriptedModel:
    def respond(call: ModelCall) -> Any:
        items = [(it.get("role", "tool"), text_of(it)) for it in call.input]
        step, id = script.reply([("system", call.system_instructions or ""), *items]), uuid.uuid4().hex
        return [function_call(tool, {}, call_id=id) if step == CALL else assistant_message(step, item_id=id)]

    return ScriptedModel([ModelStep.respond(respond) for _ in script.steps])


def agent_with(script: Script, **options: Any) -> Agent[Any]:
    return Agent(
        name="Cook", instructions=SYSTEM, model=model(script), **{"tools": [function_tool(weather)], **options}
    )


class AgentsChat(Chat):
    def start(self, user: Any, options: dict[str, Any]) -> None:
        self.runner, self.agent = AnnalsRunner(user, **options), agent_with(self.script)
        self.session = SQLiteSession(uuid.uuid4().hex)

    def run(self, text: str) -> None:
        self.runner.run_sync(self.agent, text, session=self.session)

    async def arun(self, text: str) -> None:
        await self.runner.run(self.agent, text, session=self.session)

    async def stream(self, text: str) -> None:
        result = self.runner.run_streamed(self.agent, text, session=self.session)
        assert [it async for it in result.stream_events()]
        assert not [it async for it in result.stream_events()]

    def saved(self) -> str:
        return repr(asyncio.run(self.session.get_items()))


class TestAgents(Contract):
    chat = AgentsChat


def test_the_docs_example(tmp_path: Path) -> None:
    script = Script("No.")
    follow_the_docs("OpenAI Agents SDK", tmp_path, script, model(script))


def test_the_context_chooses_the_user_and_the_session_of_a_list(ana: UserMemory, ben: UserMemory) -> None:
    script, users = Script("Noted.", "Miso.", "No idea."), {"ana": ana, "ben": ben}
    runner, agent = AnnalsRunner(users.__getitem__, session=lambda name: f"{name}-1"), agent_with(script)
    history = runner.run_sync(agent, TOLD, context="ana").to_input_list()
    runner.run_sync(agent, [*history, {"role": "user", "content": ASKED}], context="ana")
    runner.run_sync(agent, ASKED, context="ben")
    assert script.recalled(1) == script.recalled(2) == ""
    assert [it.text for it in ana.log(session="ana-1")] == [TOLD, "Noted.", ASKED, "Miso."]
    assert stored(ben) == [("user", ASKED), ("assistant", "No idea.")]


@pytest.mark.parametrize("way", ["run", "stream"])
@pytest.mark.parametrize("side", ["input", "output"])
def test_a_turn_that_trips_a_guardrail_is_not_stored(ana: UserMemory, side: str, way: str) -> None:
    chat = AgentsChat(Script("Rude."), ana)
    guardrail = getattr(agents, f"{side}_guardrail")(lambda *_: GuardrailFunctionOutput(None, tripwire_triggered=True))
    getattr(chat.agent, f"{side}_guardrails").append(guardrail)
    with pytest.raises(agents.AgentsException, match="tripwire"):
        chat.say(TOLD, way)
    assert stored(ana) == []


def test_a_run_that_waits_for_approval_is_stored_when_it_ends(ana: UserMemory) -> None:
    ana.add(TOLD)
    script, runner = Script(CALL, "Miso."), AnnalsRunner(lambda context: {"ana": ana}[context["user"]])
    agent = agent_with(script, tools=[function_tool(weather, needs_approval=True)])
    paused = runner.run_sync(agent, ASKED, context={"user": "ana"})
    state = paused.to_state()
    assert len(stored(ana)) == 1 and TOLD not in state.to_string()
    state.approve(paused.interruptions[0])
    runner.run_sync(agent, state)
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_memory_follows_a_handoff_that_drops_the_history(ana: UserMemory) -> None:
    ana.add(TOLD)
    script = Script("Miso.")
    handoff = agents.handoff(agent_with(script), input_filter=lambda data: data.clone(input_history=()))
    triage = Agent(name="Triage", model=model(Script(CALL), handoff.tool_name), handoffs=[handoff])
    AnnalsRunner(ana).run_sync(triage, ASKED)
    assert TOLD in script.recalled() and stored(ana)[1:] == [("user", ASKED), ("assistant", "Miso.")]


def test_parts_structured_output_and_the_callers_filter_all_work(ana: UserMemory) -> None:
    @dataclass
    class Cat:
        name: str

    def shout(call: CallModelData[Any]) -> ModelInputData:
        return ModelInputData(call.model_data.input, SYSTEM.upper())

    ana.add(TOLD)
    script, config = Script('{"response": {"name": "Miso"}}'), RunConfig(call_model_input_filter=shout)
    parts: Any = [{"type": "input_text", "text": ASKED}, {"type": "input_image", "file_id": "1", "detail": "auto"}]
    AnnalsRunner(ana).run_sync(
        agent_with(script, output_type=Cat), [{"role": "user", "content": parts}], run_config=config
    )
    assert script.prompts[0][0] == ("system", SYSTEM.upper()) and TOLD in script.recalled()
    assert stored(ana)[1:] == [("user", ASKED), ("assistant", '{"response": {"name": "Miso"}}')]
    assert len(parts) == 2 and config.call_model_input_filter is shout


def test_a_history_that_the_server_keeps_is_refused(ana: UserMemory) -> None:
    with pytest.raises(InvalidError, match="`previous_response_id`.*pile up"):
        AnnalsRunner(ana).run_sync(agent_with(Script()), TOLD, previous_response_id="1")
