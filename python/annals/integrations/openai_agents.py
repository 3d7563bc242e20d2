"""Memory for the OpenAI Agents SDK."""

import dataclasses
import inspect
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from typing import Any, TypeAlias, Unpack, cast

from annals.errors import InvalidError
from annals.integrations._shared import Conversation, Options, Question, Said, User, checked, missing, prefixed

try:
    from agents import Agent, ItemHelpers, RunConfig, Runner, RunResult, RunResultStreaming, RunState, StreamEvent
    from agents.items import MessageOutputItem, TResponseInputItem
    from agents.run_config import CallModelData, ModelInputData, RunOptions
except ImportError as error:
    raise missing(error, "openai-agents") from error

_Input: TypeAlias = str | list[TResponseInputItem] | RunState[Any]
_KEPT_BY_THE_SERVER = ("previous_response_id", "auto_previous_response_id", "conversation_id")


class AnnalsRunner:
    """Stands in for `Runner`. Hooks would not do, since they are told of an answer before its guardrails have passed it.

    `user` and the options may be functions of the run's `context`. The default session is that of the run's `Session`.
    """

    def __init__(self, user: User | Callable[[Any], User], **options: Unpack[Options[Any]]) -> None:
        self._user, self._options = user, checked(options)

    async def run(self, starting_agent: Agent[Any], input: _Input, **options: Unpack[RunOptions[Any]]) -> RunResult:
        result = await Runner.run(starting_agent, input, **self._recalling(options))
        await self._conversation(result.context_wrapper.context, options).aremember(*_turn(input, result))
        return result

    def run_sync(self, starting_agent: Agent[Any], input: _Input, **options: Unpack[RunOptions[Any]]) -> RunResult:
        result = Runner.run_sync(starting_agent, input, **self._recalling(options))
        self._conversation(result.context_wrapper.context, options).remember(*_turn(input, result))
        return result

    def run_streamed(
        self, starting_agent: Agent[Any], input: _Input, **options: Unpack[RunOptions[Any]]
    ) -> RunResultStreaming:
        """The turn is stored as `stream_events` ends."""
        result = Runner.run_streamed(starting_agent, input, **self._recalling(options))

        async def stream_events() -> AsyncIterator[StreamEvent]:
            async with aclosing(cast(Any, RunResultStreaming.stream_events(result))) as events:
                async for event in events:
                    yield event
            # The SDK's own method serves any later call, so that the turn is stored once.
            if vars(result).pop("stream_events", None):
                await self._conversation(result.context_wrapper.context, options).aremember(*_turn(input, result))

        vars(result)["stream_events"] = stream_events
        return result

    def _conversation(self, context: object, options: RunOptions[Any]) -> Conversation:
        session = options.get("session")
        return Conversation(self._user, self._options, context, None if session is None else session.session_id)

    def _recalling(self, options: RunOptions[Any]) -> RunOptions[Any]:
        """`options`, with an input filter that runs after any of the caller's."""
        if name := next(filter(options.get, _KEPT_BY_THE_SERVER), None):
            raise InvalidError(
                f"with `{name}`, all that is recalled would pile up in the history that OpenAI keeps",
                "keep the history in a `session`",
            )
        given = options.get("run_config") or {}
        config = RunConfig(**given) if isinstance(given, dict) else given
        recalled: str | None = None

        async def recall(call: CallModelData[Any]) -> ModelInputData:
            nonlocal recalled
            filtered = config.call_model_input_filter(call) if config.call_model_input_filter else call.model_data
            data = await filtered if inspect.isawaitable(filtered) else filtered
            # Once in a run, since a handoff may take the user's message out of the input.
            if recalled is None and (question := _question(data.input)):
                recalled = await self._conversation(call.context, options).arecall(question)
            return dataclasses.replace(data, input=_told(data.input, recalled)) if recalled else data

        return {**options, "run_config": dataclasses.replace(config, call_model_input_filter=recall)}


def _said(item: Any) -> Said | None:
    if item.get("role") != "user":
        return None
    content = item["content"]
    texts = [content] if isinstance(content, str) else [it["text"] for it in content if it["type"] == "input_text"]
    return Said("\n\n".join(texts))


def _question(input: str | Sequence[Any]) -> Question | None:
    return Question.last_in([Said(input)] if isinstance(input, str) else [_said(it) for it in input])


def _turn(input: _Input, result: RunResult | RunResultStreaming) -> tuple[Question | None, Said | None]:
    """Nothing for a run that was cancelled, or that waits for an approval."""
    output = result.final_output
    if output is None:
        return None, None
    if not isinstance(output, str) and result.new_items and isinstance(last := result.new_items[-1], MessageOutputItem):
        output = ItemHelpers.text_message_output(last)  # The JSON that it was read from.
    return _question(result.input if isinstance(input, RunState) else input), Said(str(output))


def _told(items: Sequence[Any], recalled: str) -> list[Any]:
    question = _question(items)
    if not question:
        return [{"role": "user", "content": recalled}, *items]
    told, asked = list(items), items[question.place]
    content = prefixed(asked["content"], recalled, lambda text: {"type": "input_text", "text": text})
    told[question.place] = {**asked, "content": content}
    return told
