"""The model client against loopback servers that refuse and demand what the providers' own do."""

import json

import pytest
from harvest_support import harvest_config, plot_file
from recovery_support import Refusal, blocked_run, call, model_server, on, scenario_file

from acres_ros.agents.skills.agent import run_agent
from acres_ros.agents.turns.playing import play, player_of
from acres_ros.agents.turns.task import load_task
from acres_ros.llm.client import Model, NoAnswer, RequestFailed
from acres_ros.llm.tools import Tool
from acres_ros.recovery.modes.menu import Read
from acres_ros.runtime.settings import settings_with
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest

THOUGHT = "First the left side, then the right. " * 1000  # Longer than any text that we keep
SIGNATURE = {"google": {"thought_signature": "c2lnbmVk" * 4000}}
READ, DONE = call("read", {"what": "history"}), call("read", {"what": "menu"})


def refusal(message, param=None):
    return Refusal(400, {"error": {"message": message, "type": "invalid_request_error", "param": param}}, {})


def earlier_replies(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def openai_reasoning(request, reply):
    """Its hidden reasoning, here of 3,000 tokens, counts towards the cap."""
    if "max_tokens" in request:
        words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return refusal(words, "max_tokens")
    if request.get("temperature", 1) != 1:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model.", "temperature")
    if any(message.keys() - {"role", "content", "tool_calls"} for message in earlier_replies(request)):
        return refusal("Unknown field in a message.")
    if request.get("max_completion_tokens", 100_000) < 3000:
        return json.dumps({"choices": [{"finish_reason": "length", "message": {"content": ""}}]}).encode()
    return reply


def gemini(request, reply):
    calls = [each for message in earlier_replies(request) for each in message.get("tool_calls", [])]
    if any(each.get("extra_content") != SIGNATURE for each in calls):
        return Refusal(400, [{"error": {"code": 400, "message": "Function call is missing a thought_signature"}}], {})
    if "tool_calls" in reply:
        return {"tool_calls": [reply["tool_calls"][0] | {"extra_content": SIGNATURE}]}
    return reply | {"extra_content": SIGNATURE}


def deepseek(request, reply):
    if "tools" in request and any(each.get("reasoning_content") != THOUGHT for each in earlier_replies(request)):
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    return reply | {"reasoning_content": THOUGHT}


def small_vllm(request, reply):
    """It refuses a cap that does not fit into its context beside the prompt."""
    if request.get("max_tokens", request.get("max_completion_tokens", 0)) > 2048:
        return refusal("This model's maximum context length is 4096 tokens.")
    return reply | {"reasoning": THOUGHT}


def provider_server(provider, *replies):
    return model_server(*(lambda request, reply=reply: provider(request, reply) for reply in replies))


def model_at(endpoint, **changes):
    return Model(endpoint["model_url"], endpoint["model"], settings_with({"model": changes}).model, print)


def ask(model):
    def handle(_, arguments):
        return "decided" if arguments["what"] == "menu" else ["nothing yet"]

    return model.ask("Decide.", ["Which?"], [Tool("read", "Read.", Read)], handle, [])


PROVIDERS = pytest.mark.parametrize("provider", [openai_reasoning, gemini, deepseek, small_vllm])


@PROVIDERS
def test_a_recovery_takes_several_turns_with_default_settings(provider, roomy, tmp_path):
    script = READ, {"content": "Let me see."}, call("recover", {"option": "slow_pass_right"})
    with provider_server(provider, *script) as (endpoint, requests):
        scenario = scenario_file(tmp_path, on("scout", 0.2))
        _, decisions, _ = blocked_run(roomy, tmp_path, scenario, recovery_mode="menu:no_pictures", **endpoint)
    assert (decisions[0]["choice"], decisions[0]["fallback"], len(requests)) == ("slow_pass_right", None, 3)


@pytest.mark.parametrize("provider", [gemini, deepseek])
def test_a_harvest_agent_keeps_its_turns_while_old_ones_are_dropped(provider, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps(harvest_config(skills={"max_turns": 6, "kept_turns": 2})))
    given = {"farm": str(plot_file(tmp_path, "3")), "out": str(tmp_path / "out"), "config": str(config)}
    with provider_server(provider, call("observe", {})) as (endpoint, requests):
        result = run_agent(resolve_harvest(HarvestArguments.parse(given)), *endpoint.values(), pictures=False)
    assert (result["status"], result["refused_turns"], len(requests)) == ("out_of_turns", 0, 4)


@PROVIDERS
def test_a_waypoint_task_reads_the_answer_after_long_thoughts(provider, settings):
    task, played = load_task("crow-nav", turns=3), []
    with provider_server(provider, {"content": f'<think>{THOUGHT}</think>{{"turn": 0.5}}'}) as (endpoint, requests):
        play(task, [("meadow", 0)], player_of(endpoint["model"], endpoint["model_url"], settings.model), played)
    assert [turn.decision.controls["turn"] for turn in played[0].rollout.turns] == [0.5] * 3
    thoughts = provider({"messages": []}, {})
    assert [each.items() >= thoughts.items() for each in earlier_replies(requests[2])] == [True, True]


def test_thoughts_go_back_under_the_name_that_they_came_with():
    with provider_server(small_vllm, READ, DONE) as (endpoint, requests):
        ask(model_at(endpoint))
    assert earlier_replies(requests[1]) == [{"role": "assistant", "content": "", "reasoning": THOUGHT, **READ}]


def test_a_cap_and_a_temperature_are_sent_by_the_names_that_local_servers_know():
    with model_server(DONE) as (endpoint, requests):
        ask(model_at(endpoint, max_tokens=512, temperature=0))
    assert (requests[0]["max_tokens"], requests[0]["temperature"]) == (512, 0)


def test_a_cap_is_renamed_once_for_a_server_that_asks_for_it():
    with provider_server(openai_reasoning, READ, READ, DONE) as (endpoint, requests):
        assert ask(model_at(endpoint, max_tokens=4000, max_faults=0)) == "decided"
    assert [request.get("max_completion_tokens") for request in requests] == [None, 4000, 4000]


def test_a_refused_temperature_is_named_and_not_sent_again():
    with provider_server(openai_reasoning, DONE) as (endpoint, requests), pytest.raises(RequestFailed, match="temper"):
        model_at(endpoint, temperature=0).reply([], [])
    assert len(requests) == 1


def rate_limit(wait_s):
    return Refusal(429, {"error": {"message": "Rate limit reached"}}, {"Retry-After": str(wait_s)})


def test_a_retry_waits_as_long_as_the_server_asks():
    with model_server(rate_limit(1), DONE) as (endpoint, requests):
        assert ask(model_at(endpoint)) == "decided"
    assert requests[1]["time_s"] - requests[0]["time_s"] >= 1


def test_no_retry_of_ours_follows_those_of_the_sdk():
    with model_server(rate_limit(0.01)) as (endpoint, requests), pytest.raises(NoAnswer, match="status 429"):
        ask(model_at(endpoint, max_faults=3))
    assert len(requests) == 4
