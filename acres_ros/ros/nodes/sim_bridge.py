"""The bridge's node: it stands in the graph where acres_sim would, for an external simulator or a vehicle."""

import time
from functools import partial

import numpy as np
from rclpy.serialization import serialize_message

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.control.safety import add_park, fill_stop, is_overridden
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.core.stopping import Exit
from acres_ros.geometry.poses import Pose, relative
from acres_ros.logs.cdr import restamped, step_of
from acres_ros.logs.messages import Codec, fill_odometry
from acres_ros.logs.scans import encode_mount, encode_scan
from acres_ros.logs.steps import WorldMessages
from acres_ros.ros.bridge.contract import contract_of
from acres_ros.ros.bridge.external_sim import ExternalSim
from acres_ros.ros.bridge.frames import encode_tf, origin_of
from acres_ros.ros.bridge.parking import park
from acres_ros.ros.bridge.scans import seen_from
from acres_ros.ros.gazebo.settings import patient_for_gazebo
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.vehicle_stepper import VehicleStepper
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import GAZEBO, HERE, IF_SCAN
from acres_ros.runtime.topics import LIDAR_FRAME, MAP_FRAME, Messages, Topic
from acres_ros.sim.external_motion import ExternalMotion
from acres_ros.sim.world import World
from acres_ros.vehicle.signals import RAYS, Commands, Odometry, has_pose, is_usable, pose_in

_POLL_S = 0.005


class SimBridgeNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        self._session = session = MissionSession(self)
        self._is_gazebo, contract = session.arguments.sim == GAZEBO, contract_of(session.arguments, session.settings)
        self._settings = patient_for_gazebo(session.settings) if self._is_gazebo else session.settings
        self._external = ExternalSim(contract, session.mission.farm, self._settings, session.wiring.commands)
        self._no_scan = encode_scan(0, np.full(RAYS, np.nan, np.float32), self._settings.sensors)
        self._is_connected, self._has_moved, self._is_over, self._sent_s = False, False, False, 0.0
        self._has_no_lidar = False
        self._scan, self._scan_ns, self._estimate = None, 0, new(Odometry)
        self._odometries: dict[int, tuple[int, Pose]] = {}  # By step: the vehicle's own, until the estimate comes
        self._stepper = VehicleStepper(session, self)
        self._is_in_lockstep, self._stepper.on_command = self._stepper.is_in_lockstep, self._on_command
        self.offer((topics.SCAN_MOUNT, topics.TF, topics.TF_STATIC))
        session.listen(topics.ODOMETRY, partial(self._on_estimate, Codec({topics.ODOMETRY: self._estimate})))
        if self._is_in_lockstep:
            session.listen(topics.OUTCOME, lambda _: self._park())
        else:
            fill_stop(self._settings.graph.real_time, new(Commands), is_taken_over=False)  # Compiles it.
            self.every(_POLL_S, self._poll)

    def _needs_scan(self) -> bool:
        arguments = self._session.arguments
        return (arguments.is_shielded and not self._has_no_lidar) or (
            arguments.driver != EXTERNAL_DRIVER and self._session.mission.make_driver().needs_scan
        )

    def _look_for_lidar(self) -> None:
        connection, arguments = self._external.connection, self._session.arguments
        name, has_scan = connection.name(topics.SCAN), connection.is_published(topics.SCAN)
        if arguments.shield == IF_SCAN and not has_scan:
            self._has_no_lidar = True
            self._no_scan = encode_scan(0, np.full(RAYS, np.inf, np.float32), self._settings.sensors)
            hint = "".join(f" There is {other}." for other in connection.others_like(topics.SCAN))
            self.log(f"warning: nothing publishes {name}, so the shield knows only the map's obstacles.{hint}")
        elif has_scan and not (arguments.is_shielded or self._is_in_lockstep):
            self.log(f"warning: nothing stops the vehicle for what {name} shows. For that, add shield:={IF_SCAN}.")

    def _connect(self) -> None:
        external, self._is_connected = self._external, True
        external.connect(self._is_in_lockstep, self._settings.graph.bridge.connect_s)
        if not self._is_in_lockstep:
            external.require_comms_loss_braking()
        self._look_for_lidar()
        if rivals := external.connection.twist_rivals():
            name = external.connection.name(topics.TWIST)
            words = f"{', '.join(rivals)} also publishes {name}, which bypasses the shield"
            if self._session.arguments.driver == EXTERNAL_DRIVER:
                raise BadInput(
                    f"{words} and the safety gate. Publish your driver's twist on {topics.DRIVER_TWIST.name}."
                )
            self.log(f"note: {words} and the safety gate")

    def locate(self) -> Pose:
        """A serving graph's first mission resets a simulator, unless the launch too says that it starts here."""
        external, is_asked = self._external, self._session.arguments.start == HERE
        if not self._is_connected:
            self._connect()
            if external.can_reset and not is_asked:
                start = self._session.mission_of(None).start or self._session.mission.farm.home
                external.start(start, self._is_in_lockstep)
        return external.locate(self._is_in_lockstep, not is_asked)

    def prepare(self, world: World) -> list[Pose]:
        external, start, self._has_moved, self._is_over = self._external, world.starts[0], False, False
        self._motion, self._vehicle = ExternalMotion(world), world.vehicles[0]
        self._messages, self._odometries = WorldMessages(self._session.mission, world, is_estimated=True), {}
        external.announce_start(start)
        if not self._is_connected:
            self._connect()
        needed = (topics.SCAN,) if self._needs_scan() else ()
        external.start(start, self._is_in_lockstep, needed, is_found=self._session.mission.arguments.start == HERE)
        if not (external.whereabouts.has_own_frame or external.connection.transforms) and (
            mount := external.whereabouts.scan_mount
        ):
            lidar = Pose(mount.ahead_m, mount.left_m, 0.0)
            self.send({topics.TF_STATIC: encode_tf(0, external.whereabouts.body_frame, LIDAR_FRAME, lidar)})
        self._observe()
        return [start]

    def _observe(self) -> None:
        external, self._vehicle.commands, true = self._external, self._stepper.commands, None
        latest, senses = external.connection.latest, external.read()
        if topics.TRUE_POSE in external.awaited:
            fill_odometry(true := new(Odometry), latest[topics.TRUE_POSE])
        self._motion.observe(senses, latest[topics.LEDGER] if topics.LEDGER in external.awaited else None, true)
        self._now_ns = external.connection.stamp_ns(topics.ODOMETRY)
        external.whereabouts.read(senses.odometry, self._vehicle.readings, self._now_ns)
        if is_usable(senses.odometry):
            self._odometries[int(self._vehicle.senses.step)] = self._now_ns, external.whereabouts.track.now

    def _on_estimate(self, codec: Codec, data: bytes) -> None:
        """By REP 105 a frame has one parent, so a vehicle that has an odometry frame gets only that frame's place."""
        whereabouts, then = self._external.whereabouts, self._odometries.pop(step_of(data), None)
        codec.take(topics.ODOMETRY, data)
        if not (then and has_pose(self._estimate)):
            return
        frame, pose = whereabouts.body_frame, pose_in(self._estimate)
        if whereabouts.has_own_frame:
            frame, pose = whereabouts.frame, origin_of(pose, then[1])
            whereabouts.origin = pose if whereabouts.is_fused else whereabouts.origin
        if self.outputs[topics.TF] and (whereabouts.has_own_frame or not self._external.connection.transforms):
            self.send({topics.TF: encode_tf(then[0], MAP_FRAME, frame, pose)})

    def _scanned(self) -> tuple[bytes, Pose]:
        """The latest scan, and where the lidar was when it took that."""
        whereabouts, scan = self._external.whereabouts, self._external.connection.latest.get(topics.SCAN)
        mount = whereabouts.scan_mount
        assert mount
        if scan is not self._scan and scan is not None:
            self._scan, self._scan_ns = scan, self._now_ns - round(whereabouts.sensors.age_s(scan, self._now_ns) * 1e9)
        age_s, bridge = (self._now_ns - self._scan_ns) / 1e9, self._settings.graph.bridge
        if scan is None or age_s > bridge.scan_age_s:
            if age_s > bridge.silence_s and self._is_in_lockstep and self._session.arguments.is_shielded:
                name = self._external.connection.name(topics.SCAN)
                raise BadInput(f"The latest scan on {name} is {age_s:.1f} s old, so the shield cannot see.")
            return self._no_scan, Pose(mount.ahead_m, mount.left_m, 0.0)
        then = relative(whereabouts.track.at(self._now_ns), whereabouts.track.at(self._scan_ns))
        scan, lidar = seen_from(scan, mount, self._settings.vehicle, then)
        return serialize_message(scan), lidar

    def sensed(self) -> Messages:
        (scan, lidar), step, mount = self._scanned(), self._stepper.step, self._external.whereabouts.scan_mount
        assert mount
        return self._messages.encode(restamped(scan, step)) | encode_mount(step, lidar.x_m, lidar.y_m, mount.height_m)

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
        self._external.command(commands)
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
            if self.is_stopping and self._external.has_fresh_reports:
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
        """A simulator that has failed in lockstep is not stepped again, and Gazebo ends with the graph."""
        must_park = (
            self._has_moved and not (self._is_in_lockstep and self.exit) and not (self._is_gazebo and self.is_stopping)
        )
        self._has_moved, self._is_over = False, True
        if must_park and (why := park(self._external, self._settings, self._stepper.commands, self._is_in_lockstep)):
            self.get_logger().warning(f"the vehicle is not in PARK and gets no more commands, so secure it: {why}")

    def finish(self) -> Exit:
        self._park()
        self._external.connection.close()
        return super().finish()
