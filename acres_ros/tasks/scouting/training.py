"""Many scouting missions at once, each driven by a policy: actions in, observations and rewards out."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from acres_ros.control.drivers.observations import (
    Observed,
    ObservedRoute,
    ObserverParams,
    attributes_on,
    find_place,
    observe,
)
from acres_ros.control.drivers.reference import DriverState, route_profile
from acres_ros.control.drivers.route_policy import ActionParams, act
from acres_ros.control.gears import CompiledGearManager, GearManager
from acres_ros.control.supervisor import NEVER
from acres_ros.core.compiled import compiled_apart, compiled_method, pinned
from acres_ros.core.records import Bytes, Floats, Ints, Record, Rows, clear, dtype_of, rows
from acres_ros.farm.model import Farm
from acres_ros.geometry.paths import Path, Place
from acres_ros.runtime.loop import LoopState, advance
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import map_palette, observer_params, sim_params, surfaces_of
from acres_ros.runtime.status import MissionState
from acres_ros.runtime.trace import NO_TRACE, Sources
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown
from acres_ros.sim.things import Thing
from acres_ros.sim.world import CompiledWorld, SimulatedVehicle, needs_room, place_vehicles
from acres_ros.tasks.scouting.judge import CompiledScoutingJudge
from acres_ros.tasks.scouting.probes import Start
from acres_ros.tasks.scouting.state import ScoutingCourse, ScoutingRules, Tracker, make_course, scouting_rules
from acres_ros.vehicle.signals import RAYS, Commands, Ranges, Senses

REWARDS = [name for name in MissionState.__annotations__ if name.startswith("reward")]


class _Tables(NamedTuple):
    """A row for each mission, padded to the longest."""

    paths: Any
    profiles_mps: Any
    attributes: Any
    legs: Any
    fields: Any
    checkpoints: Any
    surfaces: Any
    palettes: Any


class Prepared(NamedTuple):
    """A mission that can be started again and again at little cost."""

    start: Start
    rows: _Tables


def prepare(farm: Farm, settings: Settings, start: Start) -> Prepared:
    route, course = start.route, make_course(farm, start.route)
    along = route.path, route_profile(route, settings.driver), attributes_on(route, farm.ground)
    ground = surfaces_of(settings, farm, start.condition), map_palette(settings, farm, start.condition)
    return Prepared(start, _Tables(*along, course.legs, course.fields, course.checkpoints, *ground))


def _with_row(table: Any, index: int, row: Any) -> Any:
    """Sets the start of one row. The table that is returned is a wider one if the row did not fit."""
    if len(row) > table.shape[1]:
        wider = np.zeros((len(table), len(row), *row.shape[1:]), row.dtype)
        wider[:, : table.shape[1]] = table
        table = wider
    # NumPy copies records field by field, and bytes all at once.
    table[index, : len(row)].view(np.uint8)[:] = np.ascontiguousarray(row, table.dtype).view(np.uint8)
    return table


class Slot(Record):
    """One mission's state, beside its vehicle's."""

    loop: LoopState
    tracker: Tracker
    reference: DriverState  # For a residual policy
    place: Place  # The observer's
    points: int  # The used lengths of its rows in the tables
    legs: int
    fields: int


class _Shared(NamedTuple):
    params: SimParams
    gears: CompiledGearManager
    rules: ScoutingRules
    observer: ObserverParams
    things: Rows[Thing]  # There are none.
    ranges_m: Ranges
    no_sources: Sources
    no_rows: Bytes
    slots: Rows[Slot]
    vehicles: Rows[SimulatedVehicle]
    sums: Floats  # A view of each mission's reward and its terms
    first_row: int


class Stepped(NamedTuple):
    """A row for each vehicle."""

    seen: Observed
    rewards: Floats  # The step's, and then its terms
    statuses: Ints


class _ActionDriver(NamedTuple):
    params: ActionParams
    path: Path
    profile_mps: Floats
    reference: DriverState
    action: Floats

    @compiled_method
    def wants_scan(self) -> bool:
        return False

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        act(self.params, self.path, self.profile_mps, self.reference, senses.odometry, self.action, request)


@compiled_apart
def _step(
    shared: _Shared,
    params: ActionParams,
    tables: _Tables,
    marks: Any,
    span: tuple[int, int],
    actions: Floats,
    out: Stepped,
) -> bool:
    """One call, so that a thread takes the GIL only once. Returns False, having done nothing, if marks need room.

    A mission that has just been started is only sensed and judged.
    """
    for index in range(span[0], span[1]):
        if needs_room(marks[index], shared.vehicles[index : index + 1]):
            return False
    for index in range(span[0], span[1]):
        slot, vehicles, row = shared.slots[index], shared.vehicles[index : index + 1], shared.first_row + index
        loop, tracker, path = slot.loop, slot.tracker, tables.paths[index][: slot.points]
        legs, fields = tables.legs[index][: slot.legs], tables.fields[index][: slot.fields]
        course = ScoutingCourse(path, legs, fields, tables.checkpoints[index])
        world = CompiledWorld(shared.params, tables.surfaces[index], marks[index], shared.things, vehicles)
        driver = _ActionDriver(params, path, tables.profiles_mps[index], slot.reference, actions[row])
        judge = CompiledScoutingJudge(shared.rules, course, tracker, tracker.state)
        for term in range(shared.sums.shape[1]):
            out.rewards[row, term] = shared.sums[index, term] if term else 0.0  # The terms are sums; the reward is not.
        loop.last_step = tracker.steps
        advance(
            world, None, driver, None, shared.gears, judge, loop, shared.ranges_m, shared.no_sources, shared.no_rows
        )
        for term in range(shared.sums.shape[1]):
            out.rewards[row, term] = shared.sums[index, term] - out.rewards[row, term]
        out.statuses[row], senses = tracker.state.status, vehicles[0].senses
        route = ObservedRoute(path, tables.attributes[index], tables.palettes[index], tracker.time_limit_s)
        seen = Observed(out.seen.proprioception[row], out.seen.path[row], out.seen.map[row], out.seen.lidar[row])
        if len(seen.lidar):
            world.scan(0, shared.ranges_m)
        find_place(shared.observer, path, slot.place, senses.odometry)
        observe(shared.observer, route, slot.place, senses, loop.request, shared.ranges_m, seen)
    return True


class TrainingBatch:
    """The vehicles of some rows, each in a world of its own. Call `begin` for each before the first step."""

    def __init__(self, farm: Farm, settings: Settings, first: Prepared, own_rows: range) -> None:
        count, self.rows, self._settings, self._home = len(own_rows), own_rows, settings, farm.home
        self.slots, self.vehicles = rows(Slot, count), rows(SimulatedVehicle, count)
        self.requests = cast(Rows[Commands], self.slots["loop"]["request"])
        self._tables = _Tables._make(np.zeros((count, 0, *row.shape[1:]), row.dtype) for row in first.rows)
        self._marks = np.zeros((count, FIRST_CAPACITY), dtype_of(Patch))
        self._shared = _Shared(
            sim_params(settings, farm.ground),
            GearManager(settings.gears).compiled,
            scouting_rules(settings, farm),
            observer_params(settings, farm),
            rows(Thing, 0),
            np.empty(RAYS, np.float32),
            NO_TRACE.sources,
            NO_TRACE.rows,
            self.slots,
            self.vehicles,
            structured_to_unstructured(self.slots["tracker"]["state"][REWARDS]),
            own_rows.start,
        )
        self._step, self._params = pinned(_step), ActionParams(settings.driver.packed(), settings.vehicle.packed())
        self._no_actions, self._rewards = np.zeros((own_rows.stop, 2)), np.empty((own_rows.stop, len(REWARDS)))

    def _run(self, params: ActionParams, span: tuple[int, int], actions: Floats, out: Stepped) -> None:
        while not self._step(self._shared, params, self._tables, self._marks, span, actions, out):
            self._marks = np.stack(cast(Any, [grown(marks) for marks in self._marks]), dtype=dtype_of(Patch))

    def begin(self, row: int, prepared: Prepared, seed: int, seen: Observed) -> None:
        index, (start, own), shared = self.rows.index(row), prepared, self._shared
        slots, vehicles = self.slots[index : index + 1], self.vehicles[index : index + 1]
        for records in (slots, vehicles, self._marks[index]):
            clear(records)
        self._tables = _Tables._make(
            _with_row(table, index, each) for table, each in zip(self._tables, own, strict=True)
        )
        slot, condition = slots[0], self._settings.conditions[start.condition]
        slot.points, slot.legs, slot.fields = len(own.paths), len(own.legs), len(own.fields)
        slot.tracker.time_limit_s, slot.tracker.refill_s = start.route.time_limit_s, self._settings.driver.refill_s
        slot.tracker.capacity_j = self._settings.chassis.capacity_j
        slot.loop.alarm.step = slot.loop.alarm.held_steps = NEVER
        place_vehicles(shared.params, self._marks[index], shared.things, vehicles, [self._home], condition, seed)
        out = Stepped(seen, self._rewards, np.empty(self.rows.stop, np.int64))
        self._run(self._params, (index, index + 1), self._no_actions, out)

    def step(self, params: ActionParams, actions: Floats, out: Stepped) -> None:
        self._run(params, (0, len(self.rows)), actions, out)
