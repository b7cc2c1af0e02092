"""Passes are planned at a speed that the engine holds in the simulator, or the job is refused."""

import re

import numpy as np
import pytest
import shapely
from harvest_support import harvested, misdriven, mission_of

from acres_ros.agents.skills.session import HarvestSkills
from acres_ros.farm.source import SoilZone
from acres_ros.routing.route import NoRoute
from acres_ros.tasks.harvest.driver import work_route
from acres_ros.tasks.harvest.planning.approach import can_line_up
from acres_ros.tasks.harvest.planning.survey import FieldSurvey

FIELD = shapely.box(0, 0, 120, 71)


def with_header(width_m, power_w=220e3, **arguments):
    vehicle = {"width_m": width_m, "header_overhang_m": (width_m - 3.8) / 2}
    return mission_of(FIELD, level="L1", config={"vehicle": vehicle, "chassis": {"power_w": power_w}}, **arguments)


@pytest.mark.parametrize(("width_m", "condition"), [(9, "dry"), (9, "wet"), (12, "dry")])
def test_a_wide_header_keeps_to_its_plan_and_to_the_speed_limits(width_m, condition):
    result = harvested(with_header(width_m, condition=condition)).result
    assert (result["status"], result["constraints"]["C6"]["ok"]) == ("complete", True)
    assert result["time_s"] == pytest.approx(result["planned_time_s"], rel=0.05)


def test_a_refusal_names_the_least_power_and_the_widest_header_that_would_do():
    with pytest.raises(NoRoute, match="cannot hold 3 km/h with a header of 15 m in field 'A'") as refusal:
        FieldSurvey(with_header(15, condition="wet").problem)
    advice = re.search(r"power_w to (\d+) or more.*width_m of (\S+) or less.*overhang_m is (\S+)\)", str(refusal.value))
    power_w, width_m, overhang_m = map(float, advice.groups())
    assert overhang_m == pytest.approx(with_header(width_m).settings.vehicle.header_overhang_m)
    for enough, short in (((15, power_w), (15, power_w - 1e3)), ((width_m,), (width_m + 0.1,))):
        FieldSurvey(with_header(*enough, condition="wet").problem)
        with pytest.raises(NoRoute):
            FieldSurvey(with_header(*short, condition="wet").problem)


def test_soil_on_which_the_wheels_would_spin_is_named_and_not_the_engine():
    mission = mission_of(FIELD, soils=[SoilZone(shapely.box(20, 10, 28, 18), 1.0, 0.1)], condition="wet")
    zones = mission.farm.ground.soil_zones  # Of 2 m, from -200 m
    zones[:] = 0
    zones[105:109, 110:114] = 1
    with pytest.raises(NoRoute, match=r"soil of field 'A' at \(2\d, 1\d\) m is too soft"):
        FieldSurvey(mission.problem)


def test_the_slowest_machine_sets_off_in_crop_without_lifting_its_header():
    headers = []

    def halt_with_a_load(request, combine):
        if combine.machine.truth.cut_m2 > 300 and len(headers) < 200:
            headers.append(combine.machine.truth.header_down)
            if len(headers) < 80:
                request.ulc.cmd, combine.machine.truth.tank_kg = 0.0, 7000

    result = misdriven(with_header(11.5, condition="wet"), halt_with_a_load, steps=1500)
    assert (len(headers), all(headers[80:]), result["constraints"]["C6"]["ok"]) == (200, True, True)


def test_a_pass_that_an_agent_orders_is_slowed_too():
    with HarvestSkills(with_header(12), pictures=False, files=False) as skills:
        orders = skills._orders
        passes = (each for row in range(len(orders.skills.job.rows)) for each in orders.standing(row, 1))
        orders.harvest_pass(next(each for each in passes if can_line_up(orders.skills, each)), None)
        work = work_route(orders.route, with_header(12).settings)
    # The thresher alone would take all 220 kW at (220 - 40) / (8.5 * 1.1 * 12) = 1.6 m/s.
    assert 0.9 < np.max(work.profile_mps[orders.route.is_cutting_at(work.path["s_m"])]) < 1.2
