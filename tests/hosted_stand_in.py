"""Stands in for a model provider: `hosted_stand_in.py anthropic|cohere API_KEY`. It prints its base URL.

A request that the provider's own SDK could not have made is refused, and replies are built from that SDK's types. The
last word of a message chooses a fault, unless the model is called `willing`. `GET /` tells what was asked and billed.
"""

import inspect
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Literal, Protocol

import jsonschema
from pydantic import TypeAdapter

Json = dict[str, Any]
Ending = Literal["complete", "refused", "cut", "cut_in_thought", "failed"]


@dataclass
class Chat:
    question: str
    schema: Json
    max_tokens: int


@dataclass
class Ledger:
    asked: list[str] = field(default_factory=list)
    input: int = 0
    output: int = 0


class Provider(Protocol):
    base: str
    path: str
    headers: dict[str, str]
    overloaded: int

    def read(self, request: Json) -> Chat: ...
    def reply(self, text: str, ending: Ending, tokens_in: int, tokens_out: int) -> Json: ...
    def error(self, status: int, message: str) -> Json: ...


def check(adapter: TypeAdapter[Any], value: object) -> None:
    """Allows no unknown field. Pydantic checks an `Iterable` only as it is read, so every one is read."""

    def read(checked: object) -> None:
        if isinstance(checked, dict | list | Iterator):
            for part in checked.values() if isinstance(checked, dict) else checked:
                read(part)

    read(adapter.validate_python(value, extra="forbid"))


def subschemas(schema: Json) -> Iterator[Json]:
    yield schema
    for inner in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        yield from subschemas(inner)


class Anthropic:
    """The Messages API."""

    base, path, overloaded = "", "/v1/messages", 529

    def __init__(self, key: str) -> None:
        import anthropic
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

        client = anthropic.Anthropic(api_key=key, base_url="http://127.0.0.1")
        self.headers = {**client.auth_headers, "anthropic-version": str(client.default_headers["anthropic-version"])}
        self.request = TypeAdapter(MessageCreateParamsNonStreaming)

    def read(self, request: Json) -> Chat:
        from anthropic import transform_schema

        check(self.request, request)
        roles = [turn["role"] for turn in request["messages"]]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], roles
        schema = request["output_config"]["format"]["schema"]
        # The SDK takes out what the API refuses. It also drops the type of an enum, which the API allows.
        for ours, theirs in zip(subschemas(schema), subschemas(transform_schema(schema)), strict=True):
            assert ours.keys() - {"type"} == theirs.keys() - {"type"}, f"unsupported keywords in {list(ours)}"
            assert ours.get("additionalProperties") == theirs.get("additionalProperties")
        return Chat(request["messages"][-1]["content"], schema, request["max_tokens"])

    def reply(self, text: str, ending: Ending, tokens_in: int, tokens_out: int) -> Json:
        from anthropic.types import Message, StopReason, TextBlock, ThinkingBlock, Usage

        reasons: dict[Ending, StopReason] = {
            "complete": "end_turn",
            "refused": "refusal",
            "cut": "max_tokens",
            "cut_in_thought": "max_tokens",
            "failed": "schema_enforcement_failed",
        }
        # Its docs warn that a choice may come in another case.
        for choice in ("attribute", "current", "replaces"):
            text = text.replace(f'"{choice}"', f'"{choice.title()}"')
        return Message(
            id="msg_1",
            type="message",
            role="assistant",
            model="claude-haiku-4-5",
            content=[ThinkingBlock(type="thinking", thinking="", signature="s"), TextBlock(type="text", text=text)],
            stop_reason=reasons[ending],
            usage=Usage(input_tokens=tokens_in - 7, cache_read_input_tokens=7, output_tokens=tokens_out),
        ).model_dump()

    def error(self, status: int, message: str) -> Json:
        from anthropic.types import ErrorResponse

        kind = {401: "authentication", 429: "rate_limit", 529: "overloaded"}.get(status, "invalid_request")
        error = {"type": "error", "error": {"type": f"{kind}_error", "message": message}}
        return ErrorResponse.model_validate(error).model_dump()


