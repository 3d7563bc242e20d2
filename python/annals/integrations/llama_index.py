"""Memory for LlamaIndex's agents and chat engines."""

import re
from collections.abc import Sequence
from typing import Any, Unpack

from annals.integrations._shared import Conversation, Options, Question, Said, User, checked, missing

try:
    from llama_index.core.llms import ChatMessage, TextBlock
    from llama_index.core.memory import Memory
    from llama_index.core.storage.chat_store.base_db import MessageStatus
    from pydantic import PrivateAttr
except ImportError as error:
    raise missing(error, "llama-index-core") from error

# A `ReActAgent` saves its reasoning with its answer, and a `CodeActAgent` saves its code's output in the user's role.
_REASONING = re.compile(r"\A(?=Thought: )(?:.*\n)?Thought: .*?\nAnswer: ", re.DOTALL)
_CODE_OUTPUT = "Result of executing the code given:\n\n"
# Chat engines that retrieve make a template of the history. Stored text is in JSON strings, where a brace has an escape.
_VARIABLE = re.compile(r"\{(?=(?:context_str|context_msg|query_str|existing_answer)\})")


class AnnalsMemory(Memory):
    """A `Memory` for one user's conversation. A block would not do, since it is given only what overflows the history.

    It takes its settings and its chat store from `history`, whose `session_id` is the default session.
    """

    _conversation: Conversation = PrivateAttr()

    def __init__(self, user: User, *, history: Memory | None = None, **options: Unpack[Options[Any]]) -> None:
        super().__init__(**dict(history or Memory.from_defaults()))
        self._conversation = Conversation(user, checked(options), self, self.session_id)

    @classmethod
    def class_name(cls) -> str:
        return "AnnalsMemory"

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        """Agents put the user's message first. Some chat engines give it as `input`, and add it to what this returns."""
        history, saved = await super().aget(input, **block_kwargs), await self._active()
        question = _open_question(saved)
        text = input.content or "" if isinstance(input, ChatMessage) else input
        if text is not None and not (question and question.said[-1].text == text):
            recalled = await self._conversation.arecall(Question([Said(text)], len(saved), any(map(_said, saved))))
            if recalled:
                history.append(ChatMessage(role="user", content=_VARIABLE.sub(r"\\u007b", recalled)))
        elif question and (recalled := await self._conversation.arecall(question)):
            place = question.place - len(saved)  # From the end, since blocks may put messages first.
            blocks = [TextBlock(text=recalled), *history[place].blocks]
            history[place] = history[place].model_copy(update={"blocks": blocks})
        return history

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        """The turn is stored once its answer is put."""
        chat = [*await self._active(), *messages]
        await super().aput_messages(messages)
        if messages and _is_answer(chat[-1]):
            answer = Said(_REASONING.sub("", chat[-1].content or ""))
            await self._conversation.aremember(_open_question(chat[:-1]), answer)

    async def _active(self) -> list[ChatMessage]:
        return await self.aget_all(MessageStatus.ACTIVE)


def _said(message: ChatMessage) -> Said | None:
    text = message.content or ""
    return Said(text) if message.role == "user" and not text.startswith(_CODE_OUTPUT) else None


def _is_answer(message: ChatMessage) -> bool:
    calls = message.additional_kwargs.get("tool_calls") or any(it.block_type == "tool_call" for it in message.blocks)
    return message.role == "assistant" and not calls


def _open_question(chat: Sequence[ChatMessage]) -> Question | None:
    return None if chat and _is_answer(chat[-1]) else Question.last_in([_said(it) for it in chat])
