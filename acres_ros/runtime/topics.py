"""The topics of the graph and of a log, and the records that they carry. A namespace moves them all."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from acres_ros.runtime.status import MissionState
from acres_ros.sim.state import Truth
from acres_ros.vehicle.signals import Readings, ShieldState

QUEUE_DEPTH = 256  # More than the simulator can lead the slowest node, so that no message is overwritten
MAP_FRAME, BODY_FRAME, LIDAR_FRAME = "map", "base_footprint", "lidar"


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    type: str
    part: str = ""  # The field of `Senses` or of `Commands` that it carries,
    record: Any = None  # or else the class of its record, if it has one
    frame: str = BODY_FRAME
    latched: bool = False
    every: int = 1  # It is published at each stamp whose step this divides
    stamped: bool = True  # It begins with a stamp of the mission's time
    kept: bool = False  # For a subscriber that matches late, since step 0 cannot prove its connection
    shared: bool = False  # A team has one, where each of its machines has its own of any other.

    @property
    def is_durable(self) -> bool:
        return self.latched or self.kept

    @property
    def depth(self) -> int:
        return 1 if self.latched else QUEUE_DEPTH

    def of(self, machine: str) -> "Topic":
        """As the whole team knows it. A machine that works alone has no name."""
        return self if self.shared or not machine else _named(self, machine)


@cache
def _named(topic: Topic, machine: str) -> Topic:
    return replace(topic, name=f"{machine}/{topic.name}")


Messages = dict[Topic, bytes]  # Serialised as CDR


def named(machine: str, messages: Messages) -> Messages:
    return {topic.of(machine): data for topic, data in messages.items()} if machine else messages


def frame_of(machine: str, frame: str) -> str:
    return f"{machine}/{frame}" if machine else frame


def of_machine(machine: str, wanted: Iterable[Topic], messages: Messages) -> Messages:
    """The inverse of `named`."""
    return {topic: data for topic in wanted if (data := messages.get(topic.of(machine)))} if machine else messages


class CommandTopics(NamedTuple):
    steering: Topic
    gear: Topic
    ulc: Topic


def _commands(prefix: str) -> CommandTopics:
    return CommandTopics(
        Topic(f"{prefix}/steering/cmd", "acres_msgs/msg/SteeringCmd", "steering"),
        Topic(f"{prefix}/gear/cmd", "acres_msgs/msg/GearCmd", "gear"),
        Topic(f"{prefix}/ulc/cmd", "acres_msgs/msg/UlcCmd", "ulc"),
    )


@cache
def _implement_command(prefix: str, implement: str) -> Topic:
    return Topic(f"{prefix}/{implement}/cmd", "acres_msgs/msg/CombineCmd", "implement")


REQUESTS = _commands("driver")
ALLOWED = _commands("shield")
COMMANDS = _commands("vehicle")
APPLIED = _commands("sim")  # In real time: the commands on which the vehicle came to this stamp
CLOCK = Topic("clock", "rosgraph_msgs/msg/Clock", shared=True)
ODOMETRY = Topic("vehicle/odom", "nav_msgs/msg/Odometry", "odometry")
READINGS = Topic("estimator/readings", "acres_msgs/msg/Readings", record=Readings)
FIX = Topic("vehicle/gps/fix", "sensor_msgs/msg/NavSatFix", every=10)
STEERING_REPORT = Topic("vehicle/steering/report", "acres_msgs/msg/SteeringReport", "steering")
GEAR_REPORT = Topic("vehicle/gear/report", "acres_msgs/msg/GearReport", "gear")
ULC_REPORT = Topic("vehicle/ulc/report", "acres_msgs/msg/UlcReport", "ulc")
SCAN = Topic("scan", "sensor_msgs/msg/LaserScan")
TRUTH = Topic("sim/truth", "acres_msgs/msg/Truth", record=Truth, frame=MAP_FRAME)
SETUP = Topic("mission/setup", "acres_msgs/msg/MissionSetup", latched=True, shared=True)
ROUTE = Topic("mission/route", "acres_msgs/msg/Route", latched=True)
PATH = Topic("mission/path", "nav_msgs/msg/Path", latched=True)
STATE = Topic("mission/state", "acres_msgs/msg/MissionState", record=MissionState, frame=MAP_FRAME)
RECORDED = Topic("mission/recorded", "std_msgs/msg/Header")
INBOX = Topic("_inbox", "acres_msgs/msg/Parcel", stamped=False)  # Under the name of each node in lockstep
MAP = Topic("map", "nav_msgs/msg/OccupancyGrid", latched=True, shared=True)
MARKERS = Topic("markers", "visualization_msgs/msg/MarkerArray", latched=True, stamped=False, shared=True)
TF = Topic("tf", "tf2_msgs/msg/TFMessage", stamped=False, shared=True)
TF_STATIC = Topic("tf_static", "tf2_msgs/msg/TFMessage", latched=True, stamped=False, shared=True)
DIAGNOSTICS = Topic("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

SHIELD = Topic("shield/state", "acres_msgs/msg/ShieldState", record=ShieldState, frame=MAP_FRAME)
DIRECTIVE = Topic("recovery/directive", "acres_msgs/msg/Directive", kept=True)
TRAFFIC = Topic("mission/traffic", "acres_msgs/msg/Traffic", kept=True, shared=True)
REPORT = Topic("recovery/report", "acres_msgs/msg/Document")
MENU = Topic("recovery/menu", "acres_msgs/msg/Document")
ARRIVAL = Topic("mission/arrival", "acres_msgs/msg/Arrival", kept=True)
RELEASE = Topic("mission/release", "std_msgs/msg/String", stamped=False)  # The name of the point
# Stamped with the driver's last answer
DRIVER_FAULT = Topic("driver/fault", "acres_msgs/msg/Document", latched=True, shared=True)

GOAL = Topic("mission/goal", "acres_msgs/msg/MissionGoal", latched=True)
OUTCOME = Topic("mission/outcome", "acres_msgs/msg/MissionOutcome", latched=True)
STOP = Topic("mission/stop", "std_msgs/msg/Empty", stamped=False, shared=True)
# Why a gear manager has ended the mission
HALT = Topic("mission/halt", "acres_msgs/msg/Document", latched=True, shared=True)
START = Topic("mission/start", "acres_msgs/msg/Document", latched=True)  # Where the vehicle stands at step 0
SCAN_MOUNT = Topic("bridge/scan_mount", "geometry_msgs/msg/PoseStamped")  # Where the lidar was for this step's scan
BRAKE_REPORT = Topic("vehicle/brake/report", "acres_msgs/msg/BrakeReport")
ENABLE = Topic("vehicle/enable", "std_msgs/msg/Empty", stamped=False)
DISABLE = Topic("vehicle/disable", "std_msgs/msg/Empty", stamped=False)
DBW_ENABLED = Topic("vehicle/dbw_enabled", "std_msgs/msg/Bool", stamped=False)
LEDGER = Topic("sim/ledger", TRUTH.type)  # Of an external simulator
TRUE_POSE = Topic("sim/true_pose", ODOMETRY.type)
IMU = Topic("vehicle/imu", "sensor_msgs/msg/Imu")
TWIST_TYPES = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")  # Either will do for these two.
TWIST, DRIVER_TWIST = Topic("cmd_vel", TWIST_TYPES[1]), Topic("driver/cmd_vel", TWIST_TYPES[1])
START_POSE = Topic("sim/start_pose", "geometry_msgs/msg/PoseStamped", latched=True)
DATUM = Topic("sim/datum", FIX.type, latched=True)
STEP_SERVICE, RESET_SERVICE, STATE_SERVICE = "step_simulation", "reset_simulation", "set_simulation_state"
RUN_ACTION = "run_mission"

SHARED = (CLOCK, SETUP, TRAFFIC, DRIVER_FAULT, STOP, HALT)  # Those of a whole team that the nodes of a machine use
PLANNED = (SETUP, ROUTE, PATH)
SCENERY = (MAP, MARKERS, TF_STATIC)
REPORTS = (STEERING_REPORT, GEAR_REPORT, ULC_REPORT)
SENSED = (CLOCK, ODOMETRY, FIX, *REPORTS, SCAN)
RECOVERING = (DIRECTIVE, REPORT, MENU)
Topics = tuple[Topic, ...]


def _present(*topics: Topic | None) -> Topics:
    return tuple(filter(None, topics))


class Wiring(NamedTuple):
    """The topics in which one task differs from another."""

    state: Topic = STATE  # The judge's verdict on each step
    reports: Topics = ()  # Further parts of `Senses`
    implement: str = ""  # Its name in the topics of its commands
    work: Topic | None = None  # The truth about the implement's work
    driver_state: Topic | None = None

    def _with_implement(self, prefix: str, others: CommandTopics) -> Topics:
        """The speed command comes last, since the bridge passes the commands on when it has that one."""
        return (_implement_command(prefix, self.implement), *others) if self.implement else tuple(others)

    @property
    def requests(self) -> Topics:
        return self._with_implement("driver", REQUESTS)

    @property
    def allowed(self) -> Topics:
        return self._with_implement("shield", ALLOWED)

    @property
    def commands(self) -> Topics:
        return self._with_implement("vehicle", COMMANDS)

    @property
    def applied(self) -> Topics:
        return self._with_implement("sim", APPLIED)

    @property
    def truths(self) -> Topics:
        return _present(self.work, TRUTH)

    @property
    def simulated(self) -> Topics:
        return (*SENSED, *self.reports, *self.truths)

    def of_vehicle(self, is_estimated: bool) -> Topics:
        """What the vehicle's node publishes. The odometry is the estimator's, if there is one."""
        return tuple(READINGS if is_estimated and topic is ODOMETRY else topic for topic in self.simulated)

    @property
    def observed(self) -> Topics:
        """In a log that is cut, a step that has its truth has all of these."""
        return _present(*SENSED, *self.reports, self.work, self.state, TRUTH)

    @property
    def answers(self) -> Topics:
        return _present(*self.requests, *self.commands, self.driver_state)

    @property
    def shielded(self) -> Topics:
        return (*self.allowed, SHIELD)

    @property
    def logged(self) -> Topics:
        """All that a log of this task may hold."""
        return (
            *PLANNED,
            *SCENERY,
            TF,
            READINGS,
            IMU,
            *self.observed,
            *self.answers,
            *self.shielded,
            *RECOVERING,
            ARRIVAL,
            *self.applied,
        )

    def senses(self, parts: Collection[str]) -> Topics:
        """The odometry, and the topics of these parts of `Senses`."""
        return (ODOMETRY, *(topic for topic in (*REPORTS, *self.reports) if topic.part in parts))
