"""The topics of the graph and of a log. Names are relative, so a namespace moves them all."""

from typing import NamedTuple

QUEUE_DEPTH = 256  # More than the simulator can lead the slowest node, so that no message is overwritten


class Topic(NamedTuple):
    name: str
    type: str
    latched: bool = False
    every: int = 1  # It is published at each stamp whose step this divides
    stamped: bool = True  # It begins with a stamp of the mission's time
    kept: bool = False  # For a subscriber that matches late, since step 0 cannot prove its connection

    @property
    def is_durable(self) -> bool:
        return self.latched or self.kept

    @property
    def depth(self) -> int:
        return 1 if self.latched else QUEUE_DEPTH


class CommandTopics(NamedTuple):
    steering: Topic
    gear: Topic
    ulc: Topic


def _commands(prefix: str) -> CommandTopics:
    return CommandTopics(
        Topic(f"{prefix}/steering/cmd", "acres_msgs/msg/SteeringCmd"),
        Topic(f"{prefix}/gear/cmd", "acres_msgs/msg/GearCmd"),
        Topic(f"{prefix}/ulc/cmd", "acres_msgs/msg/UlcCmd"),
    )


REQUESTS = _commands("driver")
ALLOWED = _commands("shield")
COMMANDS = _commands("vehicle")
APPLIED = _commands("sim")  # In real time: the commands on which the vehicle came to this stamp
CLOCK = Topic("clock", "rosgraph_msgs/msg/Clock")
ODOMETRY = Topic("vehicle/odom", "nav_msgs/msg/Odometry")
FIX = Topic("vehicle/gps/fix", "sensor_msgs/msg/NavSatFix", every=10)
STEERING_REPORT = Topic("vehicle/steering/report", "acres_msgs/msg/SteeringReport")
GEAR_REPORT = Topic("vehicle/gear/report", "acres_msgs/msg/GearReport")
ULC_REPORT = Topic("vehicle/ulc/report", "acres_msgs/msg/UlcReport")
SCAN = Topic("scan", "sensor_msgs/msg/LaserScan")
TRUTH = Topic("sim/truth", "acres_msgs/msg/Truth")
SETUP = Topic("mission/setup", "acres_msgs/msg/MissionSetup", latched=True)
ROUTE = Topic("mission/route", "acres_msgs/msg/Route", latched=True)
PATH = Topic("mission/path", "nav_msgs/msg/Path", latched=True)
STATE = Topic("mission/state", "acres_msgs/msg/MissionState")
RECORDED = Topic("mission/recorded", "std_msgs/msg/Header")
MAP = Topic("map", "nav_msgs/msg/OccupancyGrid", latched=True)
MARKERS = Topic("markers", "visualization_msgs/msg/MarkerArray", latched=True, stamped=False)
TF = Topic("tf", "tf2_msgs/msg/TFMessage", stamped=False)
TF_STATIC = Topic("tf_static", "tf2_msgs/msg/TFMessage", latched=True, stamped=False)
DIAGNOSTICS = Topic("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
SHIELD = Topic("shield/state", "acres_msgs/msg/ShieldState")
DIRECTIVE = Topic("recovery/directive", "acres_msgs/msg/Directive", kept=True)
REPORT = Topic("recovery/report", "acres_msgs/msg/Document")
MENU = Topic("recovery/menu", "acres_msgs/msg/Document")
COMBINE_CMD = Topic("vehicle/combine/cmd", "acres_msgs/msg/CombineCmd")
COMBINE_REPORT = Topic("vehicle/combine/report", "acres_msgs/msg/CombineReport")
WEATHER = Topic("weather", "acres_msgs/msg/Weather")
WORK = Topic("driver/state", "acres_msgs/msg/WorkState")
DRIVER_FAULT = Topic("driver/fault", "acres_msgs/msg/Document", latched=True)  # Stamped with its last answer
HARVEST_TRUTH = Topic("sim/harvest", "acres_msgs/msg/HarvestTruth")
HARVEST_STATE = Topic("harvest/state", "acres_msgs/msg/HarvestState")
GOAL = Topic("mission/goal", "acres_msgs/msg/MissionGoal", latched=True)
OUTCOME = Topic("mission/outcome", "acres_msgs/msg/MissionOutcome", latched=True)
STOP = Topic("mission/stop", "std_msgs/msg/Empty", stamped=False)
HALT = Topic("mission/halt", "acres_msgs/msg/Document", latched=True)  # Why the gear manager has ended the mission
SCAN_MOUNT = Topic("bridge/scan_mount", "geometry_msgs/msg/PoseStamped", latched=True)
BRAKE_REPORT = Topic("vehicle/brake/report", "acres_msgs/msg/BrakeReport")
ENABLE = Topic("vehicle/enable", "std_msgs/msg/Empty", stamped=False)
DISABLE = Topic("vehicle/disable", "std_msgs/msg/Empty", stamped=False)
DBW_ENABLED = Topic("vehicle/dbw_enabled", "std_msgs/msg/Bool", stamped=False)
LEDGER = Topic("sim/ledger", TRUTH.type)  # Of an external simulator
START_POSE = Topic("sim/start_pose", "geometry_msgs/msg/PoseStamped", latched=True)
DATUM = Topic("sim/datum", FIX.type, latched=True)
STEP_SERVICE, RESET_SERVICE, STATE_SERVICE = "step_simulation", "reset_simulation", "set_simulation_state"
RUN_ACTION = "run_mission"

PLANNED = (SETUP, ROUTE, PATH)
SCENERY = (MAP, MARKERS, TF_STATIC)
REPORTS = (STEERING_REPORT, GEAR_REPORT, ULC_REPORT)
SENSED = (CLOCK, ODOMETRY, FIX, *REPORTS, SCAN)
SIMULATED = (*SENSED, TRUTH)
ANSWERS = (*REQUESTS, *COMMANDS)
SHIELDED = (*ALLOWED, SHIELD)  # These and the next are there only with a recovery mode.
RECOVERING = (DIRECTIVE, REPORT, MENU)
OF_COMBINE = (COMBINE_REPORT, WEATHER, HARVEST_TRUTH)


class Wiring(NamedTuple):
    """What a task publishes at each stamp, beside the topics of the shield and the directives."""

    state: Topic
    observed: tuple[Topic, ...]  # In a log that is cut, a step that has its truth has all of these.
    answers: tuple[Topic, ...]


SCOUTING = Wiring(STATE, (*SENSED, STATE, TRUTH), ANSWERS)
HARVEST = Wiring(HARVEST_STATE, (*SENSED, *OF_COMBINE, HARVEST_STATE, TRUTH), (*ANSWERS, COMBINE_CMD, WORK))

Messages = dict[Topic, bytes]  # Serialised as CDR
