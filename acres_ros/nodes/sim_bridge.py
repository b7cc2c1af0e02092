"""The bridge's node: it stands in the graph where acres_sim would, for an external simulator or a vehicle."""

import time

import numpy as np
from rclpy.serialization import serialize_message

from acres_ros.control.safety import add_park, fill_stop, is_overridden
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.missions.console import say
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.contract import Mount, read_contract
from acres_ros.nodes.outside import Outside
from acres_ros.nodes.parking import park
from acres_ros.nodes.scan_mount import upright
from acres_ros.nodes.vehicle_node import VehicleNode
from acres_ros.sim.observed import ObservedVehicle
from acres_ros.vehicle.signals import RAYS, Commands, is_usable
from acres_ros.wire import topics
from acres_ros.wire.cdr import restamped
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.scans import encode_mount, encode_scan
from acres_ros.wire.topics import Messages, Topic

_POLL_S = 0.005


class SimBridge(VehicleNode):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        farm = self.mission.farm
        self._outside = Outside(read_contract(self.arguments.bridge), farm, self.settings)
        self._world = self.settings.world(farm)
        self._encoder = SimulatorOutputs(self.settings.sensors, farm.datum)
        self._no_scan = encode_scan(0, np.full(RAYS, np.nan, np.float32), self.settings.sensors)
        self._mount: Mount | None = None
        self._has_moved, self._is_over, self._sent_s = False, False, 0.0
        self.offer((topics.SCAN_MOUNT,))
        if self.is_in_lockstep:
            self.listen(topics.OUTCOME, lambda _: self._park())
        else:
            fill_stop(self.settings.graph.real_time, new(Commands), is_taken_over=False)  # Compiles it.
            self.offer(topics.APPLIED)
            self.every(_POLL_S, self._poll)

    def begin(self) -> None:
        super().begin()
        outside, driver = self._outside, self.mission.pilot()
        self._has_moved, self._is_over = False, False
        outside.connect(self.is_in_lockstep, self.settings.graph.bridge.connect_s)
        if not self.is_in_lockstep:
            outside.require_comms_loss_braking()
        needs_scan = self.mission.is_shielded or (driver and driver.needs_scan)
        outside.start(self.is_in_lockstep, (topics.SCAN,) if needs_scan else ())
        self._mount = self._mount or outside.find_mount()
        self.send(encode_mount(self._mount.ahead_m, self._mount.left_m))
        self._vehicle = ObservedVehicle(self._world)
        self._observe()

    def _observe(self) -> None:
        outside = self._outside
        ledger = outside.link.latest[topics.LEDGER] if topics.LEDGER in outside.awaited else None
        self._vehicle.observe(outside.read(), self.commands, ledger)

    def sensed(self) -> Messages:
        outside, data = self._outside, self._no_scan
        scan = outside.link.latest.get(topics.SCAN)
        if (
            scan
            and self._mount
            and (topics.SCAN in outside.awaited or self.is_in_lockstep or outside.is_fresh(topics.SCAN))
        ):
            data = serialize_message(upright(scan, self._mount))
        return self._encoder.encode(self._vehicle.plant, outside.senses, restamped(data, self.step))

    def may_move(self) -> bool:
        return self.exit is None and not self._is_over

    def move(self) -> None:
        self._has_moved = True
        self._outside.step(self.commands)
        self._observe()
        senses = self._outside.senses
        if not is_usable(senses.odometry):
            raise BadInput("The simulator's odometry holds NaN, or no unit quaternion.")
        if senses.steering.fault or is_overridden(senses):
            raise BadInput("The simulator reports a drive-by-wire fault or an override.")

    def _command(self, commands: Commands) -> None:
        self._outside.link.command(commands, self._outside.time_ns)
        self._sent_s = time.monotonic()

    def on_command(self, topic: Topic, data: bytes) -> None:
        super().on_command(topic, data)
        if topic == topics.COMMANDS.ulc:  # The last of the three
            self._has_moved |= self.has_started
            self._command(self.commands if self.has_started else self._standing())

    def _standing(self) -> Commands:
        commands = new(Commands, ulc=self.commands.ulc)
        commands.ulc.cmd = 0.0
        return commands

    def _brake_if_abandoned(self) -> None:
        """Before the kit's time-out, which would let the vehicle coast."""
        real_time, now_s = self.settings.graph.real_time, time.monotonic()
        is_silent = (
            now_s - self.heard_s[topics.COMMANDS.ulc] > real_time.command_timeout_s - real_time.command_period_s * 2
        )
        if self._has_moved and is_silent and now_s - self._sent_s >= real_time.command_period_s:
            fill_stop(real_time, self.commands, is_overridden(senses := self._outside.read()))
            if self.is_stopping and self._outside.is_fresh(topics.ULC_REPORT):
                add_park(self.settings.gears, senses, self.commands)
            self._command(self.commands)

    def _poll(self) -> None:
        if self.is_active:
            self._brake_if_abandoned()
            if self._outside.poll() and self.has_started:
                self._observe()
                self.step += 1
                self.publish(self.commands)

    def _park(self) -> None:
        """A simulator that has failed in lockstep is not stepped again."""
        must_park = self._has_moved and not (self.is_in_lockstep and self.exit)
        self._has_moved, self._is_over = False, True
        if must_park and (why := park(self._outside, self.settings, self.commands, self.is_in_lockstep)):
            say(f"warning: the vehicle is not in PARK and gets no more commands, so secure it: {why}")

    def finish(self) -> Exit:
        self._park()
        self._outside.link.close()
        return super().finish()
