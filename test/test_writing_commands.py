"""Every command that writes, among strangers' files, twice at once and on a full disk."""

import json
import os
import re
import select
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from mcap.reader import make_reader
from recovery_support import call, model_server
from shapely import Point, box
from support import acres, in_release, needs_ros, write_geojson
from typer.main import get_command

from acres_ros.cli.main import app

MISSION = "episode.mcap report.html result.json"
CHECK = "report.html report.json report.md"
EVALUATION = f"{CHECK} results.json"
TURNS = "report.html results.json"
FARM, FIELD = "--farm=plot.geojson", "--farm=plot.geojson --fields=A"
RUNS = f"{FARM} --workers=1 --config=few.yaml"
EPISODE = "--model=idle --seed=0 --turns=1"
# The words of each command, which writes into the working folder, and the files that it leaves there
WRITERS = {
    "run scouting": (FIELD, MISSION),
    "run harvest": (f"{FIELD} --level=L0", MISSION),
    "launch scouting": ("farm:=plot.geojson", MISSION),
    "launch harvest": ("farm:=plot.geojson level:=L0", MISSION),
    "plan": (FIELD, "itinerary.json plan.geojson plan.json plan.png"),
    "plan --task=harvest": (f"{FIELD} --level=L0", "itinerary.json plan.geojson plan.html plan.json plan.png"),
    "farm build": ("plot.geojson", "farm.json map.geojson map.png"),
    "farm show": ("plot.geojson", "map.geojson map.png"),
    "replay": ("log.mcap --rescore", "report.html result.json"),
    "export": ("log.mcap", "route.geojson steps.csv"),
    "compare": ("log.mcap log.mcap", "compare.html compare.json"),
    "eval single-field": (
        f"{RUNS} --missions=A --log-episodes --freeze --references=frozen.json",
        f"{EVALUATION} contact_sheet.png references.json frozen.json",
    ),
    "eval suite": (f"{RUNS} --planner=optimal --condition=dry", EVALUATION),
    "eval recovery": (RUNS, EVALUATION),
    "eval harvest": (f"{FARM} --workers=1 --level=L0 --seeds=1 --planner=optimal", EVALUATION),
    "eval regret-check": (f"{FARM} --subsets=1", CHECK),
    "eval reward-check": (FARM, CHECK),
    "eval crosscheck": (f"{FIELD} --condition=dry", EVALUATION),
    "eval compare": ("a.json a.json", "comparison.json comparison.md"),
    "eval budget": ("crow-nav --turns=2 --max-hold=2", CHECK),
    "agent ranger-nav": (f"{EPISODE} --farm=small.geojson --scenario=lane", TURNS),
    "agent crow-nav": (EPISODE, TURNS),
    "agent body": (f"acres_crow:CrowNav {EPISODE}", TURNS),
    "agent harvest": (f"{FIELD} --level=L0 --no-pictures --model=scripted --model-url=URL", MISSION),
    "mcp": (f"{FIELD} --level=L0 --no-pictures", MISSION),
}
WRITE_NOTHING = {"env", "agent replay", "bridge check", "launch replay", "launch sim", "vehicle show"}
OTHER_NAMES = {"launch helper"}  # With which `ros2 launch` starts the same graphs
IN_GRAPHS = ("launch scouting", "launch harvest", "eval crosscheck")
IN_EVERY_RUN = ("run scouting", "export")
FULL_BYTES = 1500  # Each command writes a larger file, and prints less.
THEIRS = b"# Notes of the field day\n"
OPENING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
MCP_CALLS = [
    {"id": 1, "method": "initialize", "params": OPENING},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/call", "params": {"name": "give_up", "arguments": {}}},
]


