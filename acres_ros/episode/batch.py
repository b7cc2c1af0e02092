"""A batch: many missions on one farm, which can be stopped, inspected and resumed at any step."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from acres_ros.control.perception import Sight
from acres_ros.control.pilots import Pilot
from acres_ros.control.precise_driver import Belief
from acres_ros.control.reference_driver import DriverState
from acres_ros.core.compiled import pinned
from acres_ros.core.records import Rows, dtype_of, new, rows
from acres_ros.episode.loop import Episode, Stack, Tables, advance_all
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.geometry.paths import PathPoint
from acres_ros.geometry.poses import Pose
from acres_ros.recovery.directive import NEVER, Directive, obey_on_shield
from acres_ros.routing.route import Route
from acres_ros.sim.dynamics import place_plant
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown
from acres_ros.sim.sensors import scan
from acres_ros.sim.soil import Surface
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing
from acres_ros.tasks.state import Checkpoint, Course, FieldState, LegState, Status, legs_of, make_course
from acres_ros.tasks.tracker import leave_route
from acres_ros.vehicle.signals import RAYS, Commands, Ranges

STEPS_AT_ONCE = 1000


class Start(NamedTuple):
    """What sets one episode apart."""

    route: Route
    condition: str
    seed: int
    pose: Pose | None = None  # Home, unless given
    probe_end_m: float = 0.0  # See `Tracker`
    things: Rows[Thing] | None = None
    is_shielded: bool = False
    stall: tuple[float, float] = (0.0, 0.0)  # The seconds and metres of `Tracker`
    is_precise: bool = False  # Its driver


def with_row(table: Any, index: int, row: Any) -> Any:
    """Sets the start of one row. The table that is returned is a wider one if the row did not fit."""
    if len(row) > table.shape[1]:
        wider = np.zeros((len(table), len(row), *row.shape[1:]), row.dtype)
        wider[:, : table.shape[1]] = table
        table = wider
    # NumPy copies records field by field, and bytes all at once.
    table[index, : len(row)].view(np.uint8)[:] = np.ascontiguousarray(row, table.dtype).view(np.uint8)
    return table


def rows_of(farm: Farm, settings: Settings, start: Start) -> dict[str, Any]:
    """What a start puts into the tables. Its seed has no part in it."""
    route, course = start.route, make_course(farm, start.route)
    return {
        "paths": course.path,
        "profiles_mps": settings.profile_mps(route, start.is_precise),
        "legs": course.legs,
        "fields": course.fields,
        "checkpoints": course.checkpoints,
        "surfaces": settings.surfaces(farm, start.condition),
        "things": rows(Thing, 0) if start.things is None else start.things,
    }


class Batch:
    def __init__(
        self, farm: Farm, settings: Settings, starts: Sequence[Start], own_rows: Sequence[dict[str, Any]] = ()
    ) -> None:
        """`own_rows` are the starts' `rows_of`, if the caller has them."""
        self.world = settings.world(farm)
        self.stack = Stack(
            self.world,
            settings.driver.packed(),
            settings.gears.packed(),
            settings.rules(farm),
            settings.guard(farm),
            settings.helm(farm),
        )
        self._settings, self._home, self._names = settings, farm.home, [start.route.fields for start in starts]
        count = len(starts)
        self.tables = Tables(
            self._blank(PathPoint, count, 0),
            cast(Any, np.zeros((count, 0))),
            self._blank(LegState, count, 0),
            self._blank(FieldState, count, 0),
            self._blank(Checkpoint, count, 0),
            self._blank(Surface, count, 0),
            self._blank(Patch, count, FIRST_CAPACITY),
            self._blank(Thing, count, 0),
            rows(Belief, count),
            cast(Any, np.zeros((count, RAYS), np.float32)),
            rows(Sight, 0),
        )
        self.episodes, self._advance = rows(Episode, count), pinned(advance_all)
        self._first_steps, self._steps = self.episodes["first_step"], self.episodes["plant"]["step"]
        self._no_requests, self.no_trace = rows(Commands, 0), self._blank(Episode, 0, 0)
        for index, start in enumerate(starts):
            self.begin(index, start, own_rows[index] if own_rows else rows_of(farm, settings, start))
        Batch._run(self, 0, None, self.no_trace)

    def _put(self, index: int, own: dict[str, Any]) -> None:
        tables = self.tables
        self.tables = tables._replace(**{name: with_row(getattr(tables, name), index, own[name]) for name in own})

    def begin(self, index: int, start: Start, own: dict[str, Any]) -> None:
        """Puts a new episode in a place. The next `advance` senses and judges its start, even one of no steps."""
        if start.is_shielded and not len(self.tables.sights):
            self.tables = self.tables._replace(sights=rows(Sight, len(self.episodes)))
        tables, only = self.tables, slice(index, index + 1)
        memories = (self.episodes[only], tables.beliefs[only], tables.sights[only])
        for table in (*memories, tables.marks[index], tables.things[index]):
            cast(Any, table).view(np.uint8).fill(0)
        self._names[index] = start.route.fields
        self._put(index, own)
        episode, tracker = self.episodes[index], self.episodes[index].tracker
        episode.points, episode.legs, episode.fields = len(own["paths"]), len(own["legs"]), len(own["fields"])
        episode.is_shielded, episode.alarm.step, episode.alarm.held_steps = start.is_shielded, NEVER, NEVER
        episode.is_precise, (tracker.stall_s, tracker.stall_m) = start.is_precise, start.stall
        tracker.time_limit_s, tracker.probe_end_m = start.route.time_limit_s, start.probe_end_m
        pose, condition = start.pose or self._home, self._settings.conditions[start.condition]
        place_plant(self.world, self.tables.marks[index], episode.plant, pose, condition, start.seed)

    @staticmethod
    def _blank(kind: type, episodes: int, length: int) -> Any:
        return np.zeros((episodes, length), dtype_of(kind))

    @property
    def running(self) -> bool:
        return bool((self.episodes["tracker"]["state"]["status"] == Status.RUNNING).any())

    @property
    def fault(self) -> str:
        """Why a user's driver has ended the drive."""
        return ""

    def sight(self, index: int) -> Sight:
        return self.tables.sights[index]

    def scan(self, index: int, plant: Plant) -> Ranges:
        """From any state of the vehicle, among the things as they stand now."""
        scan(self.world, self.tables.things[index], plant, ranges_m := np.empty(RAYS, np.float32))
        return ranges_m

    def obey(self, index: int, directive: Directive) -> None:
        """Call while the episode is due."""
        episode, tables, route = self.episodes[index], self.tables, directive.route
        episode.tracker.given_up = directive.ends
        obey_on_shield(episode.shield, directive)
        if route is None:
            return
        course = Course(tables.paths[index], tables.legs[index], tables.fields[index], tables.checkpoints[index])
        leave_route(self.stack.rules, course, episode.tracker)
        profile_mps = self._settings.profile_mps(route, episode.is_precise)
        self._put(index, {"paths": route.path, "profiles_mps": profile_mps, "legs": legs_of(route, self._names[index])})
        episode.points, episode.legs, episode.driver = len(route.path), len(route.legs), new(DriverState)

    def advance(self, max_steps: int, requests: Rows[Commands] | None = None) -> None:
        """Steps each episode until it ends or is due, `max_steps` at most. `requests` replace the driver's."""
        self._run(max_steps, requests, self.no_trace)

    def traced(self, max_steps: int, requests: Rows[Commands] | None = None) -> list[Rows[Episode]]:
        """As `advance`, and returns each episode as it was at every stamp that it left."""
        trace = self._blank(Episode, len(self.episodes), max_steps)
        self._run(max_steps, requests, trace)
        return [row[:steps] for row, steps in zip(trace, self._steps - self._first_steps, strict=True)]

    def _run(self, steps: int, requests: Rows[Commands] | None, trace: Sequence[Rows[Episode]]) -> None:
        if requests is not None and len(requests) != len(self.episodes):
            raise ValueError(f"{len(requests)} requests were given for {len(self.episodes)} episodes")
        self._first_steps[:] = self._steps
        self._run_to(int(steps), self._no_requests if requests is None else requests, trace)

    def _run_to(self, steps: int, requests: Rows[Commands], trace: Sequence[Rows[Episode]]) -> None:
        while not self._advance(self.stack, self.tables, self.episodes, steps, requests, trace):
            self.make_room()

    def make_room(self) -> None:
        marks: Any = [grown(marks) for marks in self.tables.marks]
        self.tables = self.tables._replace(marks=cast(Any, np.stack(marks, dtype=dtype_of(Patch))))


