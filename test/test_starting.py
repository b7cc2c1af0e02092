"""Missions that start away from home, and missions that go on with what another has left."""

import math

import pytest
from graph_support import messages_in, pairs
from resume import twice_m, work_in
from support import acres, in_release, needs_ros, result_in

from acres_ros.geometry.poses import Pose
from acres_ros.logs.messages import values_in
from acres_ros.logs.reader import LogReader
from acres_ros.runtime import topics
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.start import start_text

JOBS = {"scouting": {"fields": "3,22E5"}, "harvest": {"level": "L0"}}


def run(task, out, **given):
    return acres("run", task, *(f"--{name.replace('_', '-')}={value}" for name, value in given.items()), f"--out={out}")


def completed(task, out, **given):
    done = run(task, out, **given)
    assert done.returncode == 0, done.stdout + done.stderr
    return result_in(out)


def cut_short(whole, share, folder):
    """As a run leaves its log when it is killed."""
    folder.mkdir()
    data = (whole / "episode.mcap").read_bytes()
    (folder / "episode.mcap").write_bytes(data[: round(share * len(data))])
    return folder


def place_in(folder, step):
    truth = list(LogReader(folder).steps(topics.TRUTH, ()))[step][topics.TRUTH]
    return values_in(topics.TRUTH, truth, Pose._fields)


@pytest.fixture(scope="module")
def farms(small_file, tiny_file, settings):
    return {
        task: (path, open_farm(str(path), settings)) for task, path in zip(JOBS, (small_file, tiny_file), strict=True)
    }


@pytest.fixture(scope="module")
def whole(farms, tmp_path_factory):
    """The folder of each task's mission, which nothing has interrupted."""
    folders = {task: tmp_path_factory.mktemp(task) for task in JOBS}
    for task, folder in folders.items():
        completed(task, folder, farm=farms[task][0], **JOBS[task])
    return folders


@pytest.mark.parametrize(
    ("task", "pose"), [("scouting", Pose(-40.0, 0.0, math.pi)), in_release("harvest", Pose(35.0, 17.0, 3.0))]
)
def test_a_mission_starts_at_a_given_place_and_ends_at_home(task, pose, farms, whole, tmp_path):
    path, farm = farms[task]
    completed(task, tmp_path, farm=path, start=start_text(farm.datum, pose), **JOBS[task])
    first = place_in(tmp_path, 0)
    assert (*first[:2], math.cos(first[2] - pose.yaw_rad)) == pytest.approx((*pose[:2], 1), abs=0.01)
    assert math.dist(place_in(tmp_path, -1)[:2], place_in(whole[task], -1)[:2]) < 3


def test_a_heading_is_by_the_compass(farms, tmp_path):
    path, farm = farms["scouting"]
    lon_deg, lat_deg = farm.datum.to_wgs84().transform(0, -20)
    completed("scouting", tmp_path, farm=path, fields="3", start=f"{lon_deg}, {lat_deg}, 0")
    assert place_in(tmp_path, 0)[2] == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("48,11,0", "longitude comes first"),
        ("11,48", "LON,LAT,HEADING"),
        ("11,48,north", "LON,LAT,HEADING"),
        ("here", "sim:=external"),
        (Pose(40.0, 15.0, 0.0), "touches an obstacle"),
    ],
)
def test_a_bad_start_is_refused_with_its_cause(start, message, farms, tmp_path):
    path, farm = farms["scouting"]
    done = run(
        "scouting", tmp_path, farm=path, start=start if isinstance(start, str) else start_text(farm.datum, start)
    )
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("share", [0.55, in_release(0.35), in_release(0.8)])
@pytest.mark.parametrize("task", JOBS)
def test_a_killed_mission_is_finished_and_nothing_is_done_twice(task, share, whole, tmp_path):
    killed = cut_short(whole[task], share, tmp_path / "killed")
    result = completed(task, resumed := tmp_path / "resumed", resume=killed)
    first, second, everything = (work_in(folder) for folder in (killed, resumed, whole[task]))
    assert result["coverage"] == pytest.approx(result_in(whole[task])["coverage"], abs=0.005)
    assert len(first) and twice_m(first, second) < 5 + twice_m(everything[: len(first)], everything[len(first) + 10 :])
    assert first[:, 5].sum() + second[:, 5].sum() == pytest.approx(everything[:, 5].sum(), abs=5)
    assert place_in(resumed, 0) == place_in(killed, -1)


@pytest.mark.release
@pytest.mark.parametrize("task", JOBS)
def test_it_is_resumed_from_home_and_then_once_more_into_the_same_folder(task, farms, whole, tmp_path):
    killed, home = cut_short(whole[task], 0.55, tmp_path / "killed"), Pose(*place_in(whole[task], 0))
    completed(task, tmp_path / "second", resume=killed, start=start_text(farms[task][1].datum, home))
    again = cut_short(tmp_path / "second", 0.75, tmp_path / "again")
    result = completed(task, again, resume=again)
    (kept,) = again.glob(".acres/earlier-*")
    assert result["coverage"] > result_in(whole[task])["coverage"] - 0.01
    driven_m = sum(work_in(folder)[:, 5].sum() for folder in (killed, kept, again))
    assert driven_m < work_in(whole[task])[:, 5].sum() + 50


@pytest.mark.release
def test_a_resumed_harvest_unloads_no_more_often(tmp_path):
    unloads = completed("harvest", tmp_path / "whole", level="L2")["unloads"]
    result = completed("harvest", tmp_path / "rest", resume=cut_short(tmp_path / "whole", 0.43, tmp_path / "killed"))
    assert 1 < result["unloads"] < unloads


@pytest.mark.release
def test_what_cannot_be_resumed_is_refused(farms, whole, tmp_path):
    killed = cut_short(whole["scouting"], 0.55, tmp_path / "killed")
    for task, given, message in [
        ("scouting", {"resume": whole["scouting"]}, "is complete"),
        ("scouting", {"resume": tmp_path}, "holds no log"),
        ("scouting", {"resume": killed, "fields": "1.0"}, "Leave `fields` out"),
        ("scouting", {"resume": killed, "vehicle": "small_robot"}, "not this vehicle"),
        ("harvest", {"resume": killed}, "scouting"),
    ]:
        done = run(task, tmp_path / "out", **given)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize("task", JOBS)
def test_the_graph_resumes_as_the_batch_loop_does(task, whole, tmp_path):
    killed = cut_short(whole[task], 0.8, tmp_path / "killed")
    result = completed(task, tmp_path / "batch", resume=killed)
    done = acres("launch", task, *pairs(resume=killed, out=tmp_path / "graph"))
    assert (done.returncode, result_in(tmp_path / "graph")) == (0, result), done.stderr
    assert messages_in(tmp_path / "graph") == messages_in(tmp_path / "batch")
