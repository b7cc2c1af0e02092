"""The itinerary of a plan's folder or of a log."""

from pathlib import Path

from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.core.files import read_json
from acres_ros.exports.gathering import itinerary_of
from acres_ros.exports.itinerary import ITINERARY, Itinerary
from acres_ros.logs.cdr import step_of
from acres_ros.logs.messages import values_in
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.routes import decode_route
from acres_ros.routing.route import Route
from acres_ros.runtime import topics
from acres_ros.runtime.results import LOG, PLAN_FORMAT, SUMMARY
from acres_ros.runtime.status import Status
from acres_ros.vehicle.body import STEP_S


def is_plan(path: Path) -> bool:
    """A folder that also has a log stands for the log."""
    if path.is_dir():
        return not (path / LOG).exists() and any((path / name).exists() for name in (SUMMARY, ITINERARY))
    return path.suffix.lower() == ".json" or (path.stem == Path(SUMMARY).stem and path.with_name(SUMMARY).exists())


def of_plan(path: Path) -> Itinerary:
    """From the folder, or from any file of the plan in it."""
    if path.suffix.lower() == ".json" and path.name != ITINERARY and not path.is_dir():
        read_json(path, "plan", PLAN_FORMAT)
    stored = path / ITINERARY if path.is_dir() else path.with_name(ITINERARY)
    if path != stored and not stored.exists():
        raise BadInput(
            f"This plan has no {ITINERARY} in {stored.parent}, so it lacks its speeds, directions and rows. An earlier "
            "version wrote it, or it was copied without that file. Run `acres plan` again."
        )
    return Itinerary.read(stored)


def of_log(logged: LoggedMission, notes: list[str]) -> Itinerary:
    """With every route that each machine was given, but for those that are only pieces of a plan through points."""
    mission, first = logged.mission, step_of(logged.log.setup)
    later: dict[topics.Topic, dict[int, Route]] = {topic: {} for topic in mission.of_each(lambda _: [topics.ROUTE])}
    progress, state, recoveries = Progress("reading"), b"", set[int]()
    for topic, entry in logged.log.messages([topics.SETUP, mission.state_topic, topics.REPORT, *later]):
        step = step_of(entry.data)
        if topic == topics.SETUP and step > first:  # A bag may hold further missions.
            break
        if topic in later and step > first:
            later[topic][step] = decode_route(entry.data)
        elif topic == topics.REPORT:
            recoveries.add(step + 1)
        elif topic == mission.state_topic:
            state = entry.data
            progress(f"{(step - first) * STEP_S:.0f} s")
    progress.done()
    if mission.arguments.visits_points:
        later = {topic: {step: own[step] for step in own if step in recoveries} for topic, own in later.items()}
    status = Status(values_in(mission.state_topic, state, ("status",))[0]) if state else Status.RUNNING
    if status != Status.COMPLETE:
        ending = "did not end" if status == Status.RUNNING else f"ended as {status.name.lower()}"
        notes.append(f"the logged mission {ending}. Find out why before you drive its plan")
    return itinerary_of(mission, logged.plan, [list(routes.values()) for routes in later.values()])