class PilotedBatch(Batch):
    """One episode, whose driver runs in Python. It ends early if that gives up."""

    def __init__(self, farm: Farm, settings: Settings, start: Start, pilot: Pilot) -> None:
        super().__init__(farm, settings, [start])
        self.pilot, self._request, self._no_scan = pilot, rows(Commands, 1), np.empty(0, np.float32)
        pilot.follow(start.route)

    @property
    def running(self) -> bool:
        return super().running and not self.pilot.is_over

    @property
    def fault(self) -> str:
        return self.pilot.fault * self.pilot.is_over

    def obey(self, index: int, directive: Directive) -> None:
        super().obey(index, directive)
        if directive.route:
            self.pilot.follow(directive.route)

    def _run(self, steps: int, requests: Rows[Commands] | None, trace: Sequence[Rows[Episode]]) -> None:
        episode, pilot = self.episodes[0], self.pilot
        plant, state, senses, request = episode.plant, episode.tracker.state, episode.senses, self._request[0]
        episode.first_step = plant.step
        for taken in range(steps):
            if state.status == Status.RUNNING and not episode.is_due:
                ranges_m = self.scan(0, plant) if pilot.needs_scan else self._no_scan
                pilot.drive(int(plant.step), senses, ranges_m, request)
            if state.status != Status.RUNNING or pilot.is_over:
                return
            self._run_to(taken + 1, self._request, trace)
            if episode.is_due:
                return


def steps_of(batch: Batch) -> Iterator[Rows[Episode]]:
    """Drives a batch of one episode to its end, and gives it as it was at every stamp, some at a time."""
    while batch.running:
        yield batch.traced(STEPS_AT_ONCE)[0]
    yield batch.episodes[:1]
