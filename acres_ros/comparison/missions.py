"""Our own runs, from a mission's log or a plan's folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from acres_ros.comparison.runs import Kind, Plot, Run, Track, in_degrees, shape_in_degrees
from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.core.files import read_json
from acres_ros.core.records import new
from acres_ros.exports.itinerary import ITINERARY, Itinerary
from acres_ros.farm.readers.time_logs import TimeLog
from acres_ros.farm.source import Datum
from acres_ros.geometry.lines import distances_along, points_at
from acres_ros.logs.messages import Codec, values_in
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.team_steps import judged_messages
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import EXTERNAL
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import PLAN_FORMAT, SUMMARY, Result
from acres_ros.runtime.status import Status
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.results import broken_in
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Odometry, has_pose

STEPS_PER_FIX = topics.FIX.every
_ABOUT = ("task", "farm", "fields", "vehicle", "planner", "driver", "condition", "level", "seed", "resume")
_TOTALS = ("time_s", "distance_m", "reverse_m", "fuel_l", "battery_used_wh", "coverage", "crop_outside_m2")
_TOTALS_OF_DRIVING = ("gear_changes", "cross_track_rms_m", "score")


class Fixes:
    """Where one machine measured itself to be, as a terminal would log it."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, float, float]] = []

    def add(self, step: int, odometry: Odometry) -> None:
        if has_pose(odometry):
            self._rows.append((round(step * STEP_S, 6), float(odometry.x_m), float(odometry.y_m)))

    def log(self, datum: Datum) -> TimeLog:
        table = np.reshape(self._rows, (-1, 3))
        return TimeLog(table[:, 0], in_degrees(table[:, 1:], datum))


def _known(result: Result, names: Sequence[str]) -> Result:
    return {name: result[name] for name in names if result.get(name) is not None}


def _totals(result: Result) -> dict[str, float]:
    totals = _known(result, (*_TOTALS, *_TOTALS_OF_DRIVING))
    return {name: value for name, value in totals.items() if name != "fuel_l" or "battery_used_wh" not in totals}


def mission_run(name: str, mission: Mission, fixes: Sequence[Fixes], result: Result, outcome: str) -> Run:
    """`fixes` are those of each of its machines."""
    datum, harvests = mission.farm.datum, [bool(member.settings.vehicle.header_m) for member in mission.members]
    tracks = [
        Track(member.machine, [own.log(datum)], is_helper=any(harvests) and not has_header)
        for member, own, has_header in zip(mission.members, fixes, harvests, strict=True)
    ]
    about = _known(result, _ABOUT)
    if isinstance(mission, HarvestMission):
        about["constraints_not_met"] = broken_in(result)
    return Run(
        name=name,
        kind=Kind.BRIDGED if mission.arguments.sim == EXTERNAL else Kind.SIMULATED,
        tracks=tracks,
        plots=[Plot(field.id, shape_in_degrees(field.shape, datum)) for field in mission.fields],
        width_m=mission.settings.vehicle.width_m,
        about=about,
        totals=_totals(result),
        outcome=outcome,
        has_failed=not result["success"],
        farm=mission.farm,
    )


def _places(points: Sequence[Any], datum: Datum) -> list[list[float]]:
    return [*in_degrees(np.reshape(points, (-1, 2)), datum).tolist()]


def _samples(mission: Mission, plan: Plan) -> list[list[float]]:
    plans = [(member, plan.of(member.number)) for member in mission.members]
    points = [points_at(own.route.points, [stop.at_m]) for member, own in plans for stop in member.stops(own)]
    return _places(points, mission.farm.datum)


def logged_run(name: str, logged: LoggedMission) -> Run:
    """Its figures are the logged verdict on its last step, so a log needs no result.json beside it."""
    mission, progress = logged.mission, Progress(f"reading {name}")
    judged, state, odometry = judged_messages(mission), mission.state_topic, new(Odometry)
    codec, fixes = (
        Codec({topics.ODOMETRY: odometry}),
        {topics.ODOMETRY.of(own.machine): Fixes() for own in mission.members},
    )
    for step, messages in enumerate(logged.log.steps(mission.step_topic, [*judged.topics, *fixes])):
        if missing := [topic.name for topic in (*judged.topics, *fixes) if topic not in messages]:
            raise BadInput(f"{name} lacks step {step} of {missing[0]}. Record all topics, from before the launch.")
        if step % STEPS_PER_FIX == 0:
            progress(f"{step * STEP_S:.0f} s")
            for topic, own in fixes.items():
                codec.take(topics.ODOMETRY, messages[topic])
                own.add(step, odometry)
        if values_in(state, messages[state], ("status",))[0] != Status.RUNNING:
            break
    progress.done()
    reporter, (ending, wall_s) = mission.reporter(logged.plan), logged.ending()
    result = reporter.whole_result(step, judged.decode(messages), wall_s, ending)
    run = mission_run(name, mission, [*fixes.values()], result, reporter.verdict(result))
    return replace(run, shortfall=logged.log.shortfall(), samples=_samples(mission, logged.plan))


def planned_run(name: str, folder: Path) -> Run:
    summary = read_json(folder / SUMMARY, "plan", PLAN_FORMAT)
    if not (folder / ITINERARY).exists():
        raise BadInput(f"The plan {name} has no {ITINERARY}. Run `acres plan` again.")
    itinerary, tracks = Itinerary.read(folder / ITINERARY), []
    trips = [trip for machine in itinerary.machines for trip in machine.trips]
    for machine in itinerary.machines:
        points = np.vstack([piece.points for trip in machine.trips for piece in trip.pieces])
        # The rule measures a fix each second, so the path is given as if it were driven at 1 m/s.
        tracks.append(Track(machine.name, [TimeLog(distances_along(points), in_degrees(points, itinerary.datum))]))
    planned = {"time_s": "planned_time_s", "distance_m": "length_m", "crop_outside_m2": "planned_crop_m2"}
    return Run(
        name=name,
        kind=Kind.PLANNED,
        tracks=tracks,
        plots=[Plot(plot.name, shape_in_degrees(plot.shape, itinerary.datum)) for plot in itinerary.plots],
        width_m=itinerary.width_m,
        about=_known(summary, _ABOUT),
        samples=_places([sample.place for trip in trips for sample in trip.samples], itinerary.datum),
        totals=_totals({name: summary.get(key) for name, key in planned.items()} | summary),
    )
