"""What all plans of one sampling mission share, and the checks that each part of a route must pass."""

from typing import NamedTuple

import numpy as np

from acres_ros.farm.ground import Ground
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import distances_along
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg, assemble, blockages
from acres_ros.routing.route import Blocked, LegKind, Route
from acres_ros.routing.slopes import are_steep
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime.judge import objective_j
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.probes import ProbeDriver, probe_route
from acres_ros.tasks.scouting.sampling.points import SamplePoint
from acres_ros.tasks.scouting.sampling.pricing import Pricing
from acres_ros.tasks.scouting.sampling.site import RowField, RowHeadings
from acres_ros.tasks.scouting.sampling.tours import Part


class Job(NamedTuple):
    farm: Farm
    open_farm: Farm  # With the crop that the mission may enter
    rows: list[RowField]
    row_headings: RowHeadings
    settings: Settings  # What a planner may know
    condition: str
    driver: ProbeDriver
    lanes: TourPlanner
    points: list[SamplePoint]

    def pricing(self, ground: Ground) -> Pricing:
        settings, ways = self.settings, self.settings.sampling.ways
        rules = self.lanes.routing.model_copy(update={"crop_weight": 1.0})
        return Pricing(
            self.lanes.room._replace(ground=ground, rules=rules.packed()),
            self.lanes.route_room._replace(ground=ground),
            self.row_headings,
            ways.packed(),
            rules.three_point_turn_radii * settings.vehicle.min_turn_radius_m,
            ways.run_in_lookaheads * settings.driver.lookahead_min_m,
            2 * max(settings.driver.stop_reach_m, SPACING_M),
        )

    def _tried(self, route: Route, short_m: float) -> Truth:
        """At the end of a trial drive, which need not creep up to its stop. Raises `Blocked`."""
        farm, settings, until_m = self.farm, self.settings, max(route.legs[0].end_m - short_m, SPACING_M / 2)
        status, truth, *_ = probe_route(farm, settings, self.condition, route, (0.0, until_m), self.driver)
        poses = np.column_stack([truth[name] for name in Pose._fields])
        faults = {"came too close to an obstacle": truth["obstacle_distance_m"] < settings.rehearsal.least_room_m}
        if farm.has_elevation:
            faults["passed a slope limit"] = are_steep(farm.terrain, settings.vehicle.packed(), 0.0, poses)
        for cause, is_at_fault in faults.items():
            if is_at_fault.any():
                raise Blocked(poses[np.argmax(is_at_fault), :2], f"a trial drive {cause}")
        if status != Status.COMPLETE:
            raise Blocked(poses[-1, :2], f"a trial drive ended in {status.name.lower()}")
        return truth[-1]

    def checked_part(self, pricing: Pricing, halts: list[list[int]], stretches: list[Stretch], place: int) -> Part:
        """To the halt of this number, or home for -1. Raises `Blocked`."""
        settings, points = self.settings, [self.points[number] for number in halts[place]] if place >= 0 else []
        leg = DraftLeg(LegKind.GOTO, points[0].field, stretches) if points else DraftLeg(LegKind.RETURN, "", stretches)
        route = assemble([leg], pricing.room.ground, settings.routing, ends_at_home=not points)
        is_slow = (distances_along(route.points) >= route.legs[0].end_m - pricing.run_in_m) & bool(points)
        slow_mps = np.minimum(route.speed_limits_mps, np.float32(settings.sampling.ways.approach_mps))
        route = route.with_figures(speed_limits_mps=np.where(is_slow, slow_mps, route.speed_limits_mps))
        for _, fault in blockages(route, pricing.line_room):
            raise fault
        last = self._tried(route, pricing.shortest_m)
        standing_s = sum(point.dwell_s for point in points) + settings.planning.stop_allowance_s
        fuel_j = float(last.fuel_j) + settings.chassis.idle_fuel_w * standing_s
        whole_j = objective_j(fuel_j, last.compaction_j, last.slip_loss_j, settings.reward.ground_loss_weight)
        return Part(place, route, fuel_j, whole_j)
