"""Small harvests on open ground, and drivers that misbehave."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import shapely
from shapely.affinity import rotate, translate
from support import plain, write_geojson

from acres_ros.control.drivers.base import Driver
from acres_ros.control.gears import GearManager
from acres_ros.farm.ground import CELL_M, GroundClass
from acres_ros.farm.model import Field
from acres_ros.farm.raster import Raster
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.episode import Episode
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.tasks.harvest.settings import harvest_settings_with

PLOT = shapely.box(0, 0, 60, 27)


def plot_file(folder, name):
    """A small field with open ground round it, which is quick to plan."""
    shapes = [(shapely.box(0, 0, 45, 18), {"name": name}), (shapely.box(-60, -40, 85, 58), {"kind": "open"})]
    return write_geojson(folder / "plot.geojson", [*shapes, (shapely.Point(-22, 9), {"kind": "home", "yaw_rad": 0})])


def fence_round(shape, gate, gap_m=10):
    """1 m outside it, with a gap round this place."""
    line = shape.buffer(1, join_style="mitre").exterior - shapely.Point(gate).buffer(gap_m / 2)
    return Obstacle(ObstacleKind.BARRIER, line.buffer(0.25, cap_style="flat"))


def mission_of(*shapes, others=None, soils=(), config=None, scenario=None, farm=None, **arguments):
    """The fields are A, B and so on. `others` is other people's crop.

    All other ground is mapped as open, unless `farm` gives the farm's own parts, such as its obstacles.
    """
    parts = {"open_ground": [shapely.box(-200, -200, 200, 200)]} if farm is None else farm
    farm, nothing = plain(GroundClass.VERGE, parts.get("obstacles", ()), soils, half_m=200), np.empty((0, 2))
    raster = Raster(farm.frame, CELL_M, GroundClass.VERGE)
    for shape in filter(None, (*shapes, others)):
        raster.paint(shape, GroundClass.CROP)
    fields = [Field("ABCDEF"[n], "corn", shape, None, nothing, nothing, [], 1.0) for n, shape in enumerate(shapes)]
    farm = replace(
        farm,
        fields=fields,
        neighbours=[others] if others else [],
        home=Pose(-50.0, -20.0, 0.0),
        ground=farm.ground._replace(classes=raster.cells),
    )
    farm = replace(farm, **parts)
    given = HarvestArguments.parse({"fields": "all", "level": "L0", **arguments})
    mission = HarvestMission.on(farm, harvest_settings_with(config or {}), given, Path())
    return replace(mission, scenario=scenario).completed() if scenario else mission


def placed(shape, x_m, y_m, yaw_rad):
    return translate(rotate(shape, yaw_rad, origin=(0, 0), use_radians=True), x_m, y_m)


def next_pass(skills):
    passes = skills.call("list_passes").data["passes"]
    best = min(passes, key=lambda each: (each["way_m"] is None, each["way_m"]), default=None)
    return best and {name: best[name] for name in ("row", "start", "part")}


def done(skills, name, arguments=None):
    answer = skills.call(name, arguments).data
    while answer.get("busy_with"):
        answer = skills.call("resume").data
    assert "refused" not in answer, answer
    return answer


def each_second(episode):
    """Drives to the end, and pauses once a second."""
    episode.run(10)
    while episode.running:
        yield
        episode.run(10)


def harvested(mission):
    episode = mission.episode(plan := mission.plan_trips())
    truth = episode.truth
    track = np.array([(truth.x_m, truth.y_m, truth.yaw_rad) for _ in each_second(episode)])
    result = episode_result(mission, plan, episode, None)
    return SimpleNamespace(result=result, broken=broken_in(result), supervisor=plan.supervisor, track=track)


class FaultyDriver(Driver):
    def __init__(self, reference, fault):
        self._reference, self._fault, self.state = reference, fault, reference.state
        self.combine = None

    def follow(self, route):
        self._reference.follow(route)

    def step(self, senses, ranges_m, request):
        self._reference.step(senses, ranges_m, request)
        self._fault(request, self.combine)


def misdriven(mission, fault, steps=6000, shielded=True):
    """`fault(request, combine)` changes what the reference driver has asked for.

    `combine` has the simulator's `plant` and `machine`.
    """
    plan, driver = mission.plan_trips(), FaultyDriver(mission.make_driver(), fault)
    if shielded:
        episode = mission.make_episode(plan, driver, plan.supervisor)
    else:
        driver.follow(plan.route)
        gears = GearManager(mission.settings.gears)
        episode = Episode(mission.make_world(plan), driver, gears, mission.make_judge(plan), None, plan.supervisor)
    driver.combine = SimpleNamespace(plant=episode.vehicle.plant, machine=episode.world.machines[0])
    episode.run(steps)
    return episode_result(mission, plan, episode, None)


def harvest_config(**sections):
    return {"harvest": sections}
