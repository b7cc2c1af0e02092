"""The bridge's node: it stands in the graph where acres_sim would, for an external simulator or a vehicle."""

import time

import numpy as np
from rclpy.serialization import serialize_message

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.control.safety import add_park, fill_stop, is_overridden
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.core.stopping import Exit
from acres_ros.logs.cdr import restamped
from acres_ros.logs.scans import encode_mount, encode_scan
from acres_ros.logs.steps import WorldMessages
from acres_ros.ros.bridge.contract import Mount, read_contract, upright
from acres_ros.ros.bridge.external_sim import ExternalSim
from acres_ros.ros.bridge.parking import park
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.vehicle_stepper import VehicleStepper
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages, Topic
from acres_ros.sim.external_motion import ExternalMotion
from acres_ros.sim.world import World
from acres_ros.vehicle.signals import RAYS, Commands, is_usable

_POLL_S = 0.005


class SimBridgeNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        self._session = session = MissionSession(self)
        self._settings, contract = session.settings, read_contract(session.arguments.bridge)
        self._external = ExternalSim(contract, session.mission.farm, self._settings, session.wiring.commands)
        self._no_scan = encode_scan(0, np.full(RAYS, np.nan, np.float32), self._settings.sensors)
        self._mount: Mount | None = None
        self._has_moved, self._is_over, self._sent_s = False, False, 0.0
        self._stepper = VehicleStepper(session, self)
        self._is_in_lockstep, self._stepper.on_command = self._stepper.is_in_lockstep, self._on_command
        self.offer((topics.SCAN_MOUNT,))
        if self._is_in_lockstep:
            session.listen(topics.OUTCOME, lambda _: self._park())
        else:
            fill_stop(self._settings.graph.real_time, new(Commands), is_taken_over=False)  # Compiles it.
            self.every(_POLL_S, self._poll)

    def _needs_scan(self) -> bool:
        arguments = self._session.arguments
        return arguments.is_shielded or (
            arguments.driver != EXTERNAL_DRIVER and self._session.mission.make_driver().needs_scan
        )

    def prepare(self, world: World) -> None:
        external, self._has_moved, self._is_over = self._external, False, False
        self._motion, self._vehicle = ExternalMotion(world), world.vehicles[0]
        self._messages = WorldMessages(self._session.mission, world)
        external.announce_start(world.starts[0])
        external.connect(self._is_in_lockstep, self._settings.graph.bridge.connect_s)
        if not self._is_in_lockstep:
            external.require_comms_loss_braking()
        external.start(self._is_in_lockstep, (topics.SCAN,) if self._needs_scan() else ())
        self._mount = self._mount or external.find_mount()
        self._session.send(encode_mount(self._mount.ahead_m, self._mount.left_m))
        self._observe()

    def _observe(self) -> None:
        external, self._vehicle.commands = self._external, self._stepper.commands
        ledger = external.connection.latest[topics.LEDGER] if topics.LEDGER in external.awaited else None
        self._motion.observe(external.read(), ledger)

    def sensed(self) -> Messages:
        external, data = self._external, self._no_scan
        scan = external.connection.latest.get(topics.SCAN)
        if (
            scan
            and self._mount
            and (topics.SCAN in external.awaited or self._is_in_lockstep or external.is_fresh(topics.SCAN))
        ):
            data = serialize_message(upright(scan, self._mount))
        return self._messages.encode(restamped(data, self._stepper.step))

    def may_move(self) -> bool:
        return self.exit is None and not self._is_over

    def move(self) -> None:
        self._has_moved = True
        self._external.step(self._stepper.commands)
        self._observe()
        senses = self._external.senses
        if not is_usable(senses.odometry):
            raise BadInput("The simulator's odometry holds NaN, or no unit quaternion.")
        if senses.steering.fault or is_overridden(senses):
            raise BadInput("The simulator reports a drive-by-wire fault or an override.")

    def _command(self, commands: Commands) -> None:
        self._external.connection.command(commands, self._external.time_ns)
        self._sent_s = time.monotonic()

    def _on_command(self, topic: Topic) -> None:
        stepper = self._stepper
        if topic is topics.COMMANDS.ulc and stepper.is_ready:  # The last of them
            self._has_moved |= stepper.has_started
            self._command(stepper.commands if stepper.has_started else self._standing())

    def _standing(self) -> Commands:
        commands = new(Commands, ulc=self._stepper.commands.ulc)
        commands.ulc.cmd = 0.0
        return commands

    def _brake_if_abandoned(self) -> None:
        """Before the kit's time-out, which would let the vehicle coast."""
        real_time, commands, now_s = self._settings.graph.real_time, self._stepper.commands, time.monotonic()
        silence_s = now_s - self._stepper.heard_s[topics.COMMANDS.ulc]
        is_silent = silence_s > real_time.command_timeout_s - real_time.command_period_s * 2
        if self._has_moved and is_silent and now_s - self._sent_s >= real_time.command_period_s:
            fill_stop(real_time, commands, is_overridden(senses := self._external.read()))
            if self.is_stopping and self._external.is_fresh(topics.ULC_REPORT):
                add_park(self._settings.gears, senses, commands)
            self._command(commands)

    def _poll(self) -> None:
        if self._stepper.is_ready:
            self._brake_if_abandoned()
            if self._external.poll() and self._stepper.has_started:
                self._observe()
                self._stepper.step += 1
                self._stepper.publish()

    def _park(self) -> None:
        """A simulator that has failed in lockstep is not stepped again."""
        must_park = self._has_moved and not (self._is_in_lockstep and self.exit)
        self._has_moved, self._is_over = False, True
        if must_park and (why := park(self._external, self._settings, self._stepper.commands, self._is_in_lockstep)):
            self.get_logger().warning(f"the vehicle is not in PARK and gets no more commands, so secure it: {why}")

    def finish(self) -> Exit:
        self._park()
        self._external.connection.close()
        return super().finish()
