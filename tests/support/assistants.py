"""An assistant: the MCP SDK's own client."""

import contextlib
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.waiting import TIMEOUT_S


class Assistant:
    def __init__(self, client, replicas):
        self.client = client
        self.token = None
        self.replicas = replicas

    async def use(self, tool, *, error=None, **arguments):
        """Check that it fails just if an `error` is expected, and return its answer."""
        result = await self.client.call_tool(tool, arguments)
        answer = json.loads(result.content[0].text)
        assert answer == result.structured_content
        assert (answer.get("error"), result.is_error) == (error, error is not None), answer
        return answer


@contextlib.asynccontextmanager
async def connected(url, headers, mode="auto"):
    """The mode `legacy` shakes hands first, as older clients do."""
    replicas = set()

    async def note_replica(response):
        replicas.add(response.headers["X-Served-By"])

    hooks = {"response": [note_replica]}
    async with (
        httpx2.AsyncClient(
            headers=headers, event_hooks=hooks, timeout=TIMEOUT_S, trust_env=False
        ) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield Assistant(client, replicas)


@contextlib.asynccontextmanager
async def assistant_of(person, scope="control", *, mode="auto", **limits):
    """With a new token of this person's."""
    token = await person.post("/tokens", {"name": "Helper", "scope": scope, **limits})
    headers = {"Authorization": f"Bearer {token['token']}"}
    async with connected(f"{person.world.deployment.url}/mcp", headers, mode) as assistant:
        assistant.token = token
        yield assistant
