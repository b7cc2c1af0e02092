"""Turns the skills' legs into a route that has been checked, with its speed limits."""

from dataclasses import replace

import numpy as np
import shapely

from acres_ros.geometry.lines import distances_along
from acres_ros.routing.assembly import assemble, blockages
from acres_ros.routing.checks import Room
from acres_ros.routing.route import NoRoute, Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.tasks.harvest.planning.power import Power
from acres_ros.tasks.harvest.planning.skills import Skills


def route_of(skills: Skills, routing: RoutingSettings, power: Power) -> Route:
    space, settings = skills.space, skills.settings
    route = assemble(skills.legs, space.ground, routing, ends_at_home=False)
    yards = skills.job.yards.buffer(settings.yard_reach_m)
    limits_mps = np.minimum(
        route.speed_limits_mps, np.where(shapely.contains_xy(yards, *route.points.T), settings.yard_speed_mps, np.inf)
    )
    along_m = distances_along(route.points)
    is_cutting = (
        route.is_cutting_at(along_m)
        | route.is_cutting_at(along_m + settings.lead_m)
        | route.is_cutting_at(along_m - settings.exit_m)
    )
    limits_mps[is_cutting] = np.minimum(limits_mps[is_cutting], settings.speed_mps)
    limits_mps = np.minimum(limits_mps, power.limits_mps(space.ground, route.points, is_cutting))
    route = replace(route, speed_limits_mps=limits_mps.astype(np.float32))
    room = Room(space.ground, space.vehicle, space.rules, routing.route_margin_m, routing.route_crop_depth_m)
    for _, blocked in blockages(route, room):
        raise NoRoute(f"The harvest cannot be driven: {blocked}.")
    return route
