"""Memory for Pydantic AI."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Unpack

from annals.integrations._shared import Conversation, Options, Question, Said, User, checked, missing, prefixed

try:
    from pydantic_ai import AgentRunResult, BinaryContent, DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        TextContent,
        ToolReturnPart,
        UserContent,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_core import to_json
except ImportError as error:
    raise missing(error, "pydantic-ai-slim") from error

# A run that waits for deferred tools notes its prompt's time in the history, for the run that resumes it with no prompt.
_PAUSED_ON = "annals_prompt"


class AnnalsCapability(AbstractCapability[Any]):
    """One of an agent's `capabilities`.

    `user` and the options may be functions of the `RunContext`. The default session is its `conversation_id`.
    """

    def __init__(
        self, user: User | Callable[[RunContext[Any]], User], **options: Unpack[Options[RunContext[Any]]]
    ) -> None:
        self._user, self._options = user, checked(options)

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec cannot hold an open store."""

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        question = _question(ctx, request_context.messages)
        if question and (recalled := await self._conversation(ctx).arecall(question)):
            request_context.messages = _told(ctx, request_context.messages, recalled)
        return request_context

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        question = _question(ctx, result.all_messages())
        if isinstance(result.output, DeferredToolRequests):
            if question:
                result.response.metadata = {**(result.response.metadata or {}), _PAUSED_ON: question.said[-1].id}
        elif any(isinstance(it, ModelResponse) for it in result.new_messages()):  # A run may only compact.
            await self._conversation(ctx).aremember(question, Said(_answer(result.output), result.run_id))
        return result

    def _conversation(self, ctx: RunContext[Any]) -> Conversation:
        return Conversation(self._user, self._options, ctx, ctx.conversation_id)


def _prompts(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Iterator[UserPromptPart | None]:
    """Each part, or None if it is not the user's. Tools send content in the user's name, beside their results."""
    paused_on = {it.metadata.get(_PAUSED_ON) for it in messages if it.metadata}
    for message in messages:
        has_results = any(isinstance(it, ToolReturnPart) for it in message.parts)
        for part in message.parts:
            if isinstance(part, UserPromptPart) and (
                not has_results or part.content == ctx.prompt or part.timestamp.isoformat() in paused_on
            ):
                yield part
            else:
                yield None


def _text(content: str | Sequence[UserContent]) -> str:
    items = [content] if isinstance(content, str) else content
    return "\n\n".join(it if isinstance(it, str) else it.content for it in items if isinstance(it, str | TextContent))


def _question(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Question | None:
    chat = [Said(_text(it.content), it.timestamp.isoformat()) if it else None for it in _prompts(ctx, messages)]
    # Compaction may have put a summary in the place of the run's prompt.
    if ctx.prompt is not None and not any(it and it.text == _text(ctx.prompt) for it in chat):
        chat += [None, Said(_text(ctx.prompt), ctx.run_id)]
    return Question.last_in(chat)


def _answer(output: object) -> str:
    if output is None or isinstance(output, BinaryContent):
        return ""
    return output if isinstance(output, str) else to_json(output, bytes_mode="base64", fallback=str).decode()


def _told(ctx: RunContext[Any], messages: Sequence[ModelMessage], recalled: str) -> list[ModelMessage]:
    prompts = list(filter(None, _prompts(ctx, messages)))
    if not prompts:
        return [ModelRequest([UserPromptPart(recalled)]), *messages]
    told = dataclasses.replace(prompts[-1], content=prefixed(prompts[-1].content, recalled, str))
    return [
        dataclasses.replace(it, parts=[told if part is prompts[-1] else part for part in it.parts])
        if isinstance(it, ModelRequest)
        else it
        for it in messages
    ]
