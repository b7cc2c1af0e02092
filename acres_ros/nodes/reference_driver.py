"""The driver's node: senses in, three requests out. It runs the driver that the mission names."""

import numpy as np

from acres_ros.control.map_matching import wants_scan
from acres_ros.control.precise_driver import Belief, drive_precisely
from acres_ros.control.reference_driver import DriverState, drive
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import RAYS, Commands, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_odometry, decode_record, encode_commands, encode_fault
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.scans import decode_scan, lidar_in
from acres_ros.wire.topics import Messages


class ReferenceDriver(SteppedNode):
    def __init__(self) -> None:
        super().__init__("reference_driver")
        self.offer((*topics.REQUESTS, topics.DRIVER_FAULT))
        pilot = self.mission.pilot()
        self._reports = topics.REPORTS if pilot or self.mission.is_precise else ()
        scanned = self.scanned if (pilot.needs_scan if pilot else self.mission.is_precise) else ()
        self.join((topics.ROUTE, topics.ODOMETRY, *self._reports, *scanned), self.directives, may_skip=True)
        self._settings, self._vehicle = self.settings.driver.packed(), self.settings.vehicle.packed()
        self._helm = self.settings.helm(self.mission.farm)
        self._drive, self._drive_precisely, self._wants_scan = (
            pinned(drive),
            pinned(drive_precisely),
            pinned(wants_scan),
        )

    def start(self, latched: Messages) -> None:
        self._senses, self._request, self._ranges_m = new(Senses), new(Commands), np.empty(RAYS, np.float32)
        self._pilot, self._belief = self.mission.pilot(), new(Belief)
        self._lidar = lidar_in(latched, self.settings.sensors)
        self._helm = self._helm._replace(eyes=self._helm.eyes._replace(lidar=self._lidar))
        self._follow(decode_route(latched[topics.ROUTE]))

    def _follow(self, route: Route) -> None:
        if self._pilot:
            self._pilot.follow(route)
        else:
            self._state, self._path = new(DriverState), route.path
            self._profile_mps = self.settings.profile_mps(route, self.mission.is_precise)

    def skip(self, step: int, messages: Messages) -> None:
        if route := directive_in(messages).route:
            self._follow(route)

    def answer(self, step: int, messages: Messages) -> Messages:
        if route := directive_in(messages).route:
            self._follow(route)
        pilot, senses, request = self._pilot, self._senses, self._request
        decode_odometry(messages[topics.ODOMETRY], senses.odometry)
        for topic, record in zip(self._reports, (senses.steering, senses.gear, senses.ulc), strict=False):
            decode_record(topic, messages[topic], record)
        if pilot is None:
            way = self._path, self._profile_mps, self._state
            if self.mission.is_precise:
                if self._wants_scan(self._helm.estimator, self._belief.estimate):
                    decode_scan(messages[topics.SCAN], self._ranges_m, self._lidar)
                self._drive_precisely(self._helm, *way, self._belief, senses, self._ranges_m, request)
            else:
                self._drive(self._settings, self._vehicle, *way, senses.odometry, request)
            return encode_commands(topics.REQUESTS, step, request)
        if pilot.is_over:  # Lockstep then stays at the stamp of its last answer.
            return {}
        if pilot.needs_scan:  # A policy must not take what lies beyond a short lidar's range for free.
            range_m = decode_scan(messages[topics.SCAN], self._ranges_m, self._lidar).max_range_m
            if range_m < np.float32(self._lidar.max_range_m):
                np.minimum(self._ranges_m, range_m, out=self._ranges_m)
        pilot.drive(step, senses, self._ranges_m, request)
        fault: Messages = encode_fault(step, pilot.fault) if pilot.is_over else {}
        return encode_commands(topics.REQUESTS, step, request) | fault
