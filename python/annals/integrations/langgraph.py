"""Memory for LangChain's `create_agent`, and for graphs built with LangGraph."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, NotRequired, Unpack

from annals.integrations._shared import Conversation, Options, Question, Said, User, checked, missing, prefixed

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
    from langgraph.runtime import Runtime
    from langgraph.types import Command
except ImportError as error:
    raise missing(error, "langchain langgraph") from error


class _State(AgentState[Any]):
    annals_question: NotRequired[Annotated[list[AnyMessage], PrivateStateAttr]]
    """The user's messages of this run, which a summary may replace in `messages` before it ends."""


class AnnalsMiddleware(AgentMiddleware[_State, Any, Any]):
    """Middleware for `create_agent`. The nodes of any other graph call `recall` and `remember`.

    `user` and the options may be functions of the graph's `Runtime`. The default session is the thread.
    """

    state_schema = _State

    def __init__(self, user: User | Callable[[Runtime[Any]], User], **options: Unpack[Options[Runtime[Any]]]) -> None:
        self._user, self._options = user, checked(options)

    def recall(self, messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> list[AnyMessage]:
        """`messages` with what is recalled, for the model and not for the state."""
        return self._recall(messages, _question(messages), runtime)

    async def arecall(self, messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> list[AnyMessage]:
        return await self._arecall(messages, _question(messages), runtime)

    def remember(self, messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> None:
        """Stores the last turn of `messages`, which end in the final answer."""
        self._conversation(messages, runtime).remember(_question(messages), _answer(messages))

    async def aremember(self, messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> None:
        await self._conversation(messages, runtime).aremember(_question(messages), _answer(messages))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        messages = self._recall(request.messages, _question_of(request.state), request.runtime)
        return ExtendedModelResponse(handler(request.override(messages=messages)), _keep_question(request.state))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        messages = await self._arecall(request.messages, _question_of(request.state), request.runtime)
        return ExtendedModelResponse(await handler(request.override(messages=messages)), _keep_question(request.state))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        self._conversation(state["messages"], runtime).remember(_question_of(state), _answer(state["messages"]))
        return {"annals_question": []}

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        await self._conversation(state["messages"], runtime).aremember(_question_of(state), _answer(state["messages"]))
        return {"annals_question": []}

    def _recall(
        self, messages: Sequence[AnyMessage], question: Question | None, runtime: Runtime[Any]
    ) -> list[AnyMessage]:
        return _told(messages, self._conversation(messages, runtime).recall(question) if question else "")

    async def _arecall(
        self, messages: Sequence[AnyMessage], question: Question | None, runtime: Runtime[Any]
    ) -> list[AnyMessage]:
        return _told(messages, await self._conversation(messages, runtime).arecall(question) if question else "")

    def _conversation(self, messages: Sequence[AnyMessage], runtime: Runtime[Any]) -> Conversation:
        """With no thread, a conversation is known by its first message, whose id stays as the history is passed back."""
        thread = runtime.execution_info and runtime.execution_info.thread_id
        first = next(filter(None, map(_said, messages)), None)
        session = str(thread) if thread is not None else first and first.key
        return Conversation(self._user, self._options, runtime, session or None)


def _said(message: AnyMessage) -> Said | None:
    """What LangChain writes in the user's role, such as a summary, has an `lc_source`."""
    is_users = isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs
    return Said(str(message.text), message.id) if is_users else None


def _question(messages: Sequence[AnyMessage]) -> Question | None:
    return Question.last_in([_said(it) for it in messages])


def _question_of(state: Any) -> Question | None:
    return _question(state["messages"]) or _question(state.get("annals_question", []))


def _keep_question(state: AgentState[Any]) -> Command[Any] | None:
    question = _question(state["messages"])
    if not question:
        return None
    return Command(update={"annals_question": state["messages"][: question.place + 1][-len(question.said) :]})


def _answer(messages: Sequence[AnyMessage]) -> Said | None:
    """A run ends in a tool's message if the tool returns directly, or gives the structured response."""
    last = messages[-1] if messages else None
    if isinstance(last, ToolMessage) or (isinstance(last, AIMessage) and not last.tool_calls):
        return Said(str(last.text), last.id)
    return None


def _told(messages: Sequence[AnyMessage], recalled: str) -> list[AnyMessage]:
    told = list(messages)
    places = [place for place, it in enumerate(told) if isinstance(it, HumanMessage)]
    if recalled and places:
        content = prefixed(told[places[-1]].content, recalled, lambda text: {"type": "text", "text": text})
        told[places[-1]] = told[places[-1]].model_copy(update={"content": content})
    elif recalled:
        told.insert(0, HumanMessage(recalled))
    return told
