"""What the tasks share in resuming a mission: its log, its arguments, and the vehicle's place on its last route."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acres_ros.core.console import Progress, say
from acres_ros.core.errors import BadInput
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, turn_between
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.writer import LOG
from acres_ros.routing.route import Route
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import AUTO, EXTERNAL, HERE, Arguments
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.settings import ResumeSettings
from acres_ros.runtime.topics import Messages, Topics
from acres_ros.vehicle.body import STEP_S

# The first four describe one run. A scenario's things are placed along a whole route.
_NOT_TAKEN = ("start", "resume", "out", "t_ref_s", "scenario")


@lru_cache(1)
def _opened(path: Path, task: str, _changed_ns: int) -> LoggedMission:
    logged = LoggedMission(path, task=task)
    if logged.mission.team:
        raise BadInput("It had several machines. Run its remaining fields as a new mission.")
    logged.log.first(topics.TRUTH)
    return logged


def earlier_mission(arguments: Arguments) -> LoggedMission:
    """Of the newest log that has a step. A run that is killed leaves its log beside an earlier one."""
    place = Path(arguments.resume).expanduser()
    logs = [*place.glob(LOG), *place.glob("unfinished-*.mcap")] if place.is_dir() else [place]
    refusal = BadInput(f"{place} holds no log, so there is nothing to resume. Run the mission from its beginning.")
    for path in sorted(filter(Path.exists, logs), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        try:
            return _opened(path, arguments.task, path.stat().st_mtime_ns)
        except BadInput as error:
            refusal = BadInput(f"The mission cannot be resumed. {error}")
    raise refusal


def with_earlier_arguments(arguments: Arguments) -> Arguments:
    """Each that has its default takes the earlier mission's value. A real vehicle goes on from where it stands."""
    if not arguments.resume:
        return arguments
    earlier = earlier_mission(arguments).mission.arguments
    if earlier.task != arguments.task:
        raise BadInput(f"{arguments.resume} is a mission of the task {earlier.task}, not {arguments.task}.")
    taken = {
        name: getattr(earlier, name)
        for name, field in arguments.offered_in_batch().items()
        if name not in _NOT_TAKEN and getattr(arguments, name) == field.default
    }
    if arguments.is_external and arguments.is_real_time and not arguments.start:
        taken["start"] = HERE
    if arguments.is_external:
        taken |= earlier.of_equipment()
    if arguments.is_external and arguments.shield == AUTO:
        taken["shield"] = earlier.shield
    if earlier.sim == EXTERNAL and not arguments.is_external:
        say(f"note: an outside vehicle drove that mission, and the rest is only simulated. It needs sim:={EXTERNAL}.")
    return arguments.model_copy(update=taken)


def earlier_of(mission: Mission) -> LoggedMission:
    """Refuses one of another job."""
    logged, place = earlier_mission(mission.arguments), mission.arguments.resume
    if logged.mission.farm.hash != mission.farm.hash:
        raise BadInput(
            f"{place} was driven on {logged.mission.arguments.farm!r} with the hash {logged.mission.farm.hash}, and "
            f"this farm has the hash {mission.farm.hash}. Give the farm as it was then."
        )
    if logged.mission.arguments.fields != mission.arguments.fields:
        raise BadInput(f"{place} has the fields {logged.mission.arguments.fields}. Leave `fields` out to resume it.")
    if logged.mission.settings.vehicle.model_dump(exclude={"name"}) != mission.settings.vehicle.model_dump(
        exclude={"name"}
    ):
        raise BadInput(
            f"The routes of {place} are for {logged.mission.arguments.vehicle} as it was then, not this vehicle."
        )
    return logged


def steps_of(logged: LoggedMission, wanted: Topics) -> Iterator[Messages]:
    progress = Progress("reading the earlier mission")
    for step, messages in enumerate(logged.log.steps(topics.TRUTH, (*wanted, topics.DIRECTIVE))):
        progress(f"{step * STEP_S:.0f} s")
        yield messages
    progress.done()


def nothing_left(mission: Mission) -> BadInput:
    return BadInput(f"The mission in {mission.arguments.resume} is complete, so there is nothing to resume.")


class Stopped(NamedTuple):
    """Where a log leaves its vehicle."""

    route: Route
    point: int  # Of its path
    pose: Pose


def place_on_route(settings: ResumeSettings, stopped: Stopped, start: Pose) -> int | None:
    """The point at which the vehicle stands now, if any. A log that was cut lacks the last seconds of its drive."""
    route, index, logged = stopped
    is_near: Callable[..., np.ndarray] = lambda x_m, y_m, yaw_rad: (  # noqa: E731
        (np.hypot(x_m - start.x_m, y_m - start.y_m) <= settings.near_m)
        & (turn_between(yaw_rad, start.yaw_rad) <= settings.near_rad)
    )
    if is_near(*logged) and math.dist(logged[:2], route.pose_at(route.path[index].s_m)[:2]) <= settings.strayed_m:
        return index
    ahead = route.path[index : index + round(settings.unlogged_m / SPACING_M)]
    found = np.flatnonzero(is_near(*(ahead[name] for name in Pose._fields)))
    return index + int(found[0]) if len(found) else None


def rest_of(settings: ResumeSettings, route: Route, index: int, leg: int | None = None) -> Route:
    """It begins a little behind the vehicle, so that its first stretch has a heading."""
    first = int(np.searchsorted(route.path["stop"], route.path[index].stop))
    first = max(first, index - round(settings.behind_m / SPACING_M))
    at_m = route.path[first].s_m
    return route.rest_from(
        first, min(sum(each.end_m <= at_m for each in route.legs), len(route.legs) - 1) if leg is None else leg
    )
