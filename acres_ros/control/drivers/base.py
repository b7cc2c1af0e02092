"""What every driver is: it follows a route, and turns the senses of each step into a request."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from acres_ros.control.settings import ControlSettings
from acres_ros.core.compiled import Stage, compiled_method
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import is_plugin, load_class, registered, users_class
from acres_ros.core.records import Bytes, Rows
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import Commands, Ranges, Senses, ShieldState

if TYPE_CHECKING:  # The gear manager looks drivers up, and needs no map.
    from acres_ros.farm.ground import Ground

REFERENCE, EXTERNAL_DRIVER = "reference", "external"
GROUP = "acres_ros.drivers"


class DriverFault(BadInput):
    """A user's driver raised an exception, or answered with something that is no action."""


class DriverStart(NamedTuple):
    """What a driver is given before a mission's first step."""

    route: Route
    details: Any = None  # Of the task's plan
    score: Any = None  # The judge's state at each step, for a driver that has "score" among its `senses`
    shield: ShieldState | None = None  # The shield's answer to the step before, likewise for "shield"
    camera: Callable[[], Bytes] | None = None


class Driver(Stage):
    """One is made for each mission. A driver in Python overrides `follow` and `step`."""

    # The parts of `Senses` that it reads, and "scan" if it reads the ranges
    senses: tuple[str, ...] = ("steering", "gear", "ulc", "implement", "weather")
    needs_scan = False  # It cannot drive a vehicle that has no lidar.
    needs_filter = False  # The estimator filters even a pose that the vehicle gives.
    works_implement = False
    gains: tuple[str, ...] = ("driver",)  # The sections of the settings that tune it
    state: Any = None  # A record for the supervisor, if the task has a topic for one
    fault = ""  # Why it has given up
    is_over = False  # It has given up, and the vehicle stands.

    def __init__(self, settings: ControlSettings, ground: "Ground") -> None:
        self.settings, self.ground = settings, ground

    def start(self, start: DriverStart) -> None:
        self.follow(start.route)

    def follow(self, route: Route) -> None:
        """Takes each route, the first too."""

    def wants_scan(self) -> bool:
        """Whether the coming `step` will read its ranges."""
        return "scan" in self.senses

    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        """Fills in the steering, the speed, the gear and the implement. `request` holds the last ones."""
        self.call_compiled("step", senses, ranges_m, request)


class Playback(Driver):
    """Repeats the requests of an earlier drive, since a user's driver need not give the same answer twice."""

    senses = ()

    def __init__(self, requests: Rows[Commands], needs_filter: bool) -> None:
        self.requests, self.needs_filter = requests, needs_filter

    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        self.is_over = senses.step >= len(self.requests)
        if not self.is_over:
            given = self.requests[senses.step]
            request.steering, request.gear, request.ulc = given.steering, given.gear, given.ulc
            request.implement = given.implement


class _CompiledManualDriver(NamedTuple):
    wants: bool = False

    @compiled_method
    def wants_scan(self) -> bool:
        return self.wants

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        pass


class ManualDriver(Driver):
    """Leaves the request as it is, for a caller that fills it in before each step."""

    senses, compiled = (), _CompiledManualDriver()

    def __init__(self) -> None:
        pass

    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        pass


def driver_names(task: str) -> dict[str, str]:
    """The `module:Class` of each registered driver. A name such as `harvest.reference` is for that task alone."""
    every = registered(GROUP)
    own = {name.removeprefix(f"{task}."): value for name, value in every.items() if name.startswith(f"{task}.")}
    tasks = tuple(f"{name}." for name in registered("acres_ros.tasks"))
    return {name: value for name, value in every.items() if not name.startswith(tasks)} | own


def is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def driver_class(name: str, task: str) -> type | None:
    """A subclass of `Driver`, or a policy's class. None for an ONNX file, and for a node of the user's."""
    if name == EXTERNAL_DRIVER or is_onnx(name):
        return None
    names = driver_names(task)
    if not is_plugin(place := names.get(name, name)):
        raise unknown("driver", name, [*names, EXTERNAL_DRIVER, "module:Class", "policy.onnx"])
    found = load_class(place, "driver")
    return found if issubclass(found, Driver) else load_class(place, "driver", "act")


def route_follower(name: str, task: str) -> type[Driver] | None:
    """The class of a driver that is no policy and no node of the user's."""
    found = driver_class(name, task)
    return found if found and issubclass(found, Driver) else None


def needs_filter(name: str, task: str) -> bool:
    """The name may be that of an agent's interface."""
    kind = route_follower(name, task) if is_plugin(driver_names(task).get(name, name)) else None
    return bool(kind and kind.needs_filter)


def users_driver(name: str, task: str) -> str:
    """The `module:Class` behind a name if it is not our own code, or else nothing."""
    return "" if is_onnx(name) else users_class(driver_names(task).get(name, name))
