"""Joining messages into steps, and the time-outs of real time. These need no graph, and no clock but the test's."""

import random

import pytest

from acres_ros.control.gears import GearManager
from acres_ros.control.safety import DISABLED, FAULT, OVER, OVERRIDE, GatedCommands
from acres_ros.core.records import new
from acres_ros.logs.cdr import encode, restamped, stamp, step_of
from acres_ros.ros.nodes.lockstep import StepJoin
from acres_ros.runtime.topics import CLOCK, DIRECTIVE, FIX, ODOMETRY, ROUTE, SCAN
from acres_ros.sim.drive_by_wire import drop_commands
from acres_ros.vehicle.signals import NO_FIX_M2, Commands, Gear, Senses, SteeringMode, UlcMode


def at(step):
    """A join reads only a message's stamp."""
    return restamped(encode(CLOCK, clock=stamp(0)), step)


class Joined:
    def __init__(self, inputs, **options):
        self.answered, self.sent, self.skipped, self.starts = [], [], [], []
        skip = lambda step, messages: self.skipped.append((step, set(messages)))  # noqa: E731
        self.join = StepJoin(inputs, self.answer, self.sent.append, self.starts.append, skip=skip, **options)

    def answer(self, step, messages):
        self.answered.append((step, {topic: step_of(data) for topic, data in messages.items()}))
        return {CLOCK: at(step)}

    def give(self, step, *topics):
        for topic in topics:
            self.join.take(topic, at(step))


@pytest.mark.parametrize("seed", range(5))
def test_each_step_is_answered_once_and_in_order_however_the_topics_interleave(seed):
    node, steps = Joined([ODOMETRY, SCAN, FIX], lagging=[DIRECTIVE]), range(1, 40)
    node.give(0, ODOMETRY, SCAN, FIX)
    queues = {ODOMETRY: [*steps], SCAN: [*steps], FIX: [10, 20, 30], DIRECTIVE: [0, *steps]}
    order = [topic for topic, queue in queues.items() for _ in queue]
    random.Random(seed).shuffle(order)
    for topic in order:
        node.give(queues[topic].pop(0), topic)
    assert [step for step, _ in node.answered] == [0, *steps]
    for step, stamps in node.answered[1:]:
        assert stamps == {ODOMETRY: step, SCAN: step, DIRECTIVE: step - 1} | ({} if step % 10 else {FIX: step})


def test_a_route_that_answers_the_first_step_is_latched_only_once_all_nodes_have_had_the_first_route():
    sent = []
    join = StepJoin([ODOMETRY], lambda step, _: {CLOCK: at(step)} | ({} if step else {ROUTE: at(1)}), sent.append)
    for step in (0, 0, 1, 2):
        join.take(ODOMETRY, at(step))
    assert sent == [{CLOCK: at(0)}, {CLOCK: at(0)}, {ROUTE: at(1), CLOCK: at(1)}, {CLOCK: at(2)}]


def test_the_first_step_waits_for_its_own_missions_route_and_its_answer_is_repeated():
    node = Joined([ROUTE, ODOMETRY])
    node.join.begin(600)
    node.join.latched[ROUTE] = at(0)  # Of the mission before
    node.give(0, ODOMETRY)
    assert not node.sent
    node.join.latched[ROUTE] = at(600)
    node.give(0, ODOMETRY, ODOMETRY, ODOMETRY)
    assert (len(node.starts), len(node.answered), node.sent) == (1, 1, [{CLOCK: at(0)}] * 3)


@pytest.mark.parametrize("may_skip", [False, True])
def test_a_lost_message_holds_lockstep_and_is_skipped_in_real_time(may_skip):
    node = Joined([ODOMETRY, SCAN], may_skip=may_skip)
    for step, topics in enumerate([(ODOMETRY, SCAN), (ODOMETRY,), (ODOMETRY, SCAN)]):
        node.give(step, *topics)
    assert [step for step, _ in node.answered] == ([0, 2] if may_skip else [0])
    assert node.skipped == ([(1, {ODOMETRY})] if may_skip else [])


def working(commands):
    commands.steering.cmd, commands.steering.cmd_type, commands.steering.enable = 0.1, SteeringMode.CURVATURE, True
    commands.ulc.cmd, commands.ulc.cmd_type, commands.ulc.enable = 1.5, UlcMode.VELOCITY, True
    commands.implement.header_down = commands.implement.auger_on = True
    return commands


def is_working(commands):
    moves, implement = commands.ulc.cmd > 0, commands.implement
    assert implement.header_down == implement.auger_on == moves
    return moves


@pytest.fixture
def gated(settings):
    """A combine under way, whose inputs were all heard at time 0."""
    timeouts_s = {"request": 0.3, "speed": 0.5}
    gated = GatedCommands(settings.graph.real_time, GearManager(settings.gears), timeouts_s, "speed")
    gated.senses.odometry.quaternion_w, gated.senses.gear.gear, gated.senses.ulc.enabled = 1, Gear.LOW, True
    working(gated.request)
    for name in timeouts_s:
        gated.gate.hear(name, 0.0)
    assert gated.update(False, 0.0) == "" and is_working(gated.commands)
    return gated


def test_a_silent_driver_stops_the_vehicle_the_header_and_the_auger_until_it_is_heard_again(gated, settings):
    assert gated.update(False, 0.3) == "" and is_working(gated.commands)
    assert gated.update(False, 0.31) == "request is stale" and not is_working(gated.commands)
    assert gated.commands.ulc.enable and gated.commands.ulc.limit_decel == settings.graph.real_time.stop_decel_mps2
    assert gated.commands.steering.cmd == gated.request.steering.cmd
    gated.gate.hear("request", 0.4)
    assert gated.update(False, 0.4) == "" and is_working(gated.commands)


@pytest.mark.parametrize(
    ("part", "name", "value", "reason", "latches"),
    [
        ("steering", "override_active", True, OVERRIDE, True),
        ("steering", "fault", True, FAULT, True),
        ("odometry", "x_m", float("nan"), "the odometry is not a number", False),
        ("odometry", "position_variance_m2", NO_FIX_M2, "the fix is lost", False),
    ],
)
def test_every_safety_stop_halts_the_header_and_the_auger(gated, part, name, value, reason, latches):
    gated.senses[part][name] = value
    assert gated.update(False, 0.1).startswith(reason) and not is_working(gated.commands)
    gated.senses[part][name] = 0
    assert bool(gated.update(False, 0.2)) == latches and is_working(gated.commands) != latches


def test_a_disabled_vehicle_and_an_ended_mission_halt_them_too_and_only_the_end_parks(gated):
    gated.is_enabled = False
    assert gated.update(False, 0.1) == DISABLED and not is_working(gated.commands)
    gated.is_enabled = True
    assert gated.update(True, 0.5) == OVER and not is_working(gated.commands) and gated.commands.gear.cmd == Gear.PARK
    assert gated.update(True, 0.51) == OVER and gated.commands.gear.cmd == Gear.NONE  # Its speed is no longer known.


@pytest.mark.parametrize(("stale", "is_enabled"), [(["ulc", "implement"], True), ([], False)])
def test_the_simulated_kit_drops_what_is_stale_or_comes_while_it_is_disabled(stale, is_enabled):
    commands, senses = working(new(Commands)), new(Senses)
    drop_commands(commands, senses, [], True)
    assert is_working(commands)
    drop_commands(commands, senses, stale, is_enabled)
    assert not is_working(commands) and not commands.ulc.enable
    assert (commands.steering.enable, senses.ulc.timeout) == (is_enabled, is_enabled)
