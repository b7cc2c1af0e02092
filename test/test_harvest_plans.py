"""`acres plan --task harvest`: its figures, its picture and its files."""

import json
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from harvest_support import PLOT, harvested, mission_of
from matplotlib.backends.backend_agg import FigureCanvasAgg
from shapely import Point, box
from support import acres

from acres_ros.core.outputs import Output
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.tasks.harvest.driver import work_route
from acres_ros.tasks.harvest.fields.job import Job, Layout
from acres_ros.tasks.harvest.plan_figures import figures_of
from acres_ros.tasks.harvest.plan_picture import plan_figure
from acres_ros.tasks.harvest.plan_report import report_harvest_plan

CUT, GOTO, UNLOAD = LegKind.CUT, LegKind.GOTO, LegKind.UNLOAD


def trip(start, *legs):
    """Straight legs at 1.5 m/s, each as its kind and its end."""
    corners = np.array([start, *(end for _, end in legs)], float)
    points = np.vstack([corners[0], *(np.linspace(a, b, 21)[1:] for a, b in pairwise(corners))])
    ends_m = np.cumsum(np.hypot(*np.diff(corners, axis=0).T))
    legs = [Leg(kind, "A", end_m) for (kind, _), end_m in zip(legs, ends_m, strict=True)]
    return Route(points, np.ones(len(points), np.int8), np.full(len(points), 1.5, np.float32), legs)


def job_on(shape):
    mission = mission_of(shape)
    site = mission.site
    return Job(site, [], Pose(-50, -20, 0), Pose(-50, 20, 0), Layout.unbounded(site)), mission.settings


def test_figures_count_only_time_in_the_field_and_no_trip_to_the_pit_as_a_turn():
    job, settings = job_on(box(-100, -5, 100, 5))
    first = trip((-150, 0), (GOTO, (-100, 0)), (CUT, (-60, 0)), (CUT, (-20, 0)), (GOTO, (0, 0)), (CUT, (70, 0)))
    trips = [first, trip((70, 0), (UNLOAD, (150, 0))), trip((110, 0), (CUT, (120, 0)))]
    figures = figures_of(job, trips, settings, lambda route: work_route(route, settings).profile_mps)
    assert [figures[name] for name in ("passes", "headland_turns", "unloads")] == [4, 1, 1]
    assert [figures[name] for name in ("distance_m", "idle_m", "area_ha")] == pytest.approx([310, 150, 0.2], rel=0.01)
    assert 133 < 0.2 / figures["ha_per_h"] * 3600 < 145  # 200 m at 1.5 m/s, and one stop
    assert figures["field_efficiency"] == pytest.approx(150 / 200, abs=0.04)


def test_a_plans_figures_are_those_of_the_drive():
    mission = mission_of(PLOT)
    run = harvested(mission)
    supervisor = run.supervisor
    speeds = supervisor.survey.engine.ground_speeds_mps
    figures = figures_of(supervisor.job_setup.job, supervisor.outlook.trips, mission.settings, speeds)
    for name, share in (("area_ha", 0), ("headland_turns", 0), ("distance_m", 0.03), ("idle_m", 0.1)):
        assert figures[name] == pytest.approx(run.result[name], rel=share), name
    for name in ("ha_per_h", "field_efficiency"):
        assert figures[name] == pytest.approx(run.result[name], rel=0.1), name


@pytest.mark.parametrize(("count", "least"), [(10, 10), (300, 50)])
def test_numbers_stand_on_their_passes_and_never_on_each_other(count, least):
    job, _ = job_on(box(-150, -150, 150, 150))
    rows_m = -150 + (np.arange(count) + 0.5) * 300 / count
    legs = [
        leg
        for row, y_m in enumerate(rows_m)
        for leg in ((GOTO, (-140 * (-1) ** row, y_m)), (CUT, (140 * (-1) ** row, y_m)))
    ]
    figure = plan_figure(job, [trip((-160, -160), *legs)], "")
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.axes[0].apply_aspect()
    texts = {int(text.get_text()): text for text in figure.axes[0].texts if text.get_text().isdigit()}
    assert len(texts) >= least
    assert {1, count} <= texts.keys()
    assert all(text.get_position()[1] == pytest.approx(rows_m[number - 1]) for number, text in texts.items())
    assert not any(a.overlaps(b) for a, b in combinations([t.get_window_extent(renderer) for t in texts.values()], 2))
    arrows = [path.vertices for path in figure.axes[0].collections[-1].get_paths()]
    assert len(arrows) >= len(texts)
    for tip, corner, *_ in arrows:
        assert (tip[0] > corner[0]) == (np.argmin(abs(rows_m - tip[1])) % 2 == 0)


def test_the_files_hold_the_plan_and_keep_a_name_as_text(tmp_path):
    mission = mission_of(PLOT, level="L1", farm={"open_ground": [PLOT.buffer(20)]})
    mission = replace(mission, farm=replace(mission.farm, name=r"<b>$\x$"))
    with Output(tmp_path, mission.plan_files) as output:
        printed = report_harvest_plan(mission, output)
    plan, features = (json.loads((tmp_path / name).read_bytes()) for name in ("plan.json", "plan.geojson"))
    assert (plan["task"], plan["level"], plan["order"], plan["unloads"]) == ("harvest", "L1", ["A"], 1)
    assert f"{plan['ha_per_h']:.2f} ha/h" in printed
    assert sum(leg["length_m"] for leg in plan["legs"]) == pytest.approx(plan["distance_m"], rel=0.01)
    numbers = [each["properties"]["number"] for each in features["features"] if each["properties"]["kind"] == "cut"]
    assert numbers == list(range(1, plan["passes"] + 1))
    result = harvested(mission).result
    assert plan["assumed_ground_m"] == pytest.approx(result["assumed_ground_m"], rel=0.1)
    driven = [result["constraints"][name]["value"] for name in ("C2", "C3")]
    assert [plan["left_share"], plan["twice_share"]] == pytest.approx(driven, abs=0.003)
    assert plan["assumed_ground_m"] > 30  # Home is 34 m from the open ground, and nothing is mapped between them.
    assert "<b>" not in (tmp_path / "plan.html").read_text("utf-8")


def test_a_gate_that_misses_the_boundary_is_named(capsys):
    mission_of(PLOT, farm={"open_ground": [PLOT.buffer(60)], "gates": [Point(30, 42), Point(30, -2)]}).plan()
    said = capsys.readouterr().err
    assert (said.count("is not used"), "(30, 42) m is not used. It lies 15 m from" in said) == (1, True)


@pytest.mark.parametrize(("word", "message"), [("--task=harvets", "harvest"), ("--level=L0", "Add --task harvest")])
def test_a_mistyped_or_missing_task_is_named(word, message, tmp_path):
    done = acres("plan", word, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)
