"""A plan that is not driven: as a table, a picture, JSON and GeoJSON."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from acres_ros.core.console import say
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.text_tables import TextTable
from acres_ros.exports.plans import keep_plan
from acres_ros.farm.geojson import Feature, geojson_text
from acres_ros.geometry.poses import along_arc
from acres_ros.routing.large_tours import lower_bound
from acres_ros.routing.planners import EXACT, REHEARSED, method_of
from acres_ros.routing.route import LegKind
from acres_ros.routing.tour_planner import TourPlan
from acres_ros.runtime.figures import BACKWARDS, assumed_along, draw_assumed, map_round
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.results import (
    GEOJSON,
    PICTURE,
    PLAN_FORMAT,
    SUMMARY,
    energy_unit,
    hill_scores,
    leg_features,
    planned_hills,
    what_ran,
)
from acres_ros.tasks.scouting.cost_tables import removals
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.tasks.scouting.report import checkpoints_left_out
from acres_ros.tasks.scouting.results import left_out_of


def _legs(plan: TourPlan) -> list[Feature]:
    if plan.trips:
        return [
            (line, values | {"leg": number, "trip": trip})
            for number, (trip, (line, values)) in enumerate(
                (trip, leg) for trip, own in enumerate(plan.trips, start=1) for leg in _legs(own)
            )
        ]
    graph, legs = plan.graph, list(leg_features(plan.route))
    costs = [cost for start, end in pairwise([0, *plan.tour, 0]) for cost in (graph.legs[start, end], graph.laps[end])]
    for (_, values), cost in zip(legs, costs, strict=False):
        values["objective_j"] = float(cost)
    for (_, values), surcharge in zip(legs[::2], plan.surcharges, strict=False):
        values["objective_j"] -= surcharge
    for (_, values), stop in zip(legs[1::2], plan.stops, strict=True):
        values["direction"] = "anticlockwise" if stop.sense > 0 else "clockwise"
    return legs


def _figure(mission: ScoutMission, plan: TourPlan, legs: list[Feature]) -> Figure:
    route = plan.route
    figure, axes = map_round(mission.farm, np.vstack([route.points, *(field.checkpoints for field in mission.fields)]))
    for kinds, colour, label in (
        ((LegKind.SCOUT,), "#e8710a", "scout"),
        ((LegKind.GOTO, LegKind.RETURN), "#1f6fc4", "transit"),
    ):
        lines = [line for (line, _), leg in zip(legs, route.legs, strict=True) if leg.kind in kinds]
        points = np.vstack([part for line in lines for part in (line.coords, [[np.nan] * 2])])
        axes.plot(*points.T, color=colour, linewidth=2.5 if label == "scout" else 1.2, label=label)
    axes.plot(
        *np.where(route.directions[:, None] < 0, route.points, np.nan).T,
        color=BACKWARDS,
        linewidth=2.5,
        label="backwards",
    )
    draw_assumed(axes, mission, route)
    if len(missed := checkpoints_left_out(mission, route, [field.id for field in mission.fields])):
        axes.plot(*missed.T, "x", color=BACKWARDS, markersize=4, label="left out")
    for number, stop in enumerate(plan.stops, start=1):
        ahead = along_arc(stop.pose, 0.0, 1.0)[:2]
        axes.annotate(
            "", ahead, stop.pose[:2], arrowprops={"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
        )
        axes.annotate(str(number), stop.pose[:2], (4, 4), textcoords="offset points", weight="bold", size=9)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def _rehearsals(plan: TourPlan, unit: str, unit_j: float) -> TextTable:
    rows = [
        [
            ", ".join(each["order"]),
            each["status"],
            f"{each['objective_j'] / unit_j:.2f}",
            f"{each['crop_outside_m2']:.1f}",
        ]
        for each in plan.rehearsals
    ]
    return TextTable("Whole plans that were driven", ["Order", "Status", f"J ({unit})", "Crop outside (m2)"], rows)


def report_plan(mission: ScoutMission, output: Output) -> str:
    """Writes the files, and returns the text for the terminal."""
    arguments, settings = mission.arguments, mission.settings
    plans = mission.plans
    say("planning")
    plan = mission.plan_tour()
    method, legs = method_of(arguments.planner, len(plan.stops), settings.planning), _legs(plan)
    objective_j, assumed = plan.route.planned_objective_j, assumed_along(mission, plan.route)
    unit, unit_j = energy_unit(objective_j)
    own: dict[str, Any]
    if plan.rehearsals:
        method, own = REHEARSED, {"driver": arguments.driver, "rehearsals": plan.rehearsals}
        verdict = f"as rehearsed.\n\n{_rehearsals(plan, unit, unit_j).plain()}\n"
    else:
        is_proven = method in EXACT and not plan.trips
        bound_j = plan.cost if is_proven else lower_bound(plan.graph, plan.cost, settings.planning.bound_rounds)
        bound_j -= sum(plan.surcharges)  # So it holds for every plan that has no more assumed ground.
        own = {"lower_bound_j": bound_j, "gap": objective_j / bound_j - 1}
        verdict = f"and its lower bound {bound_j / unit_j:.2f} {unit}: a gap of {own['gap']:.1%}."
    summary: dict[str, Any] = {
        "format": PLAN_FORMAT,
        **{name: value for name, value in what_ran(mission).items() if name not in ("driver", "seed")},
        "method": method,
        "order": [stop.field for stop in plan.stops],
        "planned_objective_j": objective_j,
        **own,
        "planned_time_s": plan.route.planned_time_s,
        "length_m": plan.route.legs[-1].end_m,
        "assumed_ground_m": assumed.length_m,
        **planned_hills(mission, [plan.route]),
        **left_out_of(mission, plan.route),
        "legs": [values for _, values in legs],
    }
    write_json(output.draft / SUMMARY, summary)
    (output.draft / GEOJSON).write_text(geojson_text(legs, mission.farm.datum), "utf-8")
    _figure(mission, plan, legs).savefig(output.draft / PICTURE, dpi=130)
    keep_plan(mission, output, Plan(plan.route))
    output.commit()
    rows = [
        [
            leg["kind"],
            leg["field"],
            leg.get("direction", ""),
            f"{leg['length_m']:.0f}",
            f"{leg['objective_j'] / unit_j:.2f}",
        ]
        for leg in summary["legs"]
    ]
    trips = f" and {len(plan.trips)} trips" if plan.trips else ""
    hills = "".join(f"{name}: {words}.\n" for name, words in hill_scores(summary).items())
    title = f"Plan on {mission.farm.name}, {arguments.condition}, by {method}"
    return (
        f"{TextTable(title, ['Leg', 'Field', 'Direction', 'Length (m)', f'J ({unit})'], rows).plain()}\n\n"
        f"{summary['length_m']:.0f} m in {plan.route.planned_time_s:.0f} s{trips}. "
        f"J is {objective_j / unit_j:.2f} {unit}, {verdict}\n"
        f"{assumed.length_m:.0f} m of it is on assumed ground, which no source maps.\n"
        f"{hills}"
        f"The cost table removes {removals(plans.table, settings)}.\n"
        f"Picture: {mission.out / PICTURE}\nFor QGIS: {mission.out / GEOJSON}"
    )
