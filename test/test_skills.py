"""The harvest's Skills interface: through Python, a scripted endpoint and a real MCP session."""

import ast
import io
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from harvest_support import PLOT, done, harvest_config, mission_of, next_pass, plot_file
from matplotlib.image import imread
from mcp import ClientSession, StdioServerParameters, stdio_client
from recovery_support import call, model_server
from support import ACRES, acres

from acres_ros.agents.skills import TOOLS, HarvestSkills
from acres_ros.agents.skills.agent import run_agent
from acres_ros.evaluation.harvest import harvest_run
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.rescoring import rescore
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.results import broken_in

CLIENT = Path(__file__).parent.parent / "examples" / "harvest_mcp_client.py"
MARKUP = "<script>alert(1)</script>"


def plot(pictures=False, level="L1", **sections):
    return HarvestSkills(mission_of(PLOT, level=level, config=harvest_config(**sections)), pictures, files=False)


def finished(skills):
    while arguments := next_pass(skills):
        if done(skills, "harvest_pass", arguments)["woken_by"] == "tank_full":
            assert "Call unload" in skills.call("harvest_pass", arguments).data["refused"]
            done(skills, "unload")
    done(skills, "unload")
    if skills.result is None:
        done(skills, "drive_to", {"place": "lot"})
    return skills.result


def model_run(folder, *script, **limits):
    config = folder / "config.yaml"
    config.write_text(json.dumps(harvest_config(skills={"retry_s": 0.0, "map_pixels": 32, **limits})))
    given = {"farm": str(plot_file(folder, "3")), "out": str(folder), "config": str(config)}
    with model_server(*script) as (endpoint, requests):
        return run_agent(resolve_harvest(HarvestArguments.parse(given)), *endpoint.values()), requests


