"""rate:=1. Times are judged in the simulator's steps where they can be, since the machine may be busy."""

import json
import signal
from collections import Counter
from statistics import median

import pytest
from graph_support import decoded, launched, process_of, simulator
from support import ROOT, acres, needs_ros

from acres_ros.wire import topics

pytestmark = [needs_ros, pytest.mark.real_time]


def last(heard, name):
    return getattr(heard[-1][1], name) if heard else 0


def test_the_vehicle_obeys_disable_and_brakes_when_its_driver_dies(batch_run, small_file, tmp_path, probe):
    from std_msgs.msg import Empty

    truths, commands = probe.collect(topics.TRUTH), probe.collect(topics.COMMANDS.ulc)
    with launched(farm=small_file, out=tmp_path, composed=False, rate=1) as launcher:
        enable, disable = (probe.publisher(Empty, name) for name in ("vehicle/enable", "vehicle/disable"))
        probe.until(lambda: last(truths, "speed_mps") > 0.5)
        disable.publish(Empty())
        probe.until(lambda: last(truths, "speed_mps") == 0)
        probe.spin(0.5)
        assert last(truths, "speed_mps") == 0
        enable.publish(Empty())
        probe.until(lambda: last(truths, "speed_mps") > 1.0)
        process_of(launcher, "reference_driver").kill()
        assert launcher.wait(10) == 1
    per_stamp = Counter((m.header.stamp.sec, m.header.stamp.nanosec) for _, m in commands)
    assert median(per_stamp.values()) == 5  # 50 Hz

    stamp = decoded(tmp_path, "/driver/ulc/cmd")[-1].header.stamp  # The driver died after it answered this.
    step, logged = stamp.sec * 10 + stamp.nanosec // 10**8, decoded(tmp_path, "/sim/truth")
    assert logged[step + 1].speed_mps > 0.9
    assert logged[step + 3].commanded_speed_mps == 0
    reports = decoded(tmp_path, "/vehicle/ulc/report")
    assert reports[step + 3].vel_ref < reports[step + 2].vel_ref - 0.5
    assert logged[-1].speed_mps == 0
    assert json.loads((tmp_path / "result.json").read_bytes())["reason"].startswith("reference_driver was killed")
    assert acres("replay", tmp_path, "--verify").returncode == 0


def test_the_simulator_brakes_when_commands_time_out(batch_run, small_file, tmp_path, probe):
    reports = probe.collect(topics.ULC_REPORT)
    with launched(farm=small_file, out=tmp_path, composed=False, rate=1) as launcher:
        probe.until(lambda: last(reports, "vel_meas") > 1.0)
        (manager := process_of(launcher, "gear_manager")).suspend()
        probe.until(lambda: last(reports, "timeout") and last(reports, "vel_meas") == 0, 10)
        manager.resume()
        probe.until(lambda: last(reports, "vel_meas") > 1.0, 10)
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(10) == 130
    assert decoded(tmp_path, "/sim/truth")[-1].speed_mps == 0


def test_bad_odometry_stops_a_vehicle_while_it_lasts_and_faults_until_the_operator_enables(
    batch_run, small_file, tmp_path, probe
):
    from std_msgs.msg import Empty, String

    commands, diagnostics = probe.collect(topics.COMMANDS.ulc), probe.collect(topics.DIAGNOSTICS)
    with (
        simulator(script=ROOT / "test" / "faulty_simulator.py"),
        launched(farm=small_file, out=tmp_path, sim="external", rate=1),
    ):
        faults, enable = probe.publisher(String, "fault"), probe.publisher(Empty, "vehicle/enable")
        for fault, word in {"nan": "not a number", "stale": "stale", "fault": "fault", "override": "person"}.items():
            probe.until(lambda: last(commands, "cmd") > 0, 10)
            faults.publish(String(data=fault))
            probe.until(lambda word=word: any(word in m.status[0].message for _, m in diagnostics[-2:]), 10)
            assert (last(commands, "cmd"), last(commands, "enable")) == (0, fault != "override")
            faults.publish(String())
            if fault in ("fault", "override"):
                probe.spin(0.7)
                assert last(commands, "cmd") == 0
                enable.publish(Empty())
        probe.until(lambda: last(commands, "cmd") > 0, 10)
