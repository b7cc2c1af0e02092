"""The launch file under the upstream launch system."""

import asyncio

import pytest
from support import ROOT, result_in

launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest is not installed: source a ROS 2 Jazzy")

from launch.actions import IncludeLaunchDescription, RegisterEventHandler  # noqa: E402
from launch.event_handlers import OnProcessExit  # noqa: E402

from launch import LaunchDescription  # noqa: E402

REPLAY_CODES = []


@launch_pytest.fixture
def mission(small_file, tmp_path):
    arguments = {"farm": str(small_file), "fields": "3", "out": str(tmp_path)}
    include = IncludeLaunchDescription(str(ROOT / "launch" / "scouting.launch.py"), launch_arguments=arguments.items())
    return LaunchDescription([include, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=mission)
async def test_the_graph_completes_its_mission_and_ends_by_itself(tmp_path):
    async with asyncio.timeout(300):
        while not (tmp_path / "report.html").exists():
            await asyncio.sleep(0.2)
    yield
    assert (result_in(tmp_path)["status"], result_in(tmp_path)["fields"]) == ("complete", ["3"])


@launch_pytest.fixture
def replay(batch_run):
    arguments = {"log": str(batch_run), "rate": "0", "delay_s": "0"}
    include = IncludeLaunchDescription(str(ROOT / "launch" / "replay.launch.py"), launch_arguments=arguments.items())
    ended = RegisterEventHandler(OnProcessExit(on_exit=lambda event, _: REPLAY_CODES.append(event.returncode)))
    return LaunchDescription([ended, include, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=replay)
async def test_a_replay_ends_by_itself():
    async with asyncio.timeout(120):
        while not REPLAY_CODES:
            await asyncio.sleep(0.05)
    assert REPLAY_CODES == [0]


@launch_pytest.fixture
def harvest(small_file, tmp_path):
    arguments = {"farm": str(small_file), "fields": "22E5", "level": "L0", "out": str(tmp_path)}
    include = IncludeLaunchDescription(str(ROOT / "launch" / "harvest.launch.py"), launch_arguments=arguments.items())
    return LaunchDescription([include, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=harvest)
async def test_a_harvest_completes_and_ends_by_itself(tmp_path):
    async with asyncio.timeout(600):
        while not (tmp_path / "report.html").exists():
            await asyncio.sleep(0.2)
    yield
    assert (result_in(tmp_path)["status"], result_in(tmp_path)["task"]) == ("complete", "harvest")