@pytest.mark.release
def test_a_scripted_mcp_client_completes_l2_within_two_percent_of_the_reference():
    words = ["--level", "L2", "--seed", "1", "--no-files", "--no-pictures"]
    run = subprocess.run([sys.executable, CLIENT, *words], capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    reference = harvest_run(resolve_harvest(HarvestArguments.parse({"level": "L2", "seed": 1})))
    assert (result["status"], broken_in(result)) == ("complete", [])
    assert result["score"] >= 0.98 * reference["score"]
    imports = [
        node for node in ast.walk(ast.parse(CLIENT.read_text())) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert not any("acres" in ast.unparse(node) for node in imports)


@pytest.mark.release
def test_a_client_that_leaves_gets_pictures_and_refusals_and_leaves_a_log_that_scores_the_same(tmp_path):
    async def visit():
        words = ["mcp", f"--farm={plot_file(tmp_path, '3')}", f"--out={tmp_path}"]
        server, strays = StdioServerParameters(command=ACRES, args=words, env=dict(os.environ)), []

        async def note(message):  # A line that is no protocol arrives as an exception.
            strays.append(message)

        with (tmp_path / "stderr").open("w") as errors:
            async with (
                stdio_client(server, errors) as streams,
                ClientSession(*streams, message_handler=note) as session,
            ):
                await session.initialize()
                calls = [("wait", {"seconds": "soon"}), ("drive_to", {"place": "point", "x_m": 30, "y_m": 40})]
                answers = [await session.call_tool(*each) for each in [*calls, ("give_up", {})]]
                return (await session.list_tools()).tools, answers, strays

    tools, (refused, driven, ended), strays = anyio.run(visit)
    assert [(tool.name, tool.input_schema) for tool in tools] == [
        (tool.name, tool.definition()["function"]["parameters"]) for tool in TOOLS
    ]
    assert refused.is_error and "seconds" in refused.content[0].text and not strays
    assert [part.type for part in driven.content] == ["text", "image", "image"]
    assert math.dist(json.loads(driven.content[0].text)["state"]["place"], (30, 40)) < 0.5
    assert json.loads(ended.content[0].text)["result"]["status"] == "gave_up"
    rescore(LoggedMission(tmp_path / "episode.mcap"), tmp_path / "again")
    result, again = (json.loads((folder / "result.json").read_text()) for folder in (tmp_path, tmp_path / "again"))
    assert result["distance_m"] > 15 and result == again | {"turns": 3, "refused_turns": 1}


def test_impossible_and_malformed_calls_are_refused_with_a_reason_and_take_no_time():
    skills = plot()
    for name, arguments, reason in [
        ("fly", {}, "harvest_pass"),
        ("unload", {}, "tank is empty"),
        ("resume", {}, "no order"),
        ("stop", {}, "no order"),
        ("look", {"view": "camera"}, "no pictures"),
        ("list_passes", {"field": "Z"}, '["A"]'),
        ("harvest_pass", {"row": 999, "start": "a"}, "from 0 to"),
        ("harvest_pass", {**next_pass(skills), "part": 7}, "no part 7"),
        ("harvest_pass", {"row": 10**400, "start": "a"}, "row"),
        ("harvest_pass", {"row": [1], "start": None}, "row"),
        ("drive_to", {"place": "lot"}, "already"),
        ("drive_to", {"place": "point", "x_m": 3}, "both"),
        ("drive_to", {"place": "point", "x_m": 30, "y_m": 13}, "does not fit"),
        ("drive_to", {"place": "point", "x_m": 9e5, "y_m": -9e5}, "does not fit"),
        ("wait", {"seconds": math.nan}, "seconds"),
        ("wait", '{"seconds": 1e999}', "seconds"),
        ("wait", "```json\n{}\n```\n```json\n{}\n```", "Invalid JSON"),
        ("wait", "[" * 10_000, "Invalid JSON"),
        ("wait", '{"seconds": "\ud800"}', "Bad arguments"),
        ("wait", "9" * 3_000_000, "too long"),
        ("wait", {"seconds": object()}, "JSON object"),
    ]:
        answer = skills.call(name, arguments)
        assert reason in answer.data["refused"] and len(answer.text.encode()) < 400
    assert skills.call("observe").data["state"]["time_s"] == 0


def test_a_full_tank_stops_the_pass_and_the_rest_is_cut_after_unloading():
    result = finished(plot(combine={"tank_kg": 750.0}))
    assert (result["status"], broken_in(result), result["unloads"]) == ("complete", [], 3)  # About 1,780 kg stand.


def test_orders_that_are_stopped_on_the_way_and_in_the_crop_leave_a_job_that_can_be_completed():
    skills, stops = plot(skills={"wake_s": 12.0}), []
    for _ in range(6):
        answer = skills.call("harvest_pass", next_pass(skills)).data
        if answer["busy_with"]:
            assert answer["woken_by"] == "timer" and "resume" in skills.call("unload").data["refused"]
            stops.append((answer["state"]["header_down"], done(skills, "stop")["state"]["speed_mps"]))
    assert {is_cutting for is_cutting, _ in stops} == {False, True} and all(abs(speed) < 0.2 for _, speed in stops)
    assert (finished(skills)["status"], broken_in(skills.result)) == ("complete", [])


def test_the_rain_ends_a_wait_and_each_wake_has_the_map_and_the_camera():
    skills = plot(True, "L2", skills={"wake_s": 3600.0})
    answer = skills.call("wait", {"seconds": 3600})
    assert (answer.data["woken_by"], answer.data["events"]) == ("event", ["rain_started"])
    assert answer.data["state"]["rain_mm_per_h"] > 0 and answer.data["budget_used"]["fuel_usd"] > 0
    assert [imread(io.BytesIO(each.png)).shape[:2] for each in answer.pictures] == [(384, 384), (192, 256)]


def test_the_conversation_stays_bounded_and_a_model_out_of_turns_is_scored(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-never-to-be-logged")
    wild = [500, {"content": f"{MARKUP} {key} \ud800" + "x" * 2_000_000}, b"<html>", call(MARKUP, "{" + MARKUP)]
    result, requests = model_run(tmp_path, *wild, call("wait", {"seconds": 1}), max_turns=24, kept_turns=3)
    assert (result["status"], result["score"], result["turns"], result["time_s"]) == ("out_of_turns", 0, 24, 19)
    assert len({len(request["messages"]) for request in requests[8:]}) == 1
    assert {json.dumps(request).count("data:image/png") for request in requests} == {2}
    assert max(len(json.dumps(request)) for request in requests) < 150_000
    assert requests[0]["key"] == f"Bearer {key}"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and MARKUP not in page and len(page) < 6_000_000
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("reply", "limits", "status", "asked"),
    [(503, {"max_faults": 3}, "model_failed", 3), (call("observe", {}), {"max_tokens": 100}, "out_of_tokens", 1)],
)
def test_a_model_that_fails_or_spends_its_tokens_ends_the_run(tmp_path, reply, limits, status, asked):
    _, requests = model_run(tmp_path, reply, **limits)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["status"], result["score"], len(requests)) == (status, 0, asked)


def test_a_model_without_an_address_is_bad_input():
    run = acres("agent", "harvest", "--model", "any")
    assert run.returncode == 2 and "model_url" in run.stderr and "Traceback" not in run.stderr
