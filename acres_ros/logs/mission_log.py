"""A mission into its log, and out of it again."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.errors import BadInput
from acres_ros.farm.store import read_farm, unpack_farm
from acres_ros.logs.blocks import Block, Run, runs_of
from acres_ros.logs.cdr import decode, encode, header
from acres_ros.logs.reader import LogReader
from acres_ros.logs.routes import decode_route, encode_news, encode_route
from acres_ros.logs.scans import lidar_in
from acres_ros.logs.summary import ENDING
from acres_ros.logs.views import STAMPED_POSE, encode_scenery, encode_transform
from acres_ros.logs.writer import FARM, FORMAT, LogWriter
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import DEMOS
from acres_ros.runtime.farms import built_folder
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.settings import MODEL
from acres_ros.runtime.status import Ending
from acres_ros.runtime.task import arguments_for, load_task, task_of_log
from acres_ros.runtime.topics import MAP_FRAME, Messages, Topic, Topics, named
from acres_ros.sim.scenario import Scenario


def encode_setup(mission: Mission, details: str = "") -> Messages:
    setup = encode(
        topics.SETUP,
        header=header(0, MAP_FRAME),
        format=FORMAT,
        arguments=json.dumps(mission.arguments.of_mission()),
        settings=json.dumps(mission.settings.of_missions()),
        scenario=mission.scenario.model_dump_json(),
        job=details,
        farm_hash=mission.farm.hash,
        config_hash=mission.settings.hash(),
        model=MODEL,
    )
    return {topics.SETUP: setup}


def encode_plan(mission: Mission, plan: Plan) -> Messages:
    messages = encode_setup(mission, mission.encode_details(plan.details))
    for member in mission.members:
        messages |= named(member.machine, encode_route(plan.of(member.number).route, 0, mission.farm.terrain))
    return messages


def decode_plan(mission: Mission, planned: Messages) -> Plan:
    details = mission.decode_details(decode(topics.SETUP, planned[topics.SETUP]).job)
    if not mission.team:
        return Plan(decode_route(planned[topics.ROUTE]), details)
    routes = tuple(decode_route(planned[topics.ROUTE.of(name)]) for name in mission.team.names)
    return Plan(routes[0], details, routes=routes)


def ending_record(ending: Ending, wall_s: float | None) -> dict[str, str]:
    return {**ending._asdict(), "wall_s": json.dumps(wall_s)}


def _of_machine(member: Mission) -> list[Topic]:
    arguments, wiring = member.arguments, member.wiring
    logged = [*wiring.observed, *wiring.answers, *member.imu_topics]
    if member.is_estimated:
        logged.append(topics.READINGS)
    if arguments.is_shielded:
        logged += [*wiring.shielded, *topics.RECOVERING]
    elif arguments.is_supervised:
        logged.append(topics.DIRECTIVE)
    if arguments.visits_points:
        logged.append(topics.ARRIVAL)
    return [*logged, *(wiring.applied if arguments.is_real_time else ())]


def topics_of(mission: Mission) -> Topics:
    """Those of its log, in the order in which a step is written."""
    planned, own = mission.of_each(lambda _: topics.PLANNED), mission.of_each(_of_machine)
    return (*planned, *topics.SCENERY, topics.TF, *own, *reversed(mission.team_topics))


def news_of(mission: Mission, step: int, directive: Directive) -> Messages:
    """What a directive holds, on the topics that viewers read."""
    news = Messages()
    for member, own in zip(mission.members, directive.machines or [directive], strict=True):
        news |= named(member.machine, encode_news(step, own, mission.farm.terrain))
    return news


class MissionLog:
    def __init__(self, path: Path, mission: Mission, planned: Messages) -> None:
        self._mission, self._writer = mission, LogWriter(path, topics_of(mission), mission.farm.packed)
        bodies = {
            own.machine: (own.settings.vehicle, lidar_in(planned, own.settings.sensors)) for own in mission.members
        }
        self.scenery = encode_scenery(mission.farm, mission.fields, bodies)
        self._writer.write(runs_of({0: planned | self.scenery}), 0, 1)

    def add(self, block: Block) -> None:
        """Logs the next steps, with the messages for viewers."""
        mission = self._mission
        poses = {
            own.machine: block.columns(topics.ODOMETRY.of(own.machine), STAMPED_POSE)[1:] for own in mission.members
        }
        transforms = Run(topics.TF, np.arange(block.first, block.end), encode_transform(poses))
        news = runs_of({step: news_of(mission, step, directive) for step, directive in block.said.items()})
        self._writer.write([*block.runs, transforms, *news], block.first, block.end)

    def close(self, ending: Ending, wall_s: float | None) -> None:
        self._writer.close(ending_record(ending, wall_s))

    def abandon(self) -> None:
        self._writer.abandon()


def _with_present_keys(stored: dict[str, Any]) -> dict[str, Any]:
    """Of a log's settings. At 8be6162 the precise driver had the only estimator."""
    if "most_blind_s" in stored["precise"]:
        stored["estimator"] |= {"most_blind_s": stored["precise"].pop("most_blind_s"), "filters_degraded_poses": False}
    return stored


class LoggedMission:
    """A log or a bag, with the mission that it recorded. A bag has no farm in it, so that is found or given."""

    def __init__(self, path: Path, farm: str = "", task: str = "") -> None:
        """`task` is the `module:Class` of one that is not installed."""
        self.log = LogReader(path)
        self.setup = setup = decode(topics.SETUP, self.log.setup)
        if setup.format != FORMAT:
            raise BadInput(f"The log {path} has the format {setup.format!r}. This version reads {FORMAT!r}.")
        stored = json.loads(setup.arguments)
        arguments = arguments_for(task_of_log(stored, bool(setup.job), task), stored)
        firsts = [topics.ROUTE.of(name) for name in arguments.machine_names() or [""]]
        planned = {topics.SETUP: self.log.setup} | {topic: self.log.first(topic) for topic in firsts}
        settings = load_task(arguments.task).stored_settings(_with_present_keys(json.loads(setup.settings)))
        if FARM in self.log.attachments and not farm:
            built = unpack_farm(self.log.attachments[FARM], path)
        elif farm or arguments.farm in DEMOS:
            built = read_farm(built_folder(farm or arguments.farm, settings.for_the_farm()))
        else:
            raise BadInput(f"{path} does not hold its farm. Give it with --farm; the mission had {arguments.farm!r}.")
        if built.hash != setup.farm_hash:
            raise BadInput(
                f"{path} was recorded on {arguments.farm!r} with the hash {setup.farm_hash}, and the farm {built.name} "
                f"has the hash {built.hash}. Give the built farm of that mission with --farm."
            )
        self.mission = load_task(arguments.task).mission_type_for(arguments)(
            arguments,
            settings,
            built,
            [built.any_field(name) for name in arguments.field_names()],
            Scenario.model_validate_json(setup.scenario),
        )
        self.plan = decode_plan(self.mission, planned)

    def writing_to(self, out: Path) -> Mission:
        return replace(self.mission, arguments=self.mission.arguments.model_copy(update={"out": str(out)}))

    def ending(self) -> tuple[Ending, float | None]:
        """With the wall time. Call after the last step has been read."""
        if (record := self.log.metadata.get(ENDING)) is None:
            return Ending(reason="the log ends before the mission does"), None
        return Ending(record["status"], record["reason"]), json.loads(record["wall_s"])
