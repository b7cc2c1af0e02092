"""A fleet's plan for a person and for GIS."""

import numpy as np

from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.text_tables import TextTable
from acres_ros.exports.plans import keep_plan
from acres_ros.farm.geojson import geojson_text
from acres_ros.runtime.figures import MACHINES, map_round
from acres_ros.runtime.results import GEOJSON, PICTURE, PLAN_FORMAT, SUMMARY, leg_features, what_ran
from acres_ros.runtime.team import Team


def report_fleet_plan(team: Team, output: Output) -> str:
    mission, plan = team.mission, team.plan()
    routes = dict(zip(team.names, plan.routes, strict=True))
    machines = [
        {"name": name, "order": route.fields, "length_m": route.legs[-1].end_m, "planned_time_s": route.planned_time_s}
        for name, route in routes.items()
    ]
    time_s = max(route.planned_time_s for route in routes.values())
    summary = {
        "format": PLAN_FORMAT,
        **{name: value for name, value in what_ran(mission).items() if name not in ("driver", "seed")},
        "planned_objective_j": sum(route.planned_objective_j for route in routes.values()),
        "planned_time_s": time_s,
        "length_m": sum(route.legs[-1].end_m for route in routes.values()),
        "machines": machines,
    }
    legs = [
        (line, {"machine": name} | values) for name, route in routes.items() for line, values in leg_features(route)
    ]
    figure, axes = map_round(mission.farm, np.vstack([route.points for route in routes.values()]))
    for (name, route), colour in zip(routes.items(), MACHINES, strict=False):
        axes.plot(*route.points.T, color=colour, linewidth=1.2, label=name)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    write_json(output.draft / SUMMARY, summary)
    (output.draft / GEOJSON).write_text(geojson_text(legs, mission.farm.datum), "utf-8")
    figure.savefig(output.draft / PICTURE, dpi=130)
    keep_plan(mission, output, plan)
    output.commit()
    rows = [
        [name, ", ".join(route.fields), f"{route.legs[-1].end_m:.0f}", f"{route.planned_time_s:.0f}"]
        for name, route in routes.items()
    ]
    table = TextTable(f"Plan on {mission.farm.name}", ["Machine", "Fields", "Length (m)", "Time (s)"], rows)
    return (
        f"{table.plain()}\n\nThe last is home after {time_s:.0f} s, if none has to wait for another.\n"
        f"Picture: {mission.out / PICTURE}\nFor QGIS: {mission.out / GEOJSON}"
    )
