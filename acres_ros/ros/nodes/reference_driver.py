"""The driver's node: senses in, requests out. It runs whichever driver the mission names."""

from functools import partial

import numpy as np

from acres_ros.control.drivers.base import DriverStart
from acres_ros.core.records import new
from acres_ros.logs.messages import Codec, encode_fault, parts_of
from acres_ros.logs.routes import directive_in
from acres_ros.logs.scans import ScanDecoder
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages
from acres_ros.vehicle.signals import Commands, Senses, ShieldState


class DriverNode(AcresNode):
    def __init__(self, namespace: str = "") -> None:
        super().__init__("reference_driver", namespace)
        self._session = session = MissionSession(self)
        wiring, arguments, driver = session.wiring, session.arguments, session.mission.make_driver()
        session.declare_settings(driver.gains)
        self.offer((*wiring.requests, *filter(None, [wiring.driver_state]), topics.DRIVER_FAULT))
        self._inputs, lagging = wiring.senses(driver.senses), session.directives
        if "score" in driver.senses:
            self._inputs += (wiring.state,)
        self._shield = Codec({topics.SHIELD: (shield := new(ShieldState))})
        self._shield_state = shield
        if "shield" in driver.senses and arguments.is_shielded and arguments.is_real_time:
            session.listen(topics.SHIELD, partial(self._shield.take, topics.SHIELD))
        elif "shield" in driver.senses and arguments.is_shielded:
            lagging += (topics.SHIELD,)
        inputs = (topics.SETUP, topics.ROUTE, *self._inputs, *(session.scanned if "scan" in driver.senses else ()))
        session.join(inputs, self._answer, may_skip=True, start=self._start, lagging=lagging, skip=self._obey)

    def _start(self, latched: Messages) -> None:
        session, wiring = self._session, self._session.wiring
        self._senses, self._request, score = new(Senses), new(Commands), new(wiring.state.record)
        sensed = [topic for topic in self._inputs if topic.part]
        self._read = Codec({topic: score for topic in self._inputs if not topic.part} | parts_of(self._senses, sensed))
        self._lidar, self._scans = session.settings.lidar, ScanDecoder(session.settings.sensors)
        self._ranges_m = self._scans.ranges_m
        self._driver, plan, self._shield_state.blocked = session.mission.make_driver(), session.plan_in(latched), False
        self._driver.start(DriverStart(plan.route, plan.details, score, self._shield_state))
        state = {wiring.driver_state: self._driver.state} if wiring.driver_state else {}
        self._write = Codec(state | parts_of(self._request, wiring.requests))

    def _obey(self, step: int, messages: Messages) -> None:
        if route := directive_in(messages).route:
            self._driver.follow(route)

    def _read_scan(self, messages: Messages) -> None:
        range_m = self._scans.take(messages).max_range_m
        # A policy must not take what lies beyond a short lidar's range for free.
        if self._driver.needs_scan and range_m < np.float32(self._lidar.max_range_m):
            np.minimum(self._ranges_m, range_m, out=self._ranges_m)

    def _answer(self, step: int, messages: Messages) -> Messages:
        driver, self._senses.step = self._driver, step
        if driver.is_over:  # Lockstep then stays at the stamp of its last answer.
            return {}
        self._obey(step, messages)
        self._read.decode(messages)
        if topics.SHIELD in messages:
            self._shield.decode(messages)
        if driver.wants_scan():
            self._read_scan(messages)
        driver.step(self._senses, self._ranges_m, self._request)
        return self._write.encode(step) | (encode_fault(step, driver.fault) if driver.is_over else {})
