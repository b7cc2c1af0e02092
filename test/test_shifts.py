"""Shifts on kits that refuse, echo or ignore them."""

import pytest
from support import request

from acres_ros.control.gears import ShiftMonitor, manage_gear
from acres_ros.core.records import new
from acres_ros.vehicle.signals import Commands, Gear, GearReject, Senses


def failure_of(settings, answer, is_enabled=True):
    """Asks to leave PARK for 10 s. `answer` gives the kit's gear and reject. Returns when and why it failed."""
    monitor, senses, commands = ShiftMonitor(settings.graph.shifts), new(Senses), new(Commands)
    senses.gear.gear, senses.ulc.enabled = Gear.PARK, is_enabled
    for step in range(100):
        manage_gear(settings.gears.packed(), request(1.0), senses, commands)
        monitor.check(senses, commands, step / 10)
        if monitor.failure:
            return step / 10, monitor.failure
        senses.gear.cmd = commands.gear.cmd or senses.gear.cmd  # An echo that never clears
        senses.gear.gear, senses.gear.reject = answer(step / 10, senses.gear.cmd)
    return float(commands.ulc.cmd), ""


@pytest.mark.parametrize("reject", [*GearReject, 99][1:])
def test_each_lasting_reject_is_named_within_5_s(settings, reject):
    at_s, failure = failure_of(settings, lambda *_: (Gear.PARK, reject))
    assert (at_s < 4, failure.endswith(getattr(reject, "name", "reason 99"))) == (True, True)


def test_a_kit_with_no_shift_module_is_named_unless_it_is_not_yet_enabled(settings):
    assert failure_of(settings, lambda *_: (Gear.PARK, 0))[1] == "the vehicle did not shift to LOW within 3 s"
    assert failure_of(settings, lambda *_: (Gear.PARK, 0), is_enabled=False) == (0, "")


@pytest.mark.parametrize(
    "answer",
    [
        lambda at_s, asked: (Gear.PARK, GearReject.VEHICLE_SPEED) if at_s < 0.5 else (asked, 0),
        lambda at_s, asked: (Gear.PARK, GearReject.SHIFT_IN_PROGRESS) if at_s < 2.5 else (asked, 0),
        lambda _, asked: (Gear.PARK, GearReject.UNSUPPORTED) if asked == Gear.LOW else (asked, 0),
    ],
    ids=["still rolling", "slow", "no LOW"],
)
def test_a_shift_that_happens_in_the_end_lets_the_vehicle_go(settings, answer):
    assert failure_of(settings, answer) == (1.0, "")
