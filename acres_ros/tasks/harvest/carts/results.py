"""The result of a harvest with carts. The constraints, the score and the money are those of the whole job."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import Floats, copy_of
from acres_ros.runtime.hills import HILL_FIGURES
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import Result, hill_figures, what_ran
from acres_ros.runtime.status import Ending
from acres_ros.runtime.team_reporter import TeamReporter, extreme, machine_scores, summed
from acres_ros.tasks.harvest.breaches import Breaches, crushed_by
from acres_ros.tasks.harvest.carts.judge import CartJudge
from acres_ros.tasks.harvest.carts.signals import CartState
from acres_ros.tasks.harvest.results import HarvestReporter
from acres_ros.tasks.harvest.settings import HarvestSettings

CART_YAW, LOAD = 5, 6  # Columns of a cart's track. The one before them is `CRUSHED`, as in the combine's.
_OF_TRUTH = ("distance_m", "fuel_j", "compaction_j", "slip_loss_j", "crop_crushed_m2", "band_crushed_m2")


class CartReporter(Reporter):
    def __init__(self, mission: Mission, plan: Plan) -> None:
        super().__init__(mission, plan)
        self.breaches = Breaches(CartState)

    @cached_property
    def judge(self) -> CartJudge:
        """For the assumed ground, which no topic carries."""
        return cast(CartJudge, self.mission.make_judge(self.plan))

    def track_columns(self, judged: JudgedStep) -> Sequence[Any]:
        work = judged.work
        return *super().track_columns(judged), crushed_by(judged.truth, work), work["cart_yaw_rad"], work["load_kg"]

    def cart_yaws_rad(self) -> Floats:
        return self.track[:, CART_YAW]

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        self.judge.step_through(judged.truth, judged.work)
        super().add(judged, directive)
        self.breaches.note(self.step, judged.state)

    def figures(self) -> Result:
        assumed_m = float(self.judge.monitors.assumed_ground_m) if self.step >= 0 else None
        return {"assumed_ground_m": assumed_m, **hill_figures(self.hills)}


def _with_carts(settings: HarvestSettings, last: JudgedStep) -> JudgedStep:
    """The combine's records, with all that the carts have used, crushed and spilt. Their loads count as in the tank."""
    (truth, crop, state), prices = map(copy_of, last.machines[0][:3]), settings.harvest.prices
    for own_truth, cart, own_state, _ in last.machines[1:]:
        for name in _OF_TRUTH:
            truth[name] += own_truth[name]
        for name in ("lost_kg", "crushed_m2", "rut_m2"):
            crop[name] += cart[name]
        crop.tank_kg, crop.unloaded_kg = crop.tank_kg + cart.load_kg, crop.unloaded_kg - cart.load_kg - cart.lost_kg
        for name in ("closest_obstacle_m", "closest_worker_m"):
            state[name] = min(state[name], own_state[name])
        state.cost_c8, state.cost_c10 = state.cost_c8 + own_state.cost_c8, state.cost_c10 + own_state.cost_c10
        state.fuel_usd -= prices.fuel_per_l * own_truth.fuel_j / settings.chassis.fuel_j_per_l
        state.crushed_usd -= prices.crushed_per_m2 * (
            cart.crushed_m2 + own_truth.crop_crushed_m2 + own_truth.band_crushed_m2
        )
        state.ruts_usd -= prices.rut_per_m2 * cart.rut_m2
    state.status, state.cost_c7 = last.state.status, crop.lost_kg
    return JudgedStep(truth, crop, state)


class HaulingReporter(TeamReporter):
    @property
    def combine(self) -> HarvestReporter:
        return cast(HarvestReporter, self.reporters[0])

    def news_of(self, judged: JudgedStep) -> str:
        return self.combine.news_of(judged.machines[0])

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        result = self.combine.result(step, _with_carts(self.combine.mission.settings, last), wall_s, ending)
        own = [result, *(cast(CartReporter, cart).figures() for cart in self.reporters[1:])]
        return (
            result
            | what_ran(self.mission)
            | summed(own, "assumed_ground_m", "climb_m")
            | extreme(max, own, *HILL_FIGURES[1:])
        )

    def machines(self, last: JudgedStep, ending: Ending) -> list[Result]:
        return [
            each
            | {
                "unloads": int(own.state.unloads),
                "grain_kg": float(own.work.unloaded_kg),
                "rut_m2": float(own.work.rut_m2),
            }
            for each, own in zip(super().machines(last, ending), last.machines, strict=True)
        ]

    def verdict(self, result: Result) -> str:
        return self.combine.verdict(result)

    def scores(self, result: Result) -> dict[str, str]:
        return self.combine.scores(result) | machine_scores(result)

    def page(self, result: Result, turns: Sequence[object] = ()) -> str:
        from acres_ros.tasks.harvest.report import HarvestPage

        return HarvestPage(self, result, turns).html()