class Cohere:
    """The Compatibility API, whose official client is OpenAI's, in front of the chat that Cohere's own SDK describes."""

    base, path, overloaded = "/compatibility/v1", "/chat/completions", 503
    # From "Supported parameters" of that API's docs, and "Supported schema features" of those on structured outputs.
    PARAMETERS = frozenset({"model", "messages", "response_format", "temperature", "max_tokens", "stop", "seed"})
    KEYWORDS = frozenset(
        {"type", "properties", "required", "items", "enum", "const", "pattern", "additionalProperties"}
    )

    def __init__(self, key: str) -> None:
        from cohere.v2.client import V2Client
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

        self.headers = {"Authorization": f"Bearer {key}"}
        self.request = TypeAdapter(CompletionCreateParamsNonStreaming)
        self.chat = inspect.signature(V2Client.chat)

    def read(self, request: Json) -> Chat:
        assert request.keys() <= self.PARAMETERS, list(request)
        schema = request["response_format"].pop("schema")
        check(self.request, request)
        for part in subschemas(schema):
            assert part.keys() <= self.KEYWORDS, f"unsupported keywords in {list(part)}"
            assert part["type"] != "object" or part["required"]
        assert "JSON" in request["messages"][0]["content"], "the model must be told to generate JSON"

        native = {
            **request,
            "messages": [{**it, "role": it["role"].replace("developer", "system")} for it in request["messages"]],
            "response_format": {**request["response_format"], "json_schema": schema},
        }
        self.chat.bind(None, **native)
        for name, value in native.items():
            check(TypeAdapter(self.chat.parameters[name].annotation), value)
        return Chat(request["messages"][-1]["content"], schema, request["max_tokens"])

    def reply(self, text: str, ending: Ending, tokens_in: int, tokens_out: int) -> Json:
        from cohere import AssistantMessageResponse, TextAssistantMessageResponseContentItem, V2ChatResponse
        from openai.types.chat import ChatCompletion

        # It has no way to mark a refusal, or an answer that broke the schema.
        text = "I cannot help with that." if ending in ("refused", "failed") else text
        content = TextAssistantMessageResponseContentItem(text=text)
        native = V2ChatResponse(
            id="1",
            finish_reason="MAX_TOKENS" if ending.startswith("cut") else "COMPLETE",
            message=AssistantMessageResponse(content=[content]),
        )
        choice = {
            "index": 0,
            "finish_reason": {"COMPLETE": "stop", "MAX_TOKENS": "length"}[native.finish_reason],
            "message": {"role": native.message.role, "content": content.text},
        }
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
        reply = {"id": native.id, "object": "chat.completion", "created": 0, "model": "command", "usage": usage}
        return ChatCompletion.model_validate({**reply, "choices": [choice]}).model_dump()

    def error(self, status: int, message: str) -> Json:
        return {"id": "1", "message": message}


def answer(chat: Chat) -> Json:
    """Takes what follows "live in" for a home, keeps anything else as it was said, and has every fact replace another."""
    if "verdicts" in chat.schema["properties"]:
        return {"verdicts": ["replaces" for _ in chat.question.splitlines()]}
    home = chat.question.partition(" live in ")[2]
    kind, predicate = ("attribute", "lives_in") if home else ("state", "")
    fact = {"quote": chat.question, "kind": kind, "subject": "I", "predicate": predicate, "object": home}
    return {"facts": [{**fact, "status": "current", "text": ""}]}


def play(chat: Chat, word: str) -> tuple[str, Ending]:
    found = answer(chat)
    jsonschema.validate(found, chat.schema)
    match word:
        # Each of these is an answer that would pass for "nothing found".
        case "Refusal":
            return '{"facts": []}', "refused"
        case "Breach":
            return '{"facts": []}', "failed"
        case "Truncation":
            return '{"facts": []}', "cut"
        case "Thought" if chat.max_tokens < 10_000:
            return "", "cut_in_thought"
    return json.dumps(found), "complete"


class Handler(BaseHTTPRequestHandler):
    provider: Provider
    ledger = Ledger()
    limited_until = 0.0

    def do_GET(self) -> None:
        self.send(200, vars(self.ledger))

    def do_POST(self) -> None:
        provider, ledger = self.provider, self.ledger
        body = self.rfile.read(int(self.headers["content-length"]))
        request = json.loads(body)
        if self.headers["authorization"] != provider.headers["Authorization"]:
            return self.refuse(401, f"invalid key: {self.headers['authorization']}")
        try:
            assert self.path == provider.base + provider.path, self.path
            assert all(self.headers[name] == value for name, value in provider.headers.items()), "wrong headers"
            assert time.monotonic() >= self.limited_until, "Retry-After was not waited for"
            chat = provider.read(request)
        except (AssertionError, LookupError, TypeError, ValueError) as error:
            return self.refuse(400, repr(error))

        is_new = chat.question not in ledger.asked
        ledger.asked.append(chat.question)
        match word := "" if request["model"] == "willing" else chat.question.split()[-1]:
            case "Overload" if is_new:
                return self.refuse(provider.overloaded, "Overloaded")
            case "Limit" if is_new:
                Handler.limited_until = time.monotonic() + 1
                return self.refuse(429, "Too many requests", retry_after=1)
            case "Quota":
                return self.refuse(429, "Too many requests", retry_after=600)
            case "Outage":
                return self.refuse(provider.overloaded, "Overloaded", retry_after=600)
            case "Debt":
                return self.refuse(400, "You have reached your specified workspace API usage limits.")
        text, ending = play(chat, word)
        tokens_in, tokens_out = len(body) // 4, len(text) // 4 + 1
        ledger.input += tokens_in
        ledger.output += tokens_out
        self.send(200, provider.reply(text, ending, tokens_in, tokens_out))

    def refuse(self, status: int, message: str, retry_after: int | None = None) -> None:
        self.send(status, self.provider.error(status, message), retry_after)

    def send(self, status: int, reply: Json, retry_after: int | None = None) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        if retry_after is not None:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    name, key = sys.argv[1:]
    Handler.provider = Anthropic(key) if name == "anthropic" else Cohere(key)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}{Handler.provider.base}", flush=True)
    server.serve_forever()
