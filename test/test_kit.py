"""A real vehicle must stop. The kit of these tests coasts whenever we let go of it, and its state is the judge."""

import json
import math
import os
import signal
import sys
import time
from contextlib import contextmanager

import pytest
from dataspeed_kit import DRIVE, LOW, MOUNT, PARK, Vehicle
from graph_support import launched, pairs, process_of, running
from support import ROOT, acres, needs_ros, result_in

from acres_ros.runtime.topics import SHIELD, ULC_REPORT, Topic

KIT, STATE = ROOT / "test" / "dataspeed_kit.py", Topic("kit/state", "std_msgs/msg/String")


class Trial:
    def __init__(self, probe):
        from std_msgs.msg import String

        self.probe, self.heard = probe, probe.collect(STATE)
        self._setter = probe.publisher(String, "kit/set")

    def __getattr__(self, name):
        return json.loads(self.probe.until(lambda: self.heard)[-1][1].data)[name]

    def set(self, **attributes):
        self._setter.publish(self._setter.msg_type(data=json.dumps(attributes)))

    def drives(self, speed=1.0):
        self.probe.until(lambda: self.speed > speed)

    def holds_the_brake(self, within_s=2.0):
        """Coasting from 1 m/s to its creep would take 4 s."""
        self.probe.until(lambda: self.speed == 0, within_s)
        self.probe.spin(0.4)
        assert (self.speed, self.is_braking, self.gear) == (0, True, LOW)

    def is_parked_after(self, launcher):
        """The kit was never asked to shift while it moved, and stays parked when the commands have stopped."""
        self.probe.until(lambda: launcher.poll() is not None, 30)
        self.probe.spin(0.3)
        is_clean = all(json.loads(message.data)["reject"] != 6 for _, message in self.heard)
        return is_clean and (self.speed, self.gear, self.is_braking) == (0, PARK, False)


@pytest.fixture
def on_kit(batch_run, small_file, tmp_path, probe):
    @contextmanager
    def start(kit=(), **arguments):
        (bridge := tmp_path / "bridge.yaml").write_text(MOUNT)
        mission = {"farm": small_file, "fields": 3, "out": tmp_path, "sim": "external", "rate": 1, "bridge": bridge}
        with running(sys.executable, KIT, env=os.environ | {"KIT": json.dumps(dict(kit))}):
            trial = Trial(probe)
            with launched(until="starting", **mission | arguments) as launcher:
                yield trial, launcher

    return start


@pytest.mark.parametrize("how", ["disabled", "timed out", "braked"])
def test_the_kit_coasts_unless_it_is_told_to_brake(how):
    vehicle = Vehicle()
    vehicle.gear, vehicle.speed, vehicle.system_enabled = LOW, 3.0, how != "disabled"
    for tick in range(100):
        if how != "timed out":
            vehicle.command("ulc", tick / 50, True, 0.0)
        vehicle.move(tick / 50, 0.02)
    assert vehicle.speed == pytest.approx(0 if how == "braked" else 2.7)


@needs_ros
@pytest.mark.real_time
def test_it_holds_the_brake_without_a_fix_or_a_view_and_parks_on_a_stop(on_kit, probe, tmp_path):
    """The driver is a user's node that leaves a stamp unanswered, and the shield stands behind it."""
    from std_msgs.msg import Empty

    states, pole = probe.collect(SHIELD), (39.1, 29.0)
    with (
        running(sys.executable, ROOT / "test" / "forgetful_driver.py"),
        on_kit({"pole": pole}, driver="external", recovery_mode="classical") as (kit, launcher),
    ):
        stop = probe.publisher(Empty, "mission/stop")
        held = probe.until(lambda: next((state for _, state in states if state.blocked), None))
        kit.set(pole=None)
        assert math.dist((held.x_m, held.y_m), pole) == pytest.approx(0.7, abs=0.05)  # So the mount is in use.
        for fault in ({"fix": "status"}, {"fix": "variance"}, {"lidar": "nan"}, {"lidar": "-inf"}):
            kit.drives()
            kit.set(**fault)
            kit.holds_the_brake()
            kit.set(fix="good", lidar="good")
        kit.drives()
        stop.publish(Empty())
        assert kit.is_parked_after(launcher)
        assert (launcher.returncode, "the lidar does not see the way" in launcher.stderr.read()) == (1, True)
    assert (result_in(tmp_path)["status"], result_in(tmp_path)["recoveries"]) == ("stopped", 0)


@needs_ros
@pytest.mark.real_time
def test_a_lost_fix_stops_it_with_no_shield_and_ctrl_c_parks_it_while_the_driver_hangs(on_kit, tmp_path):
    with on_kit() as (kit, launcher):
        kit.drives()
        kit.set(fix="status")
        kit.holds_the_brake()
        kit.set(fix="good")
        kit.drives(1.5)
        (others := process_of(launcher, "reference_driver")).suspend()
        launcher.send_signal(signal.SIGINT)
        kit.probe.until(lambda: kit.gear == PARK, 5)
        others.resume()
        assert (kit.is_parked_after(launcher), launcher.returncode) == (True, 130)


@needs_ros
@pytest.mark.real_time
def test_a_mission_that_ends_at_speed_is_parked_and_a_kit_with_no_low_gets_drive(on_kit, tmp_path):
    with on_kit({"has_low": False}, t_ref_s=3) as (kit, launcher):
        kit.drives()
        assert (kit.gear, kit.is_parked_after(launcher)) == (DRIVE, True)
    assert result_in(tmp_path)["status"] == "timeout"


@needs_ros
@pytest.mark.real_time
def test_the_bridge_parks_it_when_the_gear_manager_is_killed(on_kit):
    with on_kit(composed=False) as (kit, launcher):
        kit.drives()
        process_of(launcher, "gear_manager").kill()
        assert (kit.is_parked_after(launcher), launcher.returncode) == (True, 1)


@needs_ros
@pytest.mark.real_time
def test_it_is_parked_when_its_comms_loss_braking_goes_off_on_the_way(on_kit, tmp_path):
    with on_kit() as (kit, launcher):
        kit.drives(0.3)
        kit.set(armed=False)
        assert (kit.is_parked_after(launcher), launcher.returncode) == (True, 1)
    assert "comms_loss_armed is off" in result_in(tmp_path)["reason"]


@needs_ros
@pytest.mark.real_time
def test_a_rejected_shift_ends_the_mission_by_name_within_5_s(on_kit, tmp_path):
    with on_kit({"rejects": 7}) as (kit, launcher):
        kit.probe.until(lambda: kit.reject)
        rejected_s = time.monotonic()
        kit.probe.until((tmp_path / "result.json").exists)
        assert (time.monotonic() - rejected_s < 5, launcher.wait(20)) == (True, 1)
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert (result["status"], result["reason"]) == ("shift_rejected", "the vehicle rejected the shift to LOW: VEHICLE")


@needs_ros
@pytest.mark.release
def test_a_kit_that_would_not_brake_on_a_loss_of_commands_is_not_driven(batch_run, small_file, tmp_path, probe):
    reports = probe.collect(ULC_REPORT)
    with running(sys.executable, KIT, env=os.environ | {"KIT": '{"armed": false}'}):
        probe.until(lambda: reports)
        done = acres("launch", "scouting", *pairs(farm=small_file, out=tmp_path, sim="external", rate=1))
        probe.spin(0.5)
    assert (done.returncode, "comms_loss_armed is off" in done.stderr) == (2, True), done.stderr
    assert not any(report.enabled for _, report in reports)