def commands_of(group, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands_of(command, (*words, name)) if hasattr(command, "commands") else [" ".join((*words, name))]


def test_each_command_is_tried_here_or_known_to_write_nothing():
    writers = {name.partition(" --")[0] for name in WRITERS}
    assert sorted(commands_of(get_command(app))) == sorted([*writers, *WRITE_NOTHING, *OTHER_NAMES])


@pytest.fixture(scope="module")
def sources(small_file, tmp_path_factory):
    """All that the commands read: a plot, a farm with lanes, short settings, a log and an evaluation's results."""
    folder = tmp_path_factory.mktemp("sources")
    shapes = [(box(0, 0, 40, 18), {"name": "A"}), (Point(-25, 10), {"kind": "home", "yaw_rad": 0})]
    write_geojson(folder / "plot.geojson", [*shapes, (box(-40, -25, 70, 43), {"kind": "open"})])
    shutil.copy(small_file, folder)
    (folder / "few.yaml").write_text("evaluation: {mission_sizes: [1], missions_per_size: 1, recovery_missions: 1}")
    made = tmp_path_factory.mktemp("made")
    done = acres("run", "scouting", FARM, "--out", made, cwd=folder)
    assert done.returncode == 0, done.stderr
    shutil.copy(made / "episode.mcap", folder / "log.mcap")
    result = json.loads((made / "result.json").read_bytes())
    run = result | {"mission": "A", "t_ref_s": None, "regret": None}
    (folder / "a.json").write_text(json.dumps(result | {"format": "acres-results-1", "runs": [run]}))
    return folder


@pytest.fixture(scope="module")
def model_url():
    with model_server(call("give_up", {})) as (endpoint, _):
        yield endpoint["model_url"]


@contextmanager
def mcp_client(folder):
    """Yields the server's standard input, which ends once the job has had a second to begin."""
    os.mkfifo(pipe := folder / f"calls-{threading.get_ident()}")
    descriptor = os.open(pipe, os.O_RDWR)
    os.write(descriptor, "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in MCP_CALLS).encode())

    def leave_when_read():
        while select.select([descriptor], [], [], 0)[0] and pipe.exists():
            time.sleep(0.02)
        time.sleep(1.0 if pipe.exists() else 0)
        os.close(descriptor)

    (leaving := threading.Thread(target=leave_when_read)).start()
    yield pipe
    pipe.unlink()
    leaving.join()


def contents(folder):
    """Without what a command may leave of an unfinished run."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    kept = (name for name in files if not any(part.startswith(("unfinished", ".acres")) for part in name.parts))
    return {str(name): files[name].read_bytes() for name in kept}


def runner(name, folder, model_url):
    words = [*name.split(), *WRITERS[name][0].replace("URL", model_url).split()]

    def run(out=".", **options):
        with mcp_client(folder.parent) if name == "mcp" else nullcontext() as stdin:
            flag = f"out:={out}" if name.startswith("launch") else f"--out={out}"
            done = acres(*words, flag, cwd=folder, stdin=stdin, **options)
        assert "Traceback" not in done.stderr
        return done

    return run


def case_of(name):
    return name if name in IN_EVERY_RUN else in_release(name, marks=[needs_ros] if name in IN_GRAPHS else [])


@pytest.mark.parametrize("name", [case_of(name) for name in WRITERS])
def test_no_earlier_byte_is_lost_to_a_command(name, sources, model_url, tmp_path, monkeypatch):
    monkeypatch.delenv("ROS_DOMAIN_ID")  # Or a second graph would be refused for its domain, not for its folder.
    folder, names = shutil.copytree(sources, tmp_path / "lab"), WRITERS[name][1].split()
    run, given = runner(name, folder, model_url), contents(folder)

    for each in names:
        (folder / each).write_bytes(THEIRS)
    while theirs := [each for each in names if (folder / each).exists()]:
        done = run()
        assert contents(folder) == given | dict.fromkeys(theirs, THEIRS)
        (named,) = (each for each in theirs if re.search(rf"error: .*\b{each}\b", done.stderr))
        assert done.returncode == 2
        (folder / named).unlink()

    with ThreadPoolExecutor() as threads:
        both = [future.result() for future in [threads.submit(run) for _ in range(2)]]
    refused = [done.stderr for done in both if done.returncode == 2]
    assert len(refused) < 2
    assert all("Another command is writing" in words for words in refused), refused
    earlier = contents(folder)
    assert earlier.items() >= given.items()
    assert {each for each in earlier.keys() - given if not re.match("data-|episodes/|runs/", each)} == set(names)
    if "episode.mcap" in names:
        with (folder / "episode.mcap").open("rb") as log:
            (ending,) = make_reader(log).iter_metadata()
        assert json.loads(ending.metadata["wall_s"]) == json.loads(earlier["result.json"])["wall_s"]

    done = run(max_file_bytes=FULL_BYTES)
    assert done.returncode == 2 and re.search(r"(error|\[ERROR\] .*): Cannot write to", done.stderr), done.stderr
    assert contents(folder) == earlier
