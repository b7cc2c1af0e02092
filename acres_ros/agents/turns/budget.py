"""The two tables from which a body's budget follows: its scripted controller by hold, and by number of turns."""

from statistics import fmean
from typing import NamedTuple

from acres_ros.agents.turns.body import ARRIVED, Budget
from acres_ros.agents.turns.replies import reply_of
from acres_ros.agents.turns.rollout import Rollout, idle_controls
from acres_ros.agents.turns.settings import turn_settings
from acres_ros.agents.turns.task import WaypointTask
from acres_ros.core.console import Progress
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.checks import Check


class BudgetRow(NamedTuple):
    turns: int
    hold: int
    mean_return: float
    arrival: float
    least_reward: float  # Of both rewards in all episodes
    most_reward: float

    def cells(self) -> list[str]:
        return [str(self.hold), f"{self.mean_return:.3f}", f"{self.arrival:.0%}", f"{self.least_reward:.3f}"]


def _row(task: WaypointTask, turns: int, hold: int, is_idle: bool = False) -> BudgetRow:
    task, rollouts, rewards = task._replace(budget=Budget(turns, hold, hold)), list[Rollout](), list[float]()
    for episode in task.episodes():
        rollout = task.start(*episode)
        idle = [reply_of(idle_controls(task.body), hold)] * turns
        rollouts.append(rollout.replayed(idle) if is_idle else rollout.scripted(hold))
        rewards += task.score(*episode, rollout, replay_ok=False).rewards.values()
    arrival = fmean(rollout.ending == ARRIVED for rollout in rollouts)
    return BudgetRow(turns, hold, fmean(rollout.earned for rollout in rollouts), arrival, min(rewards), max(rewards))


def measure_budget(task: WaypointTask) -> Check:
    (turns, max_hold, default_hold), settings, steps = task.budget, turn_settings().harness, task.body.max_steps
    progress = Progress(f"budget of {task.name}")

    def row(turns: int, hold: int) -> BudgetRow:
        progress(f"{turns} turns held for {hold} steps")
        return _row(task, turns, hold)

    holds = sorted({1, *(max(round(share * max_hold), 1) for share in settings.hold_shares), steps})
    by_hold = [row(steps, hold) for hold in holds]
    counts = sorted({1, *(max(round(share * turns), 1) for share in settings.turn_shares)})
    by_turns = {
        count: max(
            (row(count, hold) for hold in range(max_hold, 0, -1)), key=lambda row: (row.arrival, row.mean_return)
        )
        for count in counts
    }
    inside = row(turns, default_hold)
    idle = _row(task, turns, max_hold, True)
    halved = by_turns[max(round(turns / 2), 1)]
    progress.done()
    claims = {
        "Inaction scores 0 on both rewards": (idle.most_reward == 0, f"a return of {idle.mean_return:.3f}"),
        "The scripted controller scores 1 on both within the budget": (
            inside.least_reward == 1,
            f"{inside.least_reward:.3f} at least, with {turns} turns of {default_hold} steps",
        ),
        "One open-loop decision fails": (by_hold[-1].arrival == 0, f"{by_hold[-1].arrival:.0%} arrive"),
        "Half the turns lower arrival": (halved.arrival < inside.arrival, f"{halved.arrival:.0%} arrive"),
    }
    header, passed = ["Return", "Arrival", "Least reward"], all(holds for holds, _ in claims.values())
    tables = [
        TextTable("By hold, with any number of turns", ["Hold", *header], [row.cells() for row in by_hold]),
        TextTable(
            "By number of turns",
            ["Turns", "Best hold", *header],
            [[str(n), *row.cells()] for n, row in by_turns.items()],
        ),
        TextTable(
            "Checks",
            ["Claim", "Holds", "Measured"],
            [[claim, "yes" if holds else "no", words] for claim, (holds, words) in claims.items()],
        ),
    ]
    verdict = f"{'Passed' if passed else 'Failed'}: {turns} turns of at most {max_hold} steps."
    figures = {
        "body": task.name,
        "by_hold": [row._asdict() for row in by_hold],
        "by_turns": [row._asdict() for row in by_turns.values()],
    }
    return Check("budget", passed, verdict, tables, figures)
