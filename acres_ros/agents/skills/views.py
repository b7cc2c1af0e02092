"""What the tools tell: the job, the observations and the standing passes. None of it comes from a plan."""

import io
import math
from typing import Any

from acres_ros.agents.skills.combine import SkillsCombine
from acres_ros.core.records import Floats
from acres_ros.geometry.poses import Pose
from acres_ros.llm.tools import Picture
from acres_ros.runtime.results import measured
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.planning.approach import can_line_up
from acres_ros.tasks.harvest.planning.orders import Orders
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.settings import HarvestSection
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import pose_in

SENSES = {"a": 1, "b": -1}
_OF_THE_STATE = (
    *("speed_mps", "tank_share", "cut_share", "rain_mm_per_h", "soil_water", "grain_moisture_pct", "visibility_m"),
    *("forecast_in_s", "forecast_mm"),
)
_FLAGS = ("header_down", "is_held", "pit_is_reached", "lot_is_reached")
_KEY = (
    "On the maps standing crop is yellow, stubble brown, other people's crop dark green, rows white, obstacles black, "
    "the lot blue, the pit magenta, and the machine red with a cyan header. The job map has north up."
)


def _point(place: Pose | Floats) -> list[float]:
    return [round(float(value), 1) for value in place[:2]]


def job_view(mission: HarvestMission, machine: SkillsCombine) -> dict[str, Any]:
    job, harvest = machine.briefing.job, mission.settings.harvest
    fields = [
        {"name": field.id, "area_m2": round(shape.area), "west_south_east_north": [*map(round, shape.bounds)]}
        for field, shape in zip(job.site.fields, job.site.shapes, strict=True)
    ]
    return {
        "fields": fields,
        **({"carts": mission.arguments.carts} if mission.arguments.carts else {}),
        "lot": _point(job.start),
        "pit": _point(job.pit),
        "tank_kg": harvest.combine.tank_kg if mission.level.has_tank else None,
        "header_m": mission.settings.vehicle.width_m,
        "expected_yield_kg_per_m2": harvest.crop.yield_kg_per_m2,
        "least_cut_share": 1 - harvest.limits.standing,
        "time_limit_s": round(machine.briefing.time_limit_s),
        "pictures": _KEY,
    }


def state_view(machine: SkillsCombine) -> dict[str, Any]:
    state, odometry = machine.observer.state(), machine.odometry
    return {
        "time_s": round(machine.step * STEP_S, 1),
        "place": _point(Pose(odometry.x_m, odometry.y_m, 0.0)),
        "heading_deg_from_east": round(math.degrees(pose_in(odometry).yaw_rad)),
        "tank_kg": round(float(machine.report.tank_kg)),
        **measured({name: round(state[name], 3) for name in _OF_THE_STATE}),
        **{name: bool(state[name]) for name in _FLAGS},
    }


def picture_of(machine: SkillsCombine, harvest: HarvestSection, view: str) -> Picture:
    from matplotlib.image import imsave  # It would delay the start.

    maps, skills = {"job_map": machine.observer.job_map, "near_map": machine.observer.near_map}, harvest.skills
    pixels = maps[view](skills.map_pixels) if view in maps else machine.picture(skills.camera_zoom)
    imsave(png := io.BytesIO(), pixels, format="png", pil_kwargs={"compress_level": 3})
    return Picture(png.getvalue())


def passes_view(orders: Orders, harvest: HarvestSection, fields: list[int], skip: int) -> dict[str, Any]:
    skills, job = orders.skills, orders.skills.job
    standing = [
        (each, start, part)
        for number, row in enumerate(job.rows)
        if row.field in fields
        for start, sense in SENSES.items()
        for part, each in enumerate(orders.standing(number, sense))
    ]
    usable = [entry for entry in standing if can_line_up(skills, entry[0])]
    usable.sort(key=lambda entry: math.dist(skills.pose[:2], skills.courses.poses_of(entry[0])[0, :2]))
    usable.sort(key=lambda entry: job.rows[entry[0].row].kind != RowKind.HEADLAND)

    def line(each: RowPass, start: str, part: int) -> dict[str, Any]:
        row, poses, way = job.rows[each.row], skills.courses.poses_of(each), skills.way_to(each, searches=False)
        return {
            "row": each.row,
            "start": start,
            "part": part,
            "field": job.site.fields[row.field].id,
            "kind": row.kind.name.lower(),
            "from": _point(poses[0]),
            "to": _point(poses[-1]),
            "grain_kg": round(each.area_m2 * harvest.crop.yield_kg_per_m2),
            "way_m": round(way.cost) if way else None,
            "dead_end": skills.is_dead_end(each),
        }

    listed = [line(*entry) for entry in usable[skip : skip + harvest.skills.listed_passes]]
    return {
        "passes": listed,
        "further_off": len(usable[skip:]) - len(listed),
        "no_room_to_line_up": len(standing) - len(usable),
    }
