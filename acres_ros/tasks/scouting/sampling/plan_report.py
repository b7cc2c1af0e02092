"""A sampling plan that is not driven: as a table, a picture, JSON and GeoJSON."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from shapely import Point

from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.text_tables import TextTable
from acres_ros.exports.plans import keep_plan
from acres_ros.farm.geojson import geojson_text
from acres_ros.routing.planners import method_of
from acres_ros.routing.route import Route
from acres_ros.runtime.figures import BACKWARDS, assumed_along, draw_assumed, map_round
from acres_ros.runtime.results import GEOJSON, PICTURE, PLAN_FORMAT, SUMMARY, leg_features, planned_hills, what_ran
from acres_ros.sim.marks import swept_m2
from acres_ros.tasks.scouting.sampling.mission import SamplingMission
from acres_ros.tasks.scouting.sampling.pricing import off_row_m
from acres_ros.tasks.scouting.sampling.results import left_out_in_words, planned_points

_MOST_LABELS = 120


def _figure(mission: SamplingMission, route: Route, points: list[dict[str, Any]]) -> Figure:
    places, is_visited = (
        np.array([(each["x_m"], each["y_m"]) for each in points]),
        [bool(each["visit"]) for each in points],
    )
    figure, axes = map_round(
        mission.farm, np.vstack([route.points, *(field.shape.envelope.exterior.coords for field in mission.fields)])
    )
    axes.plot(*route.points.T, color="#1f6fc4", linewidth=1.2, label="route")
    backwards = np.where(route.directions[:, None] < 0, route.points, np.nan)
    axes.plot(*backwards.T, color=BACKWARDS, linewidth=1.8, label="backwards")
    draw_assumed(axes, mission, route)
    axes.plot(*places[is_visited].T, "o", color="#e8710a", markersize=4, label="point, with its place in the order")
    if not all(is_visited):
        axes.plot(
            *places[np.logical_not(is_visited)].T,
            "x",
            color=BACKWARDS,
            label="cannot be reached",
            scalex=False,
            scaley=False,
        )
    for point, place in zip(points, places, strict=True):
        if point["visit"] and len(points) <= _MOST_LABELS:
            axes.annotate(str(point["visit"]), place, (3, 3), textcoords="offset points", size=7)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def report_plan(mission: SamplingMission, output: Output) -> str:
    """Writes the files, and returns the text for the terminal."""
    (plan, planned, job), arguments, settings = mission.planned(), mission.arguments, mission.settings
    route, points = plan.route, planned_points(plan.details)
    visited = [points[number] for number in plan.details.order]
    legs, (crop_m2, band_m2) = list(leg_features(route)), swept_m2(mission.ground, settings.vehicle, route.path)
    summary: dict[str, Any] = {
        "format": PLAN_FORMAT,
        **{name: value for name, value in what_ran(mission).items() if name not in ("driver", "seed")},
        "method": method_of(arguments.planner, len(planned.first.graph.fields), settings.planning),
        "order": list(dict.fromkeys(point["field"] for point in visited)),
        "planned_objective_j": route.planned_objective_j,
        "planned_time_s": route.planned_time_s,
        "length_m": route.legs[-1].end_m,
        "trips": 1 + len(route.refills_m),
        "planned_crop_m2": crop_m2,
        "planned_edge_band_m2": band_m2,
        "off_row_m": off_row_m(job.row_headings, route.path, settings.sampling.ways.drift_rad),
        "assumed_ground_m": assumed_along(mission, route).length_m,
        **planned_hills(mission, [route]),
        "points": points,
        "legs": [values for _, values in legs],
    }
    write_json(output.draft / SUMMARY, summary)
    marks = [(Point(point["x_m"], point["y_m"]), {"kind": "point", **point}) for point in visited]
    (output.draft / GEOJSON).write_text(geojson_text(legs + marks, mission.farm.datum), "utf-8")
    _figure(mission, route, points).savefig(output.draft / PICTURE, dpi=130)
    keep_plan(mission, output, plan)
    output.commit()
    rows = [
        [str(point["visit"]), point["name"], point["field"], f"{stop.at_m:.0f}", f"{stop.dwell_s:g}"]
        for point, stop in zip(visited, mission.stops(plan), strict=True)
    ]
    title = f"Plan on {mission.farm.name}, {arguments.condition}, by {summary['method']}"
    trips = f" and {summary['trips']} trips" * (summary["trips"] > 1)
    off_row = f", with {summary['off_row_m']:.0f} m across rows" * bool(job.rows)
    return (
        f"{TextTable(title, ['Visit', 'Point', 'Field', 'At (m)', 'Dwell (s)'], rows).plain()}\n\n"
        f"{len(visited)} of {len(points)} points, {summary['length_m']:.0f} m in {route.planned_time_s:.0f} s{trips}.\n"
        f"It drives over {crop_m2:.0f} m2 of crop and {band_m2:.0f} m2 of edge band{off_row}.\n"
        f"{summary['assumed_ground_m']:.0f} m of it is on assumed ground, which no source maps.\n"
        + "".join(f"{name}: {words}.\n" for name, words in left_out_in_words(points).items())
        + f"Picture: {mission.out / PICTURE}\nFor QGIS: {mission.out / GEOJSON}"
    )
