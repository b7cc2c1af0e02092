"""What an interrupted harvest has cut and still carries, from its log."""

from array import array

import numpy as np

from acres_ros.core.compiled import compiled_apart
from acres_ros.core.records import Floats, new, values_of
from acres_ros.geometry.poses import Pose
from acres_ros.logs.messages import Codec, values_in
from acres_ros.logs.resuming import Stopped, earlier_of, nothing_left, place_on_route, rest_of, steps_of
from acres_ros.logs.routes import directive_in
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.status import Status
from acres_ros.tasks.harvest.fields.crop import Crop, cut, flatten
from acres_ros.tasks.harvest.planning.underway import Harvested, Underway
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.signals import HARVEST_STATE, HARVEST_TRUTH, WORK_STATE, HarvestTruth, cutter_bar
from acres_ros.vehicle.body import STEP_S, Vehicle, body_box


@compiled_apart
def drive_again(crop: Crop, vehicle: Vehicle, steps: Floats) -> float:
    """Each step is a pose, and whether the header was down. Returns the area that it has cut."""
    cut_m2 = 0.0
    for step in range(1, len(steps)):
        x_m, y_m, yaw_rad = steps[step, 0], steps[step, 1], steps[step, 2]
        before = cutter_bar(vehicle, steps[step - 1, 0], steps[step - 1, 1], steps[step - 1, 2])
        for field in range(len(crop.windows) if steps[step, 3] else 0):
            cut_m2 += cut(crop, field, before, cutter_bar(vehicle, x_m, y_m, yaw_rad))[0]
        flatten(crop, body_box(vehicle, x_m, y_m, yaw_rad))
    return cut_m2


def underway(mission: Mission, settings: HarvestSettings, crop: Crop) -> Underway:
    """`crop` is the whole job's, all standing."""
    logged, work, steps, status = earlier_of(mission), new(HarvestTruth), array("d"), Status.RUNNING
    route, progress_m, read = logged.plan.route, 0.0, Codec({HARVEST_TRUTH: work})
    for messages in steps_of(logged, (HARVEST_TRUTH, HARVEST_STATE, WORK_STATE)):
        read.decode(messages)
        steps.extend((*values_in(topics.TRUTH, messages[topics.TRUTH], Pose._fields), work.header_down))
        status = values_in(HARVEST_STATE, messages[HARVEST_STATE], ("status",))[0]
        if WORK_STATE in messages:
            progress_m = values_in(WORK_STATE, messages[WORK_STATE], ("progress_m",))[0]
        if new_route := directive_in(messages).route:
            route, progress_m = new_route, 0.0
    if status == Status.COMPLETE:
        raise nothing_left(mission)
    setup, driven, vehicle = logged.plan.details, np.array(steps).reshape(-1, 4), settings.vehicle.packed()
    crop = crop._replace(cells=(setup.earlier.cells if setup.earlier else crop.cells).copy())
    drive_again(crop, vehicle, driven)
    point = max(int(np.searchsorted(route.path["s_m"], progress_m, side="right")) - 1, 0)
    stopped = Stopped(route, point, Pose(*driven[-1, :3].tolist()))
    start = mission.start or stopped.pose
    if (there := place_on_route(settings.resume, stopped, start)) is not None and there > point:
        gap = route.path[point : there + 1]
        poses = np.column_stack([*(gap[name] for name in Pose._fields), route.is_cutting_at(gap["s_m"])])
        cut_m2 = drive_again(crop, vehicle, poses)
        work.cut_m2 += cut_m2
        for name in ("cut_kg", "tank_kg" if work.tank_kg else "unloaded_kg"):
            setattr(work, name, getattr(work, name) + cut_m2 * settings.harvest.crop.yield_kg_per_m2)
    work.header_down, elapsed_s = False, setup.climate.elapsed_s + (len(driven) - 1) * STEP_S
    rest = (
        None
        if there is None or status not in (Status.RUNNING, Status.TIMEOUT)
        else rest_of(settings.resume, route, there)
    )
    return Underway(start, Harvested(crop.cells, values_of(work)), rest, elapsed_s)
