"""Small harvests on open ground, and drivers that misbehave."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import shapely
from support import plain, write_geojson

from acres_ros.core.records import rows
from acres_ros.farm.ground import CELL_M, GroundClass
from acres_ros.farm.model import Field
from acres_ros.farm.raster import Raster
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.poses import Pose
from acres_ros.ros.nodes.base import Given
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.results import broken_in
from acres_ros.tasks.harvest.settings import harvest_settings_with
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor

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
    return harvest_on(farm, harvest_settings_with(config or {}), given, Path(), scenario)


def harvested(mission):
    supervisor = HarvestSupervisor(mission)
    batch, track = batch_of(mission, supervisor), []
    truth = batch.harvester.own.plant.truth
    for _ in drive_harvest(batch, supervisor):
        track.append((truth.x_m, truth.y_m, truth.yaw_rad))
    result = result_of(mission, supervisor.route, batch, None)
    return SimpleNamespace(
        result=result, broken=broken_in(result), supervisor=supervisor, batch=batch, track=np.array(track)
    )


def misdriven(mission, fault, steps=6000, shielded=True):
    """`fault(given, own)` changes what the reference driver has asked for."""
    supervisor = HarvestSupervisor(mission)
    batch, given = batch_of(mission, supervisor), rows(Given, 1)
    batch.crew.is_shielded &= shielded
    own = batch.harvester.own
    while own.plant.step < steps and batch.advance(0):
        given[0].request, given[0].tools = batch.crew.request, own.tools
        fault(given[0], own)
        batch.obey(answer(batch, supervisor))
        batch.decide(given)
        batch.advance(1, given)
    return result_of(mission, supervisor.route, batch, None)


def harvest_config(**sections):
    return {"harvest": sections}
