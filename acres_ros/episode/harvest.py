"""The batch loop of a harvest: one combine, stepped by the same compiled rules that the nodes call."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from acres_ros.control.combine_driver import Cab, CombineDriver, Work, drive_combine
from acres_ros.control.gear_manager import manage_gear
from acres_ros.control.perception import Sight, look
from acres_ros.control.settings import GearSettings
from acres_ros.control.shield import Guard, Shield, protect
from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Record, Rows, fixed, new, rows
from acres_ros.episode.harvest_settings import HarvestSettings
from acres_ros.farm.job import Job
from acres_ros.recovery.directive import Directive, obey_on_shield
from acres_ros.routing.route import Route
from acres_ros.sim.harvester import Harvester, HarvesterState, HarvesterWorld, hazy_scan, step_harvester
from acres_ros.sim.marks import is_crowded
from acres_ros.tasks.harvest.monitors import monitor
from acres_ros.tasks.harvest.state import HarvestRules, Monitors
from acres_ros.tasks.state import Status
from acres_ros.vehicle.combine import CombineCmd
from acres_ros.vehicle.signals import RAYS, Commands, Ranges


class Crew(Record):
    """All that answers a stamp."""

    driver: CombineDriver
    request: Commands
    allowed: Commands
    shield: Shield
    monitors: Monitors
    is_shielded: bool
    is_due: bool  # The commands of the present stamp are decided.


class Given(Record):
    """In place of the driver's."""

    request: Commands
    tools: CombineCmd


class Stamp(Record):
    """One stamp, with the commands that answer it."""

    own: HarvesterState
    crew: Crew
    ranges_m: Annotated[Ranges, fixed(RAYS, np.float32)]


class _Stack(NamedTuple):
    cab: Cab
    gears: GearSettings
    guard: Guard
    rules: HarvestRules
    ranges_m: Ranges
    sights: Rows[Sight]


@compiled_apart
def _decide(
    stack: _Stack, world: HarvesterWorld, work: Work, own: HarvesterState, crew: Crew, given: Rows[Given]
) -> None:
    senses, machine = own.senses, own.machine
    if len(given):
        crew.request, own.tools = given[0].request, given[0].tools
    else:
        drive_combine(stack.cab, work, crew.driver, senses, machine.report, machine.weather, crew.request, own.tools)
    if crew.is_shielded:
        hazy_scan(world, own, stack.ranges_m)
        look(stack.guard.eyes, stack.sights[0], senses.odometry, stack.ranges_m)
        protect(stack.guard, stack.sights[0], work.path, crew.shield, senses, crew.request, crew.allowed)
    manage_gear(stack.gears, crew.allowed if crew.is_shielded else crew.request, senses, False, own.commands)


@compiled
def _advance(
    stack: _Stack,
    world: HarvesterWorld,
    work: Work,
    own: HarvesterState,
    crew: Crew,
    given: Rows[Given],
    end: int,
    trace: Rows[Stamp],
) -> bool:
    """Returns early, with False, when the marks need room."""
    while crew.monitors.state.status == Status.RUNNING:
        if not crew.is_due:
            if len(given) and own.plant.step >= end:
                break
            _decide(stack, world, work, own, crew, given)
            crew.is_due = True
            if len(trace):
                stamp = trace[own.plant.step % len(trace)]
                stamp.own, stamp.crew = own, crew
                hazy_scan(world, own, stamp.ranges_m)
        if own.plant.step >= end:
            break
        if is_crowded(world.marks, own.plant):
            return False
        step_harvester(world, own)
        crew.is_due = False
        monitor(stack.rules, crew.monitors, own.plant.truth, own.machine.truth)
    return True


class HarvestBatch:
    def __init__(
        self, settings: HarvestSettings, job: Job, harvester: Harvester, route: Route, guard: Guard | None
    ) -> None:
        """With no guard there is no shield."""
        is_shielded, guard = guard is not None, guard or settings.guard(job.site.farm)
        ranges_m, rules = np.full(RAYS, math.inf, np.float32), settings.harvest_rules(job)
        self._stack = _Stack(settings.cab(), settings.gears.packed(), guard, rules, ranges_m, rows(Sight, 1))
        self._settings, self._work, self.harvester, self.job = settings, settings.work(route), harvester, job
        self.crew = new(Crew, is_shielded=is_shielded)
        self.trace = rows(Stamp, 0)  # Given rows, it is a ring of the stamps that have been answered.
        self.crew.monitors.tracker.time_limit_s = route.time_limit_s
        monitor(rules, self.crew.monitors, harvester.own.plant.truth, harvester.own.machine.truth)

    @property
    def running(self) -> bool:
        return bool(self.crew.monitors.state.status == Status.RUNNING)

    def obey(self, directive: Directive) -> None:
        """It holds from the next stamp."""
        self.crew.monitors.tracker.given_up = directive.ends
        obey_on_shield(self.crew.shield, directive)
        if directive.route:
            self._work, self.crew.driver = self._settings.work(directive.route), new(CombineDriver)

    def decide(self, given: Rows[Given]) -> None:
        """Answers the present stamp with these commands, which the next `advance` carries out."""
        _decide(self._stack, self.harvester.world, self._work, self.harvester.own, self.crew, given)
        self.crew.is_due = True

    def advance(self, steps: int, given: Rows[Given] | None = None) -> bool:
        """So many steps; False at the end. Unless commands are given, it also decides those of the stamp it reaches."""
        harvester = self.harvester
        end, given = int(harvester.own.plant.step) + steps, rows(Given, 0) if given is None else given
        while not _advance(self._stack, harvester.world, self._work, harvester.own, self.crew, given, end, self.trace):
            harvester.make_room()
        return self.running
