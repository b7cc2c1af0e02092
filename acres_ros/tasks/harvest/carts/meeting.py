"""Keeps a cart under the combine's spout, and lets the auger run only while it is there."""

import math

from acres_ros.control.supervisor import View
from acres_ros.geometry.poses import Pose
from acres_ros.routing.reservations import Wait
from acres_ros.tasks.harvest.carts.planner import Meeting
from acres_ros.tasks.harvest.carts.settings import CartSettings
from acres_ros.tasks.harvest.carts.signals import spout_over
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.outline import cart_box
from acres_ros.vehicle.signals import has_pose
from acres_ros.vehicle.traffic import Clearance, Traffic

COMBINE = 0  # Its number in the team


def pose_of(clearance: Clearance) -> Pose:
    return Pose(float(clearance.x_m), float(clearance.y_m), float(clearance.yaw_rad))


class StationKeeper:
    """For one meeting. The cart waits a little short of it until the combine comes up, and then matches its speed.

    The combine waits at the end of the meeting until its tank is empty, so a late cart or a short pass makes it a
    standing one.
    """

    def __init__(
        self, settings: CartSettings, traffic: Traffic, machine: int, meeting: Meeting, capacity_kg: float
    ) -> None:
        self._cart, self._settings, self.machine, self.meeting = settings.cart, settings.meetings, machine, meeting
        self._combine, self._own = traffic.clearances[COMBINE], traffic.clearances[machine]
        self._outline, self._capacity_kg = traffic.outlines[machine], capacity_kg
        self._packed, self._waited_s, self.has_poured = settings.cart.packed(), 0.0, False

    def waits(self) -> list[Wait]:
        meeting, settings = self.meeting, self._settings
        return [
            Wait(
                self.machine, meeting.cart_from_m - settings.behind_m, COMBINE, meeting.combine_from_m - settings.lead_m
            ),
            Wait(self.machine, meeting.cart_to_m + settings.behind_m, COMBINE, meeting.combine_to_m),
            Wait(COMBINE, meeting.combine_to_m, self.machine, meeting.cart_to_m),
        ]

    def _route_error_m(self, combine_m: float, cart_m: float) -> float:
        """How far the cart is behind its station, by the two routes."""
        from_m, to_m, cart_from_m, cart_to_m = self.meeting
        scale = (cart_to_m - cart_from_m) / (to_m - from_m) if to_m > from_m < combine_m else 1.0
        return cart_from_m + (combine_m - from_m) * scale - cart_m

    def _is_under(self, ahead_m: float, left_m: float, combine: View, cart: View) -> bool:
        """With a margin for the time that the auger takes to stop, and for the errors of the two poses."""
        settings, (one, other) = self._settings, (view.senses.odometry for view in (combine, cart))
        margin_m = settings.edge_m + settings.deviations * math.sqrt(
            one.position_variance_m2 + other.position_variance_m2
        )
        margin_m += settings.start_m * (not self._combine.auger_on)
        drift_m = (one.speed_mps - other.speed_mps) * settings.auger_s
        is_along = max(abs(ahead_m), abs(ahead_m + drift_m)) < self._cart.opening_length_m / 2 - margin_m
        is_across = abs(left_m) < self._cart.opening_width_m / 2 - margin_m
        return is_along and is_across and has_pose(one) and has_pose(other) and one.speed_mps > -settings.standing_mps

    def step(self, combine: View, cart: View, most_mps: float) -> bool:
        """Sets the cart's speed and the combine's auger. Returns whether the meeting is over."""
        settings, combine_m = self._settings, float(combine.shield.progress_m)
        error_m, self._own.speed_mps = self._route_error_m(combine_m, float(cart.shield.progress_m)), most_mps
        speed_mps, is_under = max(float(combine.senses.odometry.speed_mps), 0.0), False
        has_come = combine_m >= self.meeting.combine_from_m - settings.lead_m
        if has_come and abs(error_m) < settings.near_m:
            box = cart_box(self._outline, pose_of(self._own), float(self._own.cart_yaw_rad))
            error_m, left_m = spout_over(self._packed, pose_of(self._combine), box)
            is_under = self._is_under(error_m, left_m, combine, cart)
        if is_under and speed_mps < settings.standing_mps:  # It is near enough, and cannot crawl any closer.
            self._own.speed_mps = 0.0
        elif has_come:
            closing_mps = min(settings.gain_per_s * error_m, math.sqrt(2 * settings.closing_mps2 * abs(error_m)))
            self._own.speed_mps = min(speed_mps + closing_mps, most_mps)
        left_kg = settings.empty_kg if combine.senses.implement.header_down and speed_mps > settings.standing_mps else 0
        is_empty = self.has_poured and combine.senses.implement.tank_kg <= left_kg
        is_over = is_empty or cart.senses.implement.tank_kg >= self._capacity_kg - settings.full_kg
        self._combine.auger_on = is_under and not is_over
        self.has_poured |= bool(self._combine.auger_on)
        is_waiting = not is_under and speed_mps < settings.standing_mps and has_come and not combine.shield.blocked
        is_beside = abs(error_m) < settings.near_m and not cart.shield.blocked
        self._waited_s += STEP_S * is_waiting * (settings.late_s / settings.missed_s if is_beside else 1.0)
        return bool(is_over) or self._waited_s > settings.late_s
