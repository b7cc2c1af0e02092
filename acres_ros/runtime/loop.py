"""The order of one step. It runs compiled when all its stages are, and in Python when one of them is not."""

from typing import Any

from acres_ros.control.supervisor import Alarm, is_ringing
from acres_ros.core.compiled import generic
from acres_ros.core.records import Bytes, Record
from acres_ros.runtime.status import Status
from acres_ros.runtime.trace import Sources, copy_into
from acres_ros.vehicle.signals import Commands, Ranges

_RUNNING = Status.RUNNING.value
MOVED, JUDGED, ANSWERED = range(3)  # How far the present step has come
DONE, ALARM, NO_ROOM = range(3)  # Why the loop has returned


class LoopState(Record):
    """What the loop keeps between its calls."""

    phase: int
    request: Commands  # The driver's
    allowed: Commands  # What the shield leaves of it
    alarm: Alarm
    first_step: int  # Of the trace
    last_step: int
    is_in_team: bool  # It drives on when its judge has ended, and leaves it to the team to step the world.
    always_scans: bool  # Even if no stage wants the scan


@generic
def advance(
    world: Any,
    estimator: Any,
    driver: Any,
    shield: Any,
    gears: Any,
    judge: Any,
    loop: LoopState,
    ranges_m: Ranges,
    traced: Sources,
    rows: Bytes,
) -> int:
    """Runs until the mission ends, its last step is reached or the supervisor is due.

    The shield may be None, and so may the estimator if the vehicle gives a pose that needs none. If there are `rows`,
    each step is noted in one as soon as it has been answered.
    """
    vehicle = world.vehicles[0]
    senses, truth, commands = vehicle.senses, vehicle.plant.truth, vehicle.commands
    while True:
        if loop.phase == MOVED:
            world.sense(0)
            if estimator is not None:
                world.read(0)
                if estimator.wants_scan():
                    world.scan(0, ranges_m)
                estimator.step(vehicle.readings, ranges_m, senses.odometry)
            if judge.state.status == _RUNNING:
                judge.step(truth, world.work(0))
            loop.phase = JUDGED
        if (judge.state.status != _RUNNING and not loop.is_in_team) or senses.step >= loop.last_step:
            return DONE
        if loop.phase == JUDGED:
            if loop.always_scans or shield is not None or driver.wants_scan():
                world.scan(0, ranges_m)
            driver.step(senses, ranges_m, loop.request)
            allowed, held_steps = loop.request, 0
            if shield is not None:
                allowed = loop.allowed
                held_steps = shield.step(senses, ranges_m, loop.request, allowed)
            gears.step(allowed, senses, commands)
            loop.phase = ANSWERED
            if len(rows):
                copy_into(rows[senses.step - loop.first_step], traced)
            if loop.is_in_team or is_ringing(loop.alarm, senses.step, held_steps):
                return ALARM
        if not world.step():
            return NO_ROOM
        loop.phase = MOVED
