"""Calls every MCP tool through the official Python SDK. Usage: mcp_client.py (ANNALS STORE | URL TOKEN)"""

import asyncio
import json
import os
import sys
from typing import Any

from httpx2 import AsyncClient
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

# The newest revision of the protocol, and then the `initialize` handshake of the earlier ones.
MODES = ("auto", "legacy")


class Agent:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.used: set[str] = set()

    async def call(self, tool: str, **arguments: object) -> str:
        self.used.add(tool)
        for _ in range(100):
            result = await self.client.call_tool(tool, arguments)
            (content,) = result.content
            assert isinstance(content, TextContent)
            if not result.is_error:
                return content.text
            assert "try again" in content.text, content.text
        raise TimeoutError(tool)

    async def first_row(self, tool: str, **arguments: object) -> Any:
        lines = (await self.call(tool, **arguments)).splitlines()
        return json.loads(next(line for line in lines if line.startswith("{")))


async def use_every_tool(client: Client) -> None:
    agent = Agent(client)
    await agent.call("remember", text="Kept through the Python client.")
    await agent.call("remember", text="The ferry leaves at noon.", wing="travel")
    hit = await agent.first_row("search", query="when does the ferry leave?")
    assert (await agent.first_row("read", id=hit["id"]))["text"] == "The ferry leaves at noon."
    assert "noon" in await agent.call("context", wing="travel")

    fact = await agent.first_row("add_fact", subject="me", predicate="lives_in", object="Lisbon")
    assert await agent.first_row("facts", about="me") == fact
    assert await agent.first_row("why", id=fact["id"]) == fact
    await agent.call("correct_fact", id=fact["id"], action="retract")
    rule = await agent.first_row("add_rule", text="Book the ferry early", reason="it fills up", kind="lesson")
    assert rule["text"] == "Book the ferry early. Reason: it fills up"
    await agent.call("correct_fact", id=rule["id"], action="retract")
    assert await agent.call("sessions", branch="main") == "No sessions."
    await agent.call("forget", episodes=[hit["id"]])
    status = await agent.first_row("status")
    assert (status["facts"], status["wings"]) == (0, 0), status
    assert agent.used == {tool.name for tool in (await client.list_tools()).tools}


async def over_stdio(annals: str, store: str) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ANNALS_", "CLAUDE_"))}
    arguments = ["mcp", "--store", store, "--setting", "consolidation.background=false"]
    server = StdioServerParameters(command=annals, args=arguments, env=environment)
    for mode in MODES:
        async with Client(server, mode=mode) as client:
            await use_every_tool(client)


async def over_http(url: str, token: str) -> None:
    async with AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=300) as http:
        for mode in MODES:
            async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
                await use_every_tool(client)


if __name__ == "__main__":
    main = over_http if sys.argv[1].startswith("http://") else over_stdio
    asyncio.run(main(*sys.argv[1:]))
