"""The bridge's node: it stands in the graph where acres_sim would, for an external simulator or a vehicle."""

import numpy as np
from rclpy.serialization import serialize_message

from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.contract import read_contract
from acres_ros.nodes.outside import Outside
from acres_ros.nodes.vehicle_node import VehicleNode
from acres_ros.sim.observed import ObservedVehicle
from acres_ros.vehicle.signals import Commands, is_usable
from acres_ros.wire import topics
from acres_ros.wire.cdr import restamped
from acres_ros.wire.messages import encode_scan
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.topics import Messages, Topic

_POLL_S = 0.005


class SimBridge(VehicleNode):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        farm = self.mission.farm
        self._outside = Outside(read_contract(self.arguments.bridge), farm, self.settings)
        self._world = self.settings.world(farm)
        self._encoder = SimulatorOutputs(self.settings.sensors, farm.datum)
        self._no_scan = encode_scan(0, np.empty(0, np.float32), self.settings.sensors)
        if not self.is_in_lockstep:
            self.offer(topics.APPLIED)
            self.every(_POLL_S, self._poll)

    def begin(self) -> None:
        super().begin()
        self._outside.connect(self.is_in_lockstep, self.settings.graph.bridge.connect_s)
        self._outside.start(self.is_in_lockstep, (topics.SCAN,) * self.mission.is_shielded)
        self._vehicle = ObservedVehicle(self._world)
        self._observe()

    def _observe(self) -> None:
        outside = self._outside
        ledger = outside.link.latest[topics.LEDGER] if topics.LEDGER in outside.awaited else None
        self._vehicle.observe(outside.read(), self.commands, ledger)

    def sensed(self) -> Messages:
        scan = self._outside.link.latest.get(topics.SCAN)
        scan_data = restamped(serialize_message(scan) if scan else self._no_scan, self.step)
        return self._encoder.encode(self._vehicle.plant, self._outside.senses, scan_data)

    def may_move(self) -> bool:
        return self.exit is None

    def move(self) -> None:
        self._outside.step(self.commands)
        self._observe()
        senses = self._outside.senses
        if not is_usable(senses.odometry):
            raise BadInput("The simulator's odometry holds NaN, or no unit quaternion.")
        if senses.steering.fault or senses.steering.override_active or senses.ulc.override_active:
            raise BadInput("The simulator reports a drive-by-wire fault or an override.")

    def on_command(self, topic: Topic, data: bytes) -> None:
        super().on_command(topic, data)
        if topic == topics.COMMANDS.ulc:  # The last of the three
            self._outside.link.command(self.commands if self.has_started else self._parked(), self._outside.time_ns)

    def _parked(self) -> Commands:
        commands = new(Commands, ulc=self.commands.ulc)
        commands.ulc.cmd = 0.0
        return commands

    def _poll(self) -> None:
        if self.is_active and self._outside.poll(self.settings.graph.real_time.sense_timeout_s) and self.has_started:
            self._observe()
            self.step += 1
            self.publish(self.commands)

    def finish(self) -> Exit:
        self._outside.link.close()
        return super().finish()
