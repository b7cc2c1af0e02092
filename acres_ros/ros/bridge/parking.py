"""The bridge's last act. It needs no other node, since they may have failed, and reads the kit's reports itself."""

import time
from itertools import count

from acres_ros.control.gears import ShiftMonitor
from acres_ros.control.safety import OVERRIDE, add_park, fill_stop, is_overridden, is_parked
from acres_ros.core.errors import BadInput
from acres_ros.ros.bridge.external_sim import ExternalSim
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands


def park(external: ExternalSim, settings: Settings, commands: Commands, in_lockstep: bool) -> str:
    """Brakes, waits for standstill and shifts to PARK. Returns why it could not, or nothing."""
    graph, connection, started_s = settings.graph, external.connection, time.monotonic()
    shifts, real_time = ShiftMonitor(graph.shifts), graph.real_time
    for step in count():
        connection.drain()
        senses, waited_s = external.read(), step * STEP_S if in_lockstep else time.monotonic() - started_s
        is_known = in_lockstep or external.has_fresh_reports
        if is_known and is_parked(settings.gears, senses) and (step or not connection.takes_twist):
            break
        if is_overridden(senses):
            return OVERRIDE
        if is_known and not senses.ulc.enabled and waited_s > graph.bridge.settle_s:
            return "the drive-by-wire is disabled"
        if shifts.failure or waited_s > real_time.stop_within_s:
            return shifts.failure or ("it has not come to rest" if is_known else "its reports have stopped")
        fill_stop(real_time, commands, is_taken_over=False)
        if is_known:
            add_park(settings.gears, senses, commands)
        shifts.check(senses, commands, waited_s)
        if in_lockstep:
            try:
                external.step(commands)
            except BadInput as error:
                return str(error)
        else:
            external.command(commands)
            time.sleep(real_time.command_period_s)
    return ""
