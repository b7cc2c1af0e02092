"""Which of a blocked mission's fields could still be scouted. This is the scorer's view, from the truth."""

import shapely

from acres_ros.geometry.boxes import corners_of
from acres_ros.missions.mission import Mission
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import Route
from acres_ros.sim.things import box_of


def reachable_fields(mission: Mission, route: Route) -> list[str]:
    """Those whose loop the lanes lead to, and back from, without meeting a thing that stays.

    A thing on the loop itself does not make its field unreachable.
    """
    closures = []
    for thing in mission.things(route):
        if not thing.leaves:
            shape = shapely.Polygon(corners_of(box_of(thing)))
            closures.append(Closure(shape.buffer(mission.settings.vehicle.width_m / 2), shapely.Polygon()))
    farm = mission.farm
    planner = mission.plans.planner.from_pose(farm.home, closures, farm.ground, mission.settings.recovery.attach_m)
    return planner.reachable(route.fields)
