"""A harvest that is planned and checked, and not driven: as a table, a picture, a page, JSON and GeoJSON."""

from collections.abc import Iterator
from typing import Any, cast

from shapely import LineString, Point

from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.pages import data_url, render_page
from acres_ros.core.records import Floats
from acres_ros.core.text_tables import TextTable
from acres_ros.exports.plans import keep_plan
from acres_ros.farm.geojson import Feature, geojson_text
from acres_ros.farm.shapes import coordinates
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.figures import assumed_along
from acres_ros.runtime.results import (
    GEOJSON,
    PICTURE,
    PLAN_FORMAT,
    SUMMARY,
    assumed_scores,
    hill_scores,
    planned_hills,
    what_ran,
)
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.mission import PLAN_PAGE, HarvestMission
from acres_ros.tasks.harvest.plan_figures import PlannedLeg, figures_of, legs_of
from acres_ros.tasks.harvest.plan_picture import plan_figure, view_of, whole_view
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor

_CLOSE_UP = 1.3  # A field gets a picture of its own if that shows it so much larger.

Summary = dict[str, Any]


def _leg_values(index: int, leg: PlannedLeg) -> dict[str, Any]:
    values = {"leg": index, "kind": leg.kind.name.lower(), "field": leg.field, "length_m": round(leg.length_m, 1)}
    return values | {"trip": leg.trip, "number": leg.number}


def _features(job: Job, legs: list[PlannedLeg]) -> Iterator[Feature]:
    yield from ((LineString(leg.points), _leg_values(index, leg)) for index, leg in enumerate(legs))
    yield from ((Point(place), {"kind": "gate"}) for place in coordinates(job.layout.gates))
    yield from ((Point(pose[:2]), {"kind": kind}) for pose, kind in ((job.start, "lot"), (job.pit, "pit")))


def _left_ha(left_out: list[dict[str, Any]]) -> float:
    return sum(part["area_m2"] for part in left_out) / 1e4


def _cut_ha(summary: Summary) -> float:
    return summary["area_ha"] - _left_ha(summary.get("left_out", []))


def _figures(summary: Summary) -> TextTable:
    work = "no time in a field"
    if summary["ha_per_h"] is not None:
        work = f"{summary['ha_per_h']:.2f} ha/h, field efficiency {summary['field_efficiency']:.0%}"
    rows = {
        "Field work": work,
        "Crop": f"{summary['left_share']:.1%} left, {summary['twice_share']:.1%} cut twice",
        "Passes": f"{summary['passes']}",
        "Turns": f"{summary['headland_turns']}",
        "Unloads": f"{summary['unloads']}",
        "Distance": f"{summary['distance_m']:.0f} m",
        "Without cutting": f"{summary['idle_m']:.0f} m",
        "Backwards": f"{summary['reverse_m']:.0f} m",
        **assumed_scores(summary),
        **hill_scores(summary),
        "Time": f"{summary['planned_time_s'] / 60:.0f} min",
        "Fuel": f"{summary['fuel_l']:.1f} L, {summary['fuel_l'] / _cut_ha(summary):.1f} L/ha",
    }
    title = f"Harvest plan for {', '.join(summary['order'])} on {summary['farm']}, {summary['level']}"
    return TextTable(title, ["Area", f"{summary['area_ha']:.2f} ha"], [list(row) for row in rows.items()])


def _trips(legs: list[PlannedLeg]) -> TextTable:
    rows = []
    for trip in range(1, legs[-1].trip + 1):
        own = [leg for leg in legs if leg.trip == trip]
        passes = [leg for leg in own if leg.kind == LegKind.CUT]
        numbers = " to ".join(dict.fromkeys(str(leg.number) for leg in passes[:1] + passes[-1:]))
        fields = ", ".join(dict.fromkeys(leg.field for leg in passes))
        end = f"the pit (U{own[-1].number})" if own[-1].kind == LegKind.UNLOAD else "the lot"
        rows.append([str(trip), fields, numbers, f"{sum(leg.length_m for leg in own):.0f}", end])
    return TextTable("Trips", ["Trip", "Fields", "Passes", "Length (m)", "Ends at"], rows)


def _close_ups(job: Job, trips: list[Route], assumed: list[Floats], left: Crop | None) -> Iterator[str]:
    def side_m(view: tuple[float, ...]) -> float:
        return max(view[2] - view[0], view[3] - view[1])

    for field, shape in zip(job.site.fields, job.site.shapes, strict=True):
        if _CLOSE_UP * side_m(view := view_of(coordinates(shape))) < side_m(whole_view(job, trips)):
            yield data_url(plan_figure(job, trips, f"Field {field.id}", view, assumed, left))


def report_harvest_plan(mission: HarvestMission, output: Output) -> str:
    """Writes the files, and returns the text for the terminal."""
    if mission.policy:
        raise BadInput(f"The driver {mission.policy.name!r} finds its own way, so it has no plan.")
    plan, settings = mission.plan(), mission.settings
    supervisor = cast(HarvestSupervisor, plan.supervisor)
    job, outlook = supervisor.job_setup.job, supervisor.outlook
    legs, left_out, left = list(legs_of(outlook.trips)), list(supervisor.job_setup.left_out), supervisor.trips.left_crop
    stretches = [assumed_along(mission, route) for route in outlook.trips]
    assumed = [line for each in stretches for line in each.lines]
    summary: Summary = {
        "format": PLAN_FORMAT,
        **what_ran(mission),
        "level": mission.arguments.level,
        "order": list(dict.fromkeys(leg.field for leg in legs if leg.kind == LegKind.CUT)),
        **figures_of(job, outlook.trips, settings, supervisor.survey.engine.ground_speeds_mps, _left_ha(left_out)),
        "left_share": supervisor.trips.left_share,
        "twice_share": supervisor.trips.twice_share,
        "assumed_ground_m": sum(each.length_m for each in stretches),
        **planned_hills(mission, outlook.trips),
        **({"left_out": left_out} if mission.farm.has_elevation else {}),
        "planned_time_s": outlook.time_s,
        "fuel_l": outlook.fuel_j / settings.chassis.fuel_j_per_l,
        "legs": [_leg_values(index, leg) for index, leg in enumerate(legs)],
    }
    figures, trips = _figures(summary), _trips(legs)
    title = (
        f"{mission.farm.name}: {_cut_ha(summary):.1f} ha in {summary['passes']} passes, "
        f"{settings.vehicle.width_m:g} m header, {summary['distance_m'] / 1e3:.1f} km, {outlook.time_s / 60:.0f} min"
    )
    whole = data_url(plan_figure(job, outlook.trips, title, assumed=assumed, left=left), output.draft / PICTURE)
    page = render_page(
        "tasks/harvest/plan.html.j2",
        plan=summary,
        figures=figures,
        trips=trips,
        pictures=[whole, *_close_ups(job, outlook.trips, assumed, left)],
        command=mission.arguments.command(),
    )
    (output.draft / PLAN_PAGE).write_text(page, "utf-8")
    (output.draft / GEOJSON).write_text(geojson_text(_features(job, legs), mission.farm.datum), "utf-8")
    write_json(output.draft / SUMMARY, summary)
    keep_plan(mission, output, plan._replace(route=outlook.trips[0]), outlook.trips[1:])
    output.commit()
    out = mission.out
    return f"{figures.plain()}\n\nPicture: {out / PICTURE}\nPage: {out / PLAN_PAGE}\nFor QGIS: {out / GEOJSON}"
