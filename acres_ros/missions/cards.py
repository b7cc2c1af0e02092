"""Cards follow a mission for its report, show how far it has come, and publish its result."""

import sys
from array import array
from functools import cached_property
from typing import Any

import numpy as np

from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output, writing_to
from acres_ros.core.records import Floats
from acres_ros.core.streams import show
from acres_ros.farm.assumed import stretches_on
from acres_ros.missions.console import Progress, say
from acres_ros.missions.harvest.mission import HarvestMission, Sheet
from acres_ros.missions.harvest.results import End, harvest_result, harvest_scores, harvest_verdict
from acres_ros.missions.judging import take_truth
from acres_ros.missions.mission import Mission
from acres_ros.missions.results import REPORT, RESULT, Ending, Result, make_result, scores
from acres_ros.missions.story import Story
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import LegKind, Route
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.judge import HarvestJudge
from acres_ros.tasks.harvest.state import HarvestState
from acres_ros.tasks.state import MissionState
from acres_ros.vehicle.body import STEP_S
from acres_ros.wire import topics
from acres_ros.wire.cdr import step_of
from acres_ros.wire.messages import record_in, values_in
from acres_ros.wire.topics import Messages

_PROGRESS_STEPS = 10
_SCOUTING_TRUTH = ("x_m", "y_m", "yaw_rad", "speed_mps", "distance_m")
_HARVEST_TRACK = {
    topics.TRUTH: ("x_m", "y_m", "yaw_rad", "speed_mps"),
    topics.HARVEST_TRUTH: ("header_down", "tank_kg"),
    topics.HARVEST_STATE: ("row_error_m",),
}


class Card:
    def __init__(self, mission: Mission, route: Route, title: str) -> None:
        self.mission, self.story = mission, Story(route)
        self._progress, self._track, self.step, self.news = Progress(title), array("f"), -1, ""

    def add(self, messages: Messages, directive: Directive) -> None:
        """Takes the next step."""
        raise NotImplementedError

    def result(self, last: Messages, wall_s: float | None, ending: Ending) -> Result:
        raise NotImplementedError

    def _verdict(self, result: Result) -> str:
        return str(result["status"])

    def _report(self, track: Floats, result: Result) -> tuple[str, dict[str, str]]:
        """The page and the summary."""
        raise NotImplementedError

    def publish(self, result: Result, output: Output, keep_earlier: bool = False) -> None:
        self._progress.done()
        out = output.folder
        page, summary = self._report(np.array(self._track, float).reshape(self.step + 1, -1), result)
        with writing_to(out):
            write_json(output.draft / RESULT, result)
            (output.draft / REPORT).write_text(page, "utf-8")
        output.commit(keep_earlier=keep_earlier)
        lines = (f"  {name:<13}{value}" for name, value in (summary | {"Report": out / REPORT}).items())
        show("\n".join([f"Mission {self._verdict(result)}", *lines]), sys.stdout)


class Scorecard(Card):
    def __init__(self, mission: Mission, route: Route, title: str) -> None:
        super().__init__(mission, route, title)
        self._order, self._poses = route.fields, array("d")  # With the odometer

    def add(self, messages: Messages, directive: Directive) -> None:
        self.step += 1
        state, route = record_in(messages, topics.STATE, MissionState), self.story.routes[-1]
        leg = route.legs[state.leg]
        scouting = self._order.index(leg.field) if leg.kind == LegKind.SCOUT else -1
        x_m, y_m, yaw_rad, speed_mps, distance_m = values_in(topics.TRUTH, messages[topics.TRUTH], _SCOUTING_TRUTH)
        self._track.extend((x_m, y_m, speed_mps, state.cross_track_m, scouting, yaw_rad))
        self._poses.extend((x_m, y_m, yaw_rad, distance_m))
        if state.fields_scouted:
            self.story.note_scouted(state.last_scouted)
        self.story.obey(directive)
        if decision := directive.decision:
            self._progress.done()
            why = f", as a fallback: {decision['fallback']}" * bool(decision["fallback"])
            thing = decision["report"]["thing"]["class"]
            say(f"blocked at {self.step * STEP_S:.0f} s ({thing}): {decision['choice']}{why}")
        if self.step % _PROGRESS_STEPS == 0:
            share = state.progress_m / route.legs[-1].end_m
            self.news = f"{share:4.0%} at {self.step * STEP_S:.0f} s, {leg.kind.name.lower()} {leg.field}"
            self._progress(self.news)

    def result(self, last: Messages, wall_s: float | None, ending: Ending) -> Result:
        truth, state = record_in(last, topics.TRUTH, Truth), record_in(last, topics.STATE, MissionState)
        mission, poses, step = self.mission, np.array(self._poses).reshape(-1, 4), step_of(last[topics.TRUTH])
        assumed = stretches_on(mission.farm.assumed, mission.settings.vehicle, poses[:, :3], poses[:, 3])
        assumed_m = assumed.length_m if self.step >= 0 else None
        return make_result(mission, self.story, step, truth, state, assumed_m, wall_s, ending)

    def _report(self, track: Floats, result: Result) -> tuple[str, dict[str, str]]:
        from acres_ros.missions.report import render_report  # Matplotlib would delay the start.

        summary = scores(result, self.mission.settings.sensors.obstacle_reach_m)
        return render_report(self.mission, self.story, track, result), summary


class HarvestCard(Card):
    mission: HarvestMission

    def __init__(self, mission: HarvestMission, sheet: Sheet, route: Route, title: str) -> None:
        super().__init__(mission, route, title)
        self._sheet = sheet

    @cached_property
    def _judge(self) -> HarvestJudge:
        """For its tally alone, which no topic carries."""
        return HarvestJudge(self.mission.settings.harvest_rules(self._sheet.job), self.story.routes[0].time_limit_s)

    def add(self, messages: Messages, directive: Directive) -> None:
        self.step += 1
        take_truth(self._judge, messages)
        self._judge.judge()
        for topic, names in _HARVEST_TRACK.items():
            self._track.extend(values_in(topic, messages[topic], names))
        if self.step % _PROGRESS_STEPS == 0:
            (coverage,) = values_in(topics.HARVEST_STATE, messages[topics.HARVEST_STATE], ("coverage",))
            tank_kg = self._track[-2]
            self.news = f"{coverage:4.0%} at {self.step * STEP_S / 60:.0f} min, {tank_kg / 1e3:.1f} t in the tank"
            self._progress(self.news)

    def result(self, last: Messages, wall_s: float | None, ending: Ending) -> Result:
        truth, crop = record_in(last, topics.TRUTH, Truth), record_in(last, topics.HARVEST_TRUTH, Yield)
        step, state = step_of(last[topics.TRUTH]), record_in(last, topics.HARVEST_STATE, HarvestState)
        end = End(step, truth, crop, state, self._judge.tally if self.step >= 0 else None)
        return harvest_result(self.mission, self._sheet.job, self.story.routes[0], end, wall_s, ending)

    def _verdict(self, result: Result) -> str:
        return harvest_verdict(result)

    def _report(self, track: Floats, result: Result) -> tuple[str, dict[str, str]]:
        from acres_ros.missions.harvest.report import render_report

        return render_report(self.mission, self._sheet, self.story.routes[0], track, result), harvest_scores(result)


def card_of(mission: Mission, setup: Any, route: Route, title: str) -> Card:
    if isinstance(mission, HarvestMission):
        return HarvestCard(mission, mission.sheet_in(setup.job), route, title)
    return Scorecard(mission, route, title)
