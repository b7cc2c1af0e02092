"""Scouting fleets: the time that three save, seeded missions with and without a breakdown, and the cost of a step.

Usage: python benchmarks/fleet.py [time] [missions] [breakdowns] [steps] [--acre FILE] [--seeds FIRST:END]
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import cast

import numpy as np

from acres_ros.core.errors import BadInput
from acres_ros.runtime.arguments import listed
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for
from acres_ros.runtime.team import TeamEpisode
from acres_ros.sim.scenario import Breakdown, Scenario
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.vehicle.body import STEP_S


def mission_of(farm: str, fields: str, fleet: int, **more: object) -> ScoutMission:
    given = {"farm": farm, "fields": fields, "fleet": fleet, "out": tempfile.gettempdir(), **more}
    return cast(ScoutMission, resolve(arguments_for("scouting", given)))


def driven(mission: Mission) -> TeamEpisode:
    assert mission.team
    (episode := TeamEpisode(mission.team, mission.checked_plan())).run()
    return episode


def saved_time() -> None:
    (alone := (mission := mission_of("demo", "all", 1)).episode(mission.plan())).run()
    for fleet in (2, 3, 5):
        episode = driven(mission_of("demo", "all", fleet))
        status, share = Status(episode.judge.state.status).name.lower(), episode.step / alone.step
        print(f"{fleet} Rangers: {status}, {episode.step * STEP_S:.0f} s, {share:.1%} of {alone.step * STEP_S:.0f} s")


def seeded(farms: list[ScoutMission], seed: int, breaks: bool) -> ScoutMission:
    """Two to five machines, with two to four fields for each. Half of the missions take fields that share lanes."""
    random, whole = np.random.default_rng(seed), farms[seed % len(farms)]
    fleet, fields = int(random.integers(2, 6)), scoutable_fields(whole.farm)
    centre = fields[random.integers(len(fields))].shape
    if seed // 2 % 2:
        fields.sort(key=lambda field: field.shape.distance(centre))
    else:
        fields = [fields[index] for index in random.permutation(len(fields))]
    names = listed(field.id for field in fields[: fleet * int(random.integers(2, 5))])
    mission = mission_of(whole.arguments.farm, names, fleet, seed=seed)
    object.__setattr__(mission, "shared_plans", whole.plans)
    if breaks:
        number = int(random.integers(fleet))
        at_s = random.uniform() * mission.checked_plan().routes[number].planned_time_s
        object.__setattr__(
            mission, "scenario", Scenario(breakdowns=[Breakdown(machine=f"scout_{number + 1}", at_s=at_s)])
        )
        del vars(mission)["team"]
    return mission


def missions(sources: list[str], seeds: range, breaks: bool) -> None:
    farms, counts, closest_m = [mission_of(source, "all", 1) for source in sources], Counter[str](), np.inf
    for seed in seeds:
        started_s = time.process_time()
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                episode = driven(mission := seeded(farms, seed, breaks))
        except BadInput as refusal:
            counts["refused"] += 1
            print(f"seed {seed}: {refusal}", flush=True)
            continue
        status, states = Status(episode.judge.state.status).name.lower(), [own.judge.state for own in episode.episodes]
        failed, own_m = (
            sum(state.status == Status.FAILED for state in states),
            min(s.closest_obstacle_m for s in states),
        )
        counts[f"{status}, {failed} given up"] += 1
        closest_m = min(closest_m, own_m)
        print(
            f"seed {seed}: {mission.farm.name}, {len(states)} machines, {status}, {failed} given up, "
            f"{episode.judge.state.fields_scouted} of {len(mission.fields)} fields, {episode.step * STEP_S:.0f} s, "
            f"closest {own_m:.2f} m, {time.process_time() - started_s:.0f} s of CPU",
            flush=True,
        )
    print(dict(counts), f"closest {closest_m:.2f} m")


def step_costs() -> None:
    """Over the first twenty minutes, in which they leave home together and spread out."""
    for fleet in (2, 2, 5, 10, 15, 20):
        mission = mission_of("demo", "all", fleet)
        assert mission.team
        episode = TeamEpisode(mission.team, mission.checked_plan())
        started_s, steps = time.process_time(), round(1200 / STEP_S)
        for _ in range(steps):
            episode.answer_next()
        step_us = (time.process_time() - started_s) / steps * 1e6
        print(f"{fleet:2} machines: {step_us:.0f} us a step, {step_us / fleet:.0f} us for each", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["time", "missions", "breakdowns", "steps"])
    parser.add_argument("--acre", type=Path, help="A second farm, for every other seed")
    parser.add_argument("--seeds", default="0:200")
    given = parser.parse_args()
    sources, seeds = ["demo", *map(str, filter(None, [given.acre]))], range(*map(int, given.seeds.split(":")))
    for part in given.parts:
        if part in ("missions", "breakdowns"):
            missions(sources, seeds, part == "breakdowns")
        else:
            {"time": saved_time, "steps": step_costs}[part]()


if __name__ == "__main__":
    main()
