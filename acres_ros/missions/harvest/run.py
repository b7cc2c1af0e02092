"""One harvest in the batch loop."""

import time
from collections import deque
from collections.abc import Iterator

from acres_ros.control.plugins import Driver, DriverFault
from acres_ros.core.records import rows
from acres_ros.episode.harvest import Crew, HarvestBatch, Stamp
from acres_ros.missions.console import Progress, say
from acres_ros.missions.harvest.foreman import Foreman
from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.harvest.piloted import drive_with
from acres_ros.missions.harvest.results import End, harvest_result
from acres_ros.missions.harvest.steered import SteeredHarvest
from acres_ros.missions.logs import encode_plan
from acres_ros.missions.recording import record
from acres_ros.missions.results import DRIVER_FAILED, Ending, Result
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.sim.harvester import HarvesterState
from acres_ros.vehicle.signals import Ranges
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME
from acres_ros.wire.messages import encode_commands, encode_record
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.routes import encode_directive
from acres_ros.wire.topics import Messages


def batch_of(mission: HarvestMission, foreman: Foreman) -> HarvestBatch:
    sheet, route = foreman.sheet, foreman.route
    guard = mission.guard() if mission.is_shielded else None
    return HarvestBatch(mission.settings, sheet.job, mission.harvester(sheet, route), route, guard)


def answer(batch: HarvestBatch, foreman: Foreman) -> Directive:
    own, crew = batch.harvester.own, batch.crew
    sensed = (own.senses.odometry, crew.driver.state, own.machine.report, own.machine.weather)
    return foreman.answer(int(own.plant.step), *sensed, int(crew.shield.state.held_steps))


def drive_harvest(batch: HarvestBatch, foreman: Foreman) -> Iterator[None]:
    """At full speed. Pauses whenever the foreman looks."""
    while batch.advance(foreman.wake_steps):
        batch.obey(answer(batch, foreman))
        yield


def result_of(
    mission: HarvestMission, route: Route, batch: HarvestBatch, wall_s: float | None, ending: Ending | None = None
) -> Result:
    own, monitors = batch.harvester.own, batch.crew.monitors
    end = End(int(own.plant.step), own.plant.truth, own.machine.truth, monitors.state, monitors.tally)
    return harvest_result(mission, batch.job, route, end, wall_s, ending or Ending())


def _piloted_run(mission: HarvestMission, foreman: Foreman, driver: Driver) -> Result:
    harvest, ending, started_s = SteeredHarvest(mission, foreman.sheet, foreman.route), Ending(), time.perf_counter()
    try:
        deque(drive_with(driver, harvest), 0)
    except DriverFault as fault:
        ending = Ending(DRIVER_FAILED, str(fault))
    return result_of(mission, foreman.route, harvest.batch, time.perf_counter() - started_s, ending)


def harvest_run(mission: HarvestMission) -> Result:
    """With no log and no report."""
    if mission.driver:
        return _piloted_run(mission, Foreman(mission), mission.driver)
    batch, started_s = batch_of(mission, foreman := Foreman(mission)), time.perf_counter()
    deque(drive_harvest(batch, foreman), 0)
    return result_of(mission, foreman.route, batch, time.perf_counter() - started_s)


def stamp_messages(outputs: SimulatorOutputs, own: HarvesterState, crew: Crew, ranges_m: Ranges) -> Messages:
    step, messages = int(own.plant.step), outputs.encode_harvester(own, ranges_m)
    messages[topics.HARVEST_STATE] = encode_record(topics.HARVEST_STATE, step, crew.monitors.state, MAP_FRAME)
    messages[topics.COMBINE_CMD] = encode_record(topics.COMBINE_CMD, step, own.tools)
    messages[topics.WORK] = encode_record(topics.WORK, step, crew.driver.state)
    messages |= encode_commands(topics.REQUESTS, step, crew.request)
    messages |= encode_commands(topics.COMMANDS, step, own.commands)
    if crew.is_shielded:
        messages |= encode_commands(topics.ALLOWED, step, crew.allowed)
        messages[topics.SHIELD] = encode_record(topics.SHIELD, step, crew.shield.state, MAP_FRAME)
    return messages


def messages_of(mission: HarvestMission, foreman: Foreman) -> Iterator[Messages]:
    """Drives the harvest, and gives what the graph would publish at each stamp."""
    batch, outputs = batch_of(mission, foreman), SimulatorOutputs(mission.settings.sensors, mission.farm.datum)
    batch.trace, own, first = rows(Stamp, foreman.wake_steps + 1), batch.harvester.own, 0
    while batch.running:
        directive = answer(batch, foreman) if batch.advance(foreman.wake_steps) else Directive()
        last = int(own.plant.step)
        for step in range(first, last + batch.running):
            stamp, said = batch.trace[step % len(batch.trace)], directive if step == last else Directive()
            messages = stamp_messages(outputs, stamp.own, stamp.crew, stamp.ranges_m)
            messages[topics.DIRECTIVE] = encode_directive(step, said)
            yield messages
        batch.obey(directive)
        first = last + 1
    yield stamp_messages(outputs, own, batch.crew, batch.harvester.scan())


def _piloted_messages(mission: HarvestMission, foreman: Foreman, driver: Driver) -> Iterator[Messages]:
    harvest = SteeredHarvest(mission, foreman.sheet, foreman.route)
    batch, outputs = harvest.batch, SimulatorOutputs(mission.settings.sensors, mission.farm.datum)
    for directive in drive_with(driver, harvest):
        messages = stamp_messages(outputs, harvest.own, batch.crew, batch.harvester.scan())
        yield messages | {topics.DIRECTIVE: encode_directive(harvest.step, directive)}
    yield stamp_messages(outputs, harvest.own, batch.crew, batch.harvester.scan())


def planned(mission: HarvestMission) -> tuple[Foreman, Messages]:
    gates = mission.settings.harvest.gates
    for gate, away_m in mission.site.stray_gates(gates):
        say(
            f"note: the gate at ({gate.x:.0f}, {gate.y:.0f}) m is not used. It lies {away_m:.0f} m from a boundary, "
            f"and must be within {gates.mapped_m:g} m"
        )
    progress = Progress("planning")
    progress("rows (on a new installation this compiles first)")
    foreman = Foreman(mission, progress)
    progress.done()
    return foreman, encode_plan(mission, foreman.route, foreman.sheet.as_json())


def run_harvest(mission: HarvestMission) -> Result:
    def prepare() -> tuple[Messages, Iterator[Messages]]:
        foreman, plan = planned(mission)
        driver = mission.driver
        return plan, _piloted_messages(mission, foreman, driver) if driver else messages_of(mission, foreman)

    return record(mission, prepare)
