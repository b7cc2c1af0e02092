"""A mission into its log, and out of it again."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_ros.core.errors import BadInput
from acres_ros.episode.harvest_settings import stored_harvest_settings
from acres_ros.episode.settings import MODEL, settings_with
from acres_ros.farm.store import read_farm, unpack_farm
from acres_ros.missions.arguments import DEMO, GraphArguments, HarvestArguments
from acres_ros.missions.farms import built_folder
from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.mission import Mission
from acres_ros.missions.results import Ending
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.sim.scenario import Scenario
from acres_ros.tasks.state import Status
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME, decode, encode, header
from acres_ros.wire.log import ENDING, FARM, FORMAT, LogWriter
from acres_ros.wire.log_reader import LogReader
from acres_ros.wire.messages import values_in
from acres_ros.wire.routes import decode_route, directive_in, encode_documents, encode_route
from acres_ros.wire.scans import lidar_in
from acres_ros.wire.topics import Messages, Topic, Wiring
from acres_ros.wire.views import encode_scenery, encode_transform


def _logged(wiring: Wiring, *more: Topic) -> tuple[Topic, ...]:
    return (*topics.PLANNED, *topics.SCENERY, topics.TF, *wiring.observed, *wiring.answers, *more)


LOGGED = _logged(topics.HARVEST, topics.STATE, *topics.SHIELDED, *topics.RECOVERING, *topics.APPLIED)  # By any mission


def encode_setup(mission: Mission, job: str = "") -> Messages:
    setup = encode(
        topics.SETUP,
        header=header(0, MAP_FRAME),
        format=FORMAT,
        arguments=json.dumps(mission.arguments.of_mission()),
        settings=json.dumps(mission.settings.of_missions()),
        scenario=mission.scenario.model_dump_json(),
        job=job,
        farm_hash=mission.farm.hash,
        config_hash=mission.settings.hash(),
        model=MODEL,
    )
    return {topics.SETUP: setup}


def encode_plan(mission: Mission, route: Route, job: str = "") -> Messages:
    return encode_setup(mission, job) | encode_route(route)


def ending_record(ending: Ending, wall_s: float | None) -> dict[str, str]:
    return {**ending._asdict(), "wall_s": json.dumps(wall_s)}


class MissionLog:
    def __init__(self, path: Path, mission: Mission, planned: Messages) -> None:
        settings, self._wiring = mission.settings, mission.WIRING
        more = (
            (*topics.SHIELDED, *topics.RECOVERING)
            if mission.is_shielded
            else (topics.DIRECTIVE,) * mission.has_directives
        )
        logged = _logged(self._wiring, *more, *topics.APPLIED * mission.arguments.is_real_time)
        self._writer = LogWriter(path, list(logged), mission.farm.packed)
        self.scenery = encode_scenery(
            mission.farm, mission.fields, settings.vehicle, lidar_in(planned, settings.sensors)
        )
        self._writer.write(0, planned | self.scenery)
        self.step = -1

    def add(self, messages: Messages) -> tuple[bool, Directive]:
        """Logs the next step, with the messages for viewers. Returns whether it is the last, and its directive."""
        self.step += 1
        messages[topics.TF] = encode_transform(messages[topics.ODOMETRY])
        is_last = values_in(self._wiring.state, messages[self._wiring.state], ("status",))[0] != Status.RUNNING
        if is_last:  # What answers the last step was never carried out.
            for topic in (*self._wiring.answers, *topics.SHIELDED, topics.DIRECTIVE):
                messages.pop(topic, None)
        directive = directive_in(messages)
        if directive.decision:
            messages |= encode_documents(self.step, directive.decision["report"], directive.decision["menu"])
        if directive.route:
            messages |= encode_route(directive.route, self.step + 1)
        self._writer.write(self.step, messages)
        return is_last, directive

    def close(self, ending: Ending, wall_s: float | None) -> None:
        self._writer.close(ending_record(ending, wall_s))

    def abandon(self) -> None:
        self._writer.abandon()


class LoggedMission:
    """A log or a bag, with the mission that it recorded. A bag has no farm in it, so that is found or given."""

    def __init__(self, path: Path, farm: str = "") -> None:
        self.log = LogReader(path)
        self.setup = setup = decode(topics.SETUP, self.log.setup)
        if setup.format != FORMAT:
            raise BadInput(f"The log {path} has the format {setup.format!r}. This version reads {FORMAT!r}.")
        self.route = decode_route(self.log.first(topics.ROUTE))
        kind: Any = HarvestMission if setup.job else Mission
        arguments = (HarvestArguments if setup.job else GraphArguments).parse(json.loads(setup.arguments))
        settings = (stored_harvest_settings if setup.job else settings_with)(json.loads(setup.settings))
        if FARM in self.log.attachments and not farm:
            built = unpack_farm(self.log.attachments[FARM], path)
        elif farm or arguments.farm == DEMO:
            built = read_farm(built_folder(farm or DEMO, settings.for_the_farm()))
        else:
            raise BadInput(f"{path} does not hold its farm. Give it with --farm; the mission had {arguments.farm!r}.")
        if built.hash != setup.farm_hash:
            raise BadInput(
                f"{path} was recorded on {arguments.farm!r} with the hash {setup.farm_hash}, and the farm {built.name} "
                f"has the hash {built.hash}. Give the built farm of that mission with --farm."
            )
        self.mission: Mission = kind(
            arguments,
            settings,
            built,
            [built.any_field(name) for name in arguments.field_names()],
            Scenario.model_validate_json(setup.scenario),
        )

    def writing_to(self, out: Path) -> Mission:
        return replace(self.mission, arguments=self.mission.arguments.model_copy(update={"out": str(out)}))

    def ending(self) -> tuple[Ending, float | None]:
        """With the wall time. Call after the last step has been read."""
        if (record := self.log.metadata.get(ENDING)) is None:
            return Ending(reason="the log ends before the mission does"), None
        return Ending(record["status"], record["reason"]), json.loads(record["wall_s"])
