"""The `menu` modes against a scripted server on loopback, and plugins."""

import base64
import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from graph_support import running
from mcap.reader import make_reader
from recovery_support import blocked_run, call, model_server, on, scenario_file
from support import ACRES, ROOT, acres, result_in

from acres_ros.core.errors import BadInput
from acres_ros.recovery.modes import MenuMode, register

PASS = call("recover", {"option": "slow_pass_right"})
KEY = "sk-not-a-real-key-123"
EXAMPLE = {"ACRES_HARNESS_PLUGINS": "crop_saver", "ACRES_HARNESS_PLUGIN_PATH": str(ROOT / "examples")}


@register("test:flexible")
class Flexible(MenuMode):
    flexible, wake_map_picture = True, False


@pytest.fixture
def ask(roomy, tmp_path):
    def ask(*script, fields="3", **more):
        config = tmp_path / "config.yaml"
        config.write_text("model: {timeout_s: 2}")
        with model_server(*script) as (endpoint, requests):
            scenario = scenario_file(tmp_path, on("scout", 0.2))
            result, decisions, _ = blocked_run(roomy, tmp_path, scenario, fields, config=str(config), **endpoint | more)
        return result, decisions[0], requests

    return ask


def pictures_in(request):
    parts = [part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"]]
    return [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in parts if "image_url" in part]


def tools_in(request):
    return {tool["function"]["name"] for tool in request["tools"]}


@pytest.mark.parametrize(
    ("mode", "pictures", "numbers", "looks"),
    [
        ("", 2, True, True),
        ("menu:no_pictures", 0, True, False),
        ("menu:no_numbers", 2, False, True),
        ("test:flexible", 1, True, False),
    ],
)
def test_a_model_gets_what_its_mode_presents_and_its_choice_is_driven(ask, mode, pictures, numbers, looks):
    result, decision, (request,) = ask(PASS, recovery_mode=mode)
    assert (result["status"], decision["choice"], decision["fallback"]) == ("complete", "slow_pass_right", None)
    assert [png[:4] for png in pictures_in(request)] == [b"\x89PNG"] * pictures
    assert ("predicted_room_m" in json.dumps(request["messages"])) == numbers
    assert ("skipped_fields" in json.dumps(request["messages"])) == (mode == "test:flexible")
    assert tools_in(request) == {"recover", "new_plan", "read", *(["look"] if looks else [])}


def test_a_model_looks_reads_and_makes_a_new_plan(ask):
    script = call("look", {"view": "map", "radius_m": 80}), call("read", {"what": "history"})
    result, decision, requests = ask(*script, call("new_plan", {"fields": []}), fields="all")
    assert [len(pictures_in(request)) for request in requests] == [2, 3, 3]
    assert requests[2]["messages"][-1] == {"role": "tool", "tool_call_id": "1", "content": "history: []"}
    assert (decision["choice"], result["status"], len(result["skipped_fields"])) == ("new_plan", "partial", 3)


def test_only_the_flexible_harness_has_a_travel_table(ask):
    script = call("read", {"what": "fields"}), PASS
    answers = [
        ask(*script, fields="all", recovery_mode=mode)[2][1]["messages"][-1]["content"]
        for mode in ("menu:no_pictures", "test:flexible")
    ]
    assert "no travel table" in answers[0]
    assert set(json.loads(answers[1].removeprefix("fields: "))["objective_mj_to_scout_and_go_home"]) == {
        "3",
        "22E5",
        "1.0",
    }


FAULTS = {
    "status 500": 500,
    "timed out": (2.5, PASS),
    "no chat completion": b'{"choices": []}',
    "calls no tool": {"content": "I would wait."},
    "'jump' is not on the menu": call("recover", {"option": "jump"}),
    "Bad arguments": call("recover", '{"option": '),
    "no tool 'drive'": call("drive", {}),
    "each of these fields": call("new_plan", {"fields": ["99"]}),
}


@pytest.mark.parametrize("reason", FAULTS)
@pytest.mark.release
def test_a_lasting_fault_gets_two_retries_and_then_the_classical_choice(ask, reason):
    result, decision, requests = ask(FAULTS[reason], recovery_mode="menu:no_pictures")
    assert (result["status"], result["fallbacks"], len(requests)) == ("complete", 1, 3)
    assert reason in decision["fallback"]


def test_a_passing_fault_is_no_fallback(ask):
    result, decision, _ = ask(503, b"<html>", PASS, recovery_mode="menu:no_pictures")
    assert (result["fallbacks"], decision["choice"]) == (0, "slow_pass_right")


def test_a_model_that_only_reads_runs_out_of_replies(ask):
    _, decision, requests = ask(call("read", {"what": "menu"}), recovery_mode="menu:no_pictures")
    assert (len(requests), decision["fallback"]) == (8, "no decision in 8 replies")


def test_a_server_that_is_down_is_a_fallback(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        _, decision, _ = ask(PASS, model_url=url, recovery_mode="menu:no_pictures")
    assert decision["fallback"] == "the server cannot be reached"


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "http://me:secret@127.0.0.1/v1", "http://127.0.0.1/v1?key=secret"])
def test_an_address_that_is_none_or_holds_a_secret_is_refused_unquoted(ask, url):
    with pytest.raises(BadInput, match="model_url") as refusal:
        ask(PASS, model_url=url)
    assert "secret" not in str(refusal.value)


