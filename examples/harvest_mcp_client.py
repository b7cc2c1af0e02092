"""Harvests through `acres mcp`, deciding from the tools' results alone. Its arguments go to the server.

python examples/harvest_mcp_client.py --level L2 --seed 3 --out out/skills
"""

import json
import math
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client

Json = dict[str, Any]
SPARE = 1.06  # The yield may be so much more than expected.
NO_CURVE_M, HEADLAND_M = 80.0, 60.0  # Added for a way that needs a search; spent to take a headland first
SCRAP_KG = 30


class Ended(Exception):
    """Carries the job's result."""


class Farmer:
    """Field by field, always the pass that is cheapest to reach. Unloads when that pass would not fit the tank."""

    def __init__(self, session: ClientSession) -> None:
        self.session, self.state = session, Json()

    async def call(self, tool: str, **arguments: Any) -> Json:
        reply = await self.session.call_tool(tool, arguments)
        answer = json.loads(reply.content[0].text)
        if "result" in answer:
            raise Ended(answer["result"])
        self.state = answer.get("state", self.state)
        return await self.call("resume") if answer.get("busy_with") else answer

    def cost_m(self, each: Json) -> float:
        way_m = math.dist(self.state["place"], each["from"]) * 1.5 + NO_CURVE_M
        backing_m = 2 * math.dist(each["from"], each["to"]) * each["dead_end"]
        kind_m = -HEADLAND_M if each["kind"] == "headland" else 0.0
        return (way_m if each["way_m"] is None else each["way_m"]) + backing_m + kind_m

    async def cut_one(self, field: str, job: Json) -> bool:
        for each in sorted((await self.call("list_passes", field=field))["passes"], key=self.cost_m):
            is_enough = self.state["cut_share"] > job["least_cut_share"] + 0.01
            if is_enough and each["grain_kg"] < SCRAP_KG:
                continue
            tank_kg, most_kg = self.state["tank_kg"], job["tank_kg"] or math.inf
            if tank_kg > most_kg / 2 and tank_kg + SPARE * each["grain_kg"] > most_kg - 100:
                return "refused" not in await self.call("unload")
            if "refused" not in await self.call(
                "harvest_pass", row=each["row"], start=each["start"], part=each["part"]
            ):
                return True
        return False

    async def cut_all(self, job: Json) -> None:
        def away_m(field: Json) -> float:
            west, south, east, north = field["west_south_east_north"]
            return math.dist(job["pit"], ((west + east) / 2, (south + north) / 2))

        before = -1.0
        while self.state["cut_share"] > before:  # One field may open a way into another.
            before = self.state["cut_share"]
            for field in sorted(job["fields"], key=away_m, reverse=True):  # The last load is hauled the least far.
                while await self.cut_one(field["name"], job):
                    pass

    async def work(self) -> None:
        job = await self.call("describe_job")
        await self.call("observe")
        await self.cut_all(job)
        if self.state["cut_share"] < job["least_cut_share"]:
            await self.call("allow_tail_swing")
            await self.cut_all(job)
        if job["tank_kg"]:
            await self.call("unload")
        await self.call("drive_to", place="lot")
        await self.call("give_up")


async def harvest(arguments: list[str]) -> Json:
    command = shutil.which("acres", path=Path(sys.executable).parent) or "acres"
    server = StdioServerParameters(command=command, args=["mcp", *arguments], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        try:
            await Farmer(session).work()
        except Ended as ended:
            return ended.args[0]
    raise RuntimeError("The server gave no result.")


if __name__ == "__main__":
    result = anyio.run(harvest, sys.argv[1:])
    print(json.dumps(result))
    sys.exit(0 if result["success"] else 1)
