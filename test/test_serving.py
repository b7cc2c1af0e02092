"""What other ROS programs meet: the action, the services, replay and the live view."""

import json
import shutil
import socket
import subprocess
import sys

import pytest
from graph_support import launched, running
from support import ACRES, MISSION, ROOT, needs_ros, result_in

from acres_ros.logs.cdr import decode
from acres_ros.runtime import topics

pytestmark = needs_ros


@pytest.mark.parametrize("composed", [True, False])
@pytest.mark.release
def test_a_serving_graph_takes_cancels_and_refuses_missions(batch_run, small_file, tmp_path, probe, composed):
    from rclpy.action import ActionClient
    from std_msgs.msg import Empty

    from acres_msgs.action import RunMission

    client, feedback, codes = ActionClient(probe.node, RunMission, "run_mission"), [], RunMission.Result

    def start(**goal):
        return probe.result(client.send_goal_async(RunMission.Goal(**goal), feedback_callback=feedback.append))

    def end(handle):
        return probe.result(handle.get_result_async()).result

    earlier = 0 if composed else 2  # The missions of a server that has been restarted
    for number in range(1, earlier + 1):
        shutil.copytree(batch_run, tmp_path / f"mission-{number}")
    with launched(until="serving", farm=small_file, out=tmp_path, serve=True, composed=composed) as launcher:
        probe.until(client.server_is_ready)
        probe.spin(0.5)
        for goal, words in (({"fields": ["22E"]}, "Nearest valid names: 22E5"), ({"planner": "os:system"}, "cannot")):
            refusal = end(start(**goal))
            assert (refusal.error_code, words in refusal.error_msg) == (codes.BAD_GOAL, True)

        first = start(fields=["3", "22E5"])
        probe.until(lambda: feedback and feedback[-1].feedback.share > 0.02)
        assert end(start()).error_code == codes.BUSY
        first.cancel_goal_async()
        assert end(first).error_code == codes.CANCELLED
        assert result_in(tmp_path / f"mission-{earlier + 1}")["status"] == "cancelled"

        second = end(start(**MISSION | {"fields": MISSION["fields"].split(",")}))
        assert (second.error_code, second.out) == (codes.NONE, str(tmp_path / f"mission-{earlier + 2}"))
        assert result_in(tmp_path / f"mission-{earlier + 2}") == result_in(batch_run)
        stop, third = probe.publisher(Empty, "mission/stop"), start(fields=["3", "22E5"])
        feedback.clear()
        probe.until(lambda: feedback)
        stop.publish(Empty())
        assert (end(third).error_code, result_in(tmp_path / f"mission-{earlier + 3}")["status"]) == (
            codes.STOPPED,
            "stopped",
        )
        if composed:
            example = subprocess.run([sys.executable, ROOT / "examples" / "run_mission.py", "1.0"], timeout=120)
            assert (example.returncode, result_in(tmp_path / "mission-4")["fields"]) == (0, ["1.0"])
        assert launcher.poll() is None
    assert all(result_in(tmp_path / f"mission-{number + 1}") == result_in(batch_run) for number in range(earlier))


@pytest.mark.release
def test_a_graph_can_be_paused_stepped_and_watched(batch_run, small_file, tmp_path, probe):
    from websockets.sync.client import connect

    from acres_msgs.msg import SimulationState
    from acres_msgs.srv import ResetSimulation, SetSimulationState, StepSimulation

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (config := tmp_path / "c.yaml").write_text(f"graph: {{foxglove_port: {port}}}")
    with launched(farm=small_file, out=tmp_path, namespace="a", rate=5, foxglove=True, config=config):
        clock, grid, diagnostics = (
            probe.collect(topic, "/a") for topic in (topics.CLOCK, topics.MAP, topics.DIAGNOSTICS)
        )
        assert probe.call(StepSimulation, "a/step_simulation").result == 3
        assert probe.call(ResetSimulation, "a/reset_simulation").result == 3
        assert probe.call(SetSimulationState, "a/set_simulation_state", state=SimulationState(state=2)).result == 1
        probe.until(lambda: grid and diagnostics)
        probe.spin(0.5)
        clock.clear()
        assert probe.call(StepSimulation, "a/step_simulation", steps=7).result == 1
        probe.until(lambda: len(clock) >= 7)
        probe.spin(0.5)
        assert len(clock) == 7

        with connect(f"ws://127.0.0.1:{port}", subprotocols=["foxglove.sdk.v1"], max_size=None, proxy=None) as view:
            channels = next(m for m in map(json.loads, view) if m["op"] == "advertise")["channels"]
            route = next(channel["id"] for channel in channels if channel["topic"] == "/mission/route")
            view.send(json.dumps({"op": "subscribe", "subscriptions": [{"id": 1, "channelId": route}]}))
            while not isinstance(frame := view.recv(10), bytes) or frame[0] != 1:
                pass
        assert len(decode(topics.ROUTE, frame[13:]).legs) == 3  # Latched, for a viewer that comes late


@pytest.mark.release
def test_a_replay_plays_every_step_at_its_rate(batch_run, probe):
    states, route = probe.collect(topics.STATE), probe.collect(topics.ROUTE)
    result = result_in(batch_run)
    with running(ACRES, "replay", batch_run, "--rate=100", "--delay-s=8") as replay:
        probe.until(lambda: states and states[-1][1].status)
        assert replay.wait(20) == 0
    assert (len(states), len(route)) == (round(result["time_s"] * 10) + 1, 1)
    assert states[-1][0] - states[0][0] > 0.9 * result["time_s"] / 100


@pytest.mark.release
@pytest.mark.parametrize(
    "words",
    [
        "replay {} --start=1:00 --end=70.5 --rate=10 --delay-s=8",
        "launch replay log:={} start:=60 end:=0:01:10.5 rate:=10 delay_s:=8",
    ],
)
def test_a_replay_from_a_start_to_an_end_still_gives_the_latched_topics(batch_run, probe, words):
    states = probe.collect(topics.STATE)
    latched = [probe.collect(topic) for topic in (topics.SETUP, topics.ROUTE, topics.PATH, topics.MAP, topics.MARKERS)]
    with running(ACRES, *(word.format(batch_run) for word in words.split())) as replay:
        probe.until(lambda: replay.poll() is not None)
        probe.spin(0.5)
    stamps = [state.header.stamp for _, state in states]
    assert (replay.returncode, [*map(len, latched)]) == (0, [1] * 5)
    assert [round(10 * stamp.sec + stamp.nanosec / 1e8) for stamp in stamps] == list(range(600, 706))
    assert 0.9 < states[-1][0] - states[0][0] < 5
