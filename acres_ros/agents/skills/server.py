"""The tools as an MCP server on standard input and output."""

import base64
import os
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from acres_ros.agents.skills.session import Answer, HarvestSkills
from acres_ros.agents.skills.tools import INSTRUCTIONS, TOOLS
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal
from acres_ros.core.stopping import Exit
from acres_ros.logs.recording import Recording
from acres_ros.runtime.results import exit_code
from acres_ros.runtime.status import INTERRUPTED
from acres_ros.tasks.harvest.mission import HarvestMission


class _Service:
    """The job is prepared at the first call, so that the handshake does not wait for it."""

    def __init__(self, prepare: Callable[[], HarvestSkills]) -> None:
        self._prepare, self._lock = prepare, anyio.Lock()
        self._skills: HarvestSkills | None = None
        self._code = Exit.SUCCESS

    def _call(self, name: str, arguments: object) -> Answer:
        try:
            self._skills = self._skills or self._prepare()
            return self._skills.call(name, arguments)
        except (BadInput, OSError) as error:
            say(f"error: {as_refusal(error)}")
            self._code = Exit.BAD_INPUT
            return Answer({"refused": f"This job cannot be run: {as_refusal(error)}"}, [])

    async def list_tools(self, *_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.arguments.model_json_schema())
            for tool in TOOLS
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, _: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        async with self._lock:
            answer = await anyio.to_thread.run_sync(self._call, request.name, request.arguments)
        pictures = [
            types.ImageContent(data=base64.b64encode(each.png).decode(), mime_type="image/png")
            for each in answer.pictures
        ]
        return types.CallToolResult(
            content=[types.TextContent(text=answer.text), *pictures], is_error="refused" in answer.data
        )

    async def close(self, reason: str) -> Exit:
        if self._skills:
            self._skills.interrupted.set()
        async with self._lock:
            try:
                return exit_code(self._skills.end(INTERRUPTED, reason)) if self._skills else self._code
            except (BadInput, OSError) as error:
                say(f"error: {as_refusal(error)}")
                return Exit.BAD_INPUT

    async def watch_signals(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            await anext(signals)
            code = await self.close("the server was stopped")
            # The SDK's reader of standard input cannot be cancelled.
            os._exit(code if code == Exit.BAD_INPUT else Exit.INTERRUPTED)


async def _serve(prepare: Callable[[], HarvestSkills]) -> Exit:
    service = _Service(prepare)
    server: Server[Any] = Server(
        "acres-harvest", instructions=INSTRUCTIONS, on_list_tools=service.list_tools, on_call_tool=service.call_tool
    )
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(service.watch_signals)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
        code = await service.close("the client left before the job had ended")
        tasks.cancel_scope.cancel()
    return code


def serve(mission: HarvestMission, pictures: bool = True, files: bool = True) -> Exit:
    """One job, until the client leaves."""
    if files:
        Recording(mission).close()  # A folder that cannot be used is refused before the client has begun.
    return anyio.run(_serve, partial(HarvestSkills, mission, pictures, files))
