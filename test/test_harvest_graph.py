"""A harvest in each mode of the graph: served, on an external simulator, and in real time."""

import json

import pytest
from graph_support import decoded, launched, pairs, process_of, running
from support import ACRES, acres, needs_ros, result_in

from acres_ros.runtime import topics
from acres_ros.tasks.harvest.signals import COMBINE_REPORT, WIRING

pytestmark = needs_ros


@pytest.fixture(scope="module")
def given(tiny_file):
    return {"farm": tiny_file, "level": "L1"}


@pytest.fixture(scope="module")
def batch(given, tmp_path_factory):
    out = tmp_path_factory.mktemp("batch")
    assert acres("run", "harvest", *(f"--{k}={v}" for k, v in given.items()), "--out", out).returncode == 0
    return result_in(out)


@pytest.mark.release
def test_a_serving_graph_harvests_one_goal_after_another(given, batch, tmp_path, probe):
    from rclpy.action import ActionClient

    from acres_msgs.action import RunMission

    with launched("harvest", "serving missions", serve=True, out=tmp_path, **given):
        client, shares = ActionClient(probe.node, RunMission, topics.RUN_ACTION), []
        probe.until(client.server_is_ready)
        probe.spin(0.5)

        def run(**goal):
            sent = client.send_goal_async(RunMission.Goal(**goal), lambda each: shares.append(each.feedback.share))
            return probe.result(probe.result(sent).get_result_async()).result

        assert run(planner="exact").error_code == RunMission.Result.BAD_GOAL
        first, second = run(), run(seed=1)
    assert (first.error_code, second.error_code) == (0, 0)
    assert json.loads(first.result) | {"wall_s": 0} == batch | {"wall_s": 0}
    assert json.loads(second.result)["grain_kg"]["cut"] not in (0, batch["grain_kg"]["cut"])
    assert min(shares) < 0.2 and 0.9 < max(shares) <= 1


@pytest.mark.release
def test_an_external_simulator_moves_the_combine_and_the_crop_stays_ours(given, batch, tmp_path):
    with running(ACRES, "launch", "sim", *pairs(task="harvest", **given)):
        done = acres("launch", "harvest", *pairs(sim="external", out=tmp_path, **given))
    assert done.returncode == 0, done.stderr
    result = result_in(tmp_path)
    assert (result["sim"], result["unloads"], result["grain_kg"]["lost"]) == ("external", 1, 0)
    for key in (
        "time_s",
        "fuel_l",
        "coverage",
        "score",
        "grain_kg",
    ):  # The fuel shows that it got the header's command.
        assert result[key] == pytest.approx(batch[key], rel=1e-3)


@pytest.mark.release
@pytest.mark.real_time
def test_in_real_time_a_silent_driver_stops_the_combine_and_its_header(given, batch, tmp_path, probe):
    reports, truths = probe.collect(COMBINE_REPORT), probe.collect(topics.TRUTH)
    commands = probe.collect(WIRING.commands[0])
    with launched("harvest", "harvest:", rate=1, composed=False, out=tmp_path, **given) as launcher:
        probe.until(lambda: reports and reports[-1][1].header_down and truths[-1][1].speed_mps > 0.5)
        driver = process_of(launcher, "reference_driver")
        driver.suspend()
        probe.until(lambda: not commands[-1][1].header_down, 1)
        probe.until(lambda: not reports[-1][1].header_down and truths[-1][1].speed_mps == 0, 10)
        driver.resume()
        probe.until(lambda: reports[-1][1].header_down and truths[-1][1].speed_mps > 0.5, 20)
        launcher.terminate()
        assert launcher.wait(30) == 130
    assert not decoded(tmp_path, "/sim/combine/cmd")[-1].header_down
    assert json.loads((tmp_path / "result.json").read_bytes())["real_time"]
    assert acres("replay", tmp_path, "--verify").returncode == 0