@pytest.mark.release
def test_the_key_reaches_only_the_server_and_a_replay_needs_no_model(small_file, tmp_path):
    out, scenario = tmp_path / "out", scenario_file(tmp_path, on("scout", 0.2))
    with model_server(500, {"content": f"<b>{KEY}</b>"}, PASS) as (endpoint, requests):
        flags = [f"--model={endpoint['model']}", f"--model-url={endpoint['model_url']}", f"--scenario={scenario}"]
        done = acres(
            "run",
            "scouting",
            "--farm",
            small_file,
            "--fields=3",
            *flags,
            "--out",
            out,
            env=os.environ | {"OPENAI_API_KEY": KEY},
        )
    assert (done.returncode, requests[0]["key"]) == (0, f"Bearer {KEY}")
    with (out / "episode.mcap").open("rb") as log:
        logged = b"".join(message.data for *_, message in make_reader(log).iter_messages())
    page = (out / "report.html").read_bytes()
    assert b"<b>[key]</b>" in logged
    assert b"<b>[key]" not in page
    assert KEY.encode() not in logged + page + (out / "result.json").read_bytes() + (done.stdout + done.stderr).encode()
    Path(scenario).unlink()
    assert acres("replay", out, "--rescore", "--out", tmp_path / "again").returncode == 0
    assert result_in(tmp_path / "again") == result_in(out)
    assert acres("replay", out, "--verify").returncode == 0


@pytest.mark.release
def test_the_example_plugin_changes_the_choice_and_its_log_opens_without_it(tmp_path):
    scenario = ROOT / "examples" / "crop_saver.yaml"
    done = acres("run", "scouting", "--scenario", scenario, "--out", tmp_path / "out", env=os.environ | EXAMPLE)
    assert done.returncode == 0, done.stderr
    assert [entry["choice"] for entry in result_in(tmp_path / "out")["recovery_log"]] == ["reroute"]
    assert acres("replay", tmp_path / "out", "--rescore", "--out", tmp_path / "again").returncode == 0


@pytest.mark.release
def test_an_entry_point_adds_a_mode(small_file, tmp_path):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info" / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "lab-1.dist-info" / "entry_points.txt").write_text("[acres_ros.harness_plugins]\nlab = crop_saver\n")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "examples"), str(ROOT)])}
    flags = ["--missions=R001", "--recovery-mode=crop_saver", "--out", tmp_path]
    assert acres("eval", "recovery", "--farm", small_file, *flags, env=env).returncode == 0
    assert json.loads((tmp_path / "report.json").read_bytes())["modes"]["crop_saver"]["recoveries"] > 0


@pytest.mark.parametrize("source", ["import not_installed", "def broken(:", "raise SystemExit(3)"])
@pytest.mark.release
def test_a_plugin_that_fails_to_import_is_named(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    env = os.environ | {"ACRES_HARNESS_PLUGINS": "mine", "ACRES_HARNESS_PLUGIN_PATH": str(tmp_path)}
    done = acres("run", "scouting", "--scenario=parked_truck", "--out", tmp_path, env=env)
    assert (done.returncode, "plugin 'mine'" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.release
def test_ctrl_c_does_not_wait_for_a_model(small_file, tmp_path):
    scenario = scenario_file(tmp_path, on("scout", 0.2))
    with model_server((30.0, PASS)) as (endpoint, requests):
        flags = [f"--model={endpoint['model']}", f"--model-url={endpoint['model_url']}", f"--scenario={scenario}"]
        with running(ACRES, "run", "scouting", "--farm", small_file, "--fields=3", *flags, "--out", tmp_path) as run:
            while not requests and run.poll() is None:
                time.sleep(0.1)
            run.send_signal(signal.SIGINT)
            assert run.wait(20) == 130
    assert result_in(tmp_path)["status"] == "interrupted"
