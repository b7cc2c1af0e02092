"""The sequence of a recovery: report, menu, choice, and the executor's part."""

from dataclasses import replace
from typing import Any, NamedTuple

from shapely import Point

from acres_ros.control.supervisor import NEVER, Alarm, Directive, Supervisor, View
from acres_ros.core.plugins import describe
from acres_ros.core.records import new
from acres_ros.llm.client import NoAnswer
from acres_ros.llm.tools import BadCall
from acres_ros.recovery.documents import Attempt, Option, StuckReport, Tried, Where
from acres_ros.recovery.escapes import closure_of
from acres_ros.recovery.menu import Offer, Offers, Past, TourOffers
from acres_ros.recovery.modes import ClassicalMode, Mode
from acres_ros.recovery.plugins import SKILLS
from acres_ros.recovery.scene import RecoveryContext, Scene
from acres_ros.recovery.situation import Situation
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import LegKind, Route
from acres_ros.vehicle.body import STEP_S

FORMAT = "acres-decision-1"
_SKILLS = SKILLS | {LegKind.CUT: "cut", LegKind.OPEN: "cut", LegKind.UNLOAD: "unload"}


class _Taken(NamedTuple):
    option: Option
    contact: Point
    driven_m: float
    time_s: float


class Stuck(NamedTuple):
    scene: Scene
    offers: Offers
    situation: Situation


class Harness(Supervisor):
    """The supervisor of a mission whose way may be blocked. With no mode, the first stop ends the mission."""

    def __init__(self, context: RecoveryContext, route: Route, mode: Mode | None, source: PassSource) -> None:
        self._context, self._route, self._mode, self._source = context, route, mode, source
        self._held_steps = round(context.settings.held_s / STEP_S)
        self.alarm = new(Alarm, step=NEVER, held_steps=self._held_steps)
        self._taken: list[_Taken] = []
        self._closures: list[tuple[Closure, float]] = []
        self._skipped: list[str] = []
        self._turned_round_in: set[str] = set()
        self._wait_until, self._free_since, self._wait_result = 0, NEVER, ""

    def follow(self, route: Route) -> None:
        """For a route that another has chosen."""
        self._route = route

    def _waiting(self, view: View) -> Directive | None:
        """The wait ends early once the held route has been free for a moment. None if it has run out."""
        self._free_since = NEVER if view.shield.blocked else min(self._free_since, view.step)
        is_gone = (view.step - self._free_since) * STEP_S >= self._context.shield.settings.release_s
        if not is_gone and view.step < self._wait_until:
            self.alarm.step = view.step + 1
            return Directive(hold=True)
        self.alarm.step, self._wait_until = NEVER, 0
        self._wait_result = "still blocked" if view.shield.blocked else "cleared"
        return None if view.shield.blocked else Directive()

    def _tried_here(self, scene: Scene) -> list[Option]:
        settings, tried, contact, driven_m = self._context.settings, list[Option](), scene.contact, scene.driven_m
        for taken in reversed(self._taken):
            if (
                taken.contact.distance(contact) > settings.same_place_m
                or driven_m - taken.driven_m > settings.same_place_driven_m
            ):
                break
            tried, contact, driven_m = [taken.option, *tried], taken.contact, taken.driven_m
        return tried

    def _report(self, scene: Scene, offers: Offers, tried: list[Option]) -> StuckReport:
        leg, thing, last = scene.route.legs[scene.leg], scene.description, None
        if self._taken:
            result = self._wait_result or ("blocked again" if tried else "cleared")
            last = Attempt.model_validate({"option": self._taken[-1].option.id, "result": result})
        kinds = {offer.option.option for offer in offers.offers.values()}
        verdicts = {
            "may_clear": thing.kind == "person" or thing.motion.last_moved_s is not None,
            "passable": kinds & {"slow_pass", "reverse_then_pass"},
            "way_closed": kinds & {"reroute", "skip_field"},
        }
        pose = {name: round(value, 2) for name, value in scene.pose._asdict().items()}
        report = StuckReport.model_validate(
            {
                "time_s": round(scene.step * STEP_S, 1),
                "place": Where.model_validate(
                    pose | {"skill": _SKILLS[leg.kind], "field": leg.field, "leg": scene.leg}
                ),
                "thing": thing,
                "tried": Tried(ways=[option.id for option in tried], refusals=offers.refusals, last_recovery=last),
                "verdict": next((verdict for verdict, holds in verdicts.items() if holds), "no_way"),
            }
        )
        self._source.fill(scene, report)
        return report

    def _offers(self, scene: Scene, past: Past) -> Offers:
        return TourOffers(scene, self._source, past)

    def notice(self, view: View) -> Directive | None:
        if self._mode is None:
            return Directive(hold=True, ends=True)
        return self._waiting(view) if self._wait_until else None

    def survey(self, view: View) -> Stuck:
        assert self._mode
        scene = Scene(self._context, self._route, view)
        since_s = view.step * STEP_S - self._context.settings.reopen_s if self._mode.flexible else -1.0
        recent = [closure for closure, time_s in self._closures if time_s > since_s]
        past = Past(self._tried_here(scene), [closure for closure, _ in self._closures], recent, self._turned_round_in)
        offers = self._offers(scene, past)
        report = self._report(scene, offers, past.tried)
        history = [{"time_s": taken.time_s, "option": taken.option.id} for taken in self._taken]
        return Stuck(scene, offers, Situation(scene, offers, report, [*self._skipped], history))

    def _choose(self, situation: Situation) -> tuple[Option, str | None]:
        assert self._mode
        try:
            choice = self._mode.decide(situation)
            return situation.option(choice.id if isinstance(choice, Option) else choice), None
        except (NoAnswer, BadCall) as fault:
            reason = str(fault)
        except (Exception, SystemExit) as error:
            reason = f"the mode raised {describe(error)}"
        return ClassicalMode(ClassicalMode.Params(), None, 0).decide(situation), reason

    def _execute(self, scene: Scene, offer: Offer, step: int) -> Route | None:
        option, time_s = offer.option, round(scene.step * STEP_S, 1)
        self._taken.append(_Taken(option, scene.contact, scene.driven_m, time_s))
        self._wait_result = ""
        if offer.route is None:
            self._wait_until, self._free_since = step + max(round((option.wait_s or 0) / STEP_S), 1), NEVER
            self.alarm.step = step + 1
            return None
        if offer.reopens:
            self._closures = [each for each in self._closures if each[1] > time_s - self._context.settings.reopen_s]
        if offer.closes:
            self._closures.append((closure_of(scene), time_s))
        if offer.closes and offer.route.legs[0].kind == LegKind.SCOUT:
            self._turned_round_in.add(offer.route.legs[0].field)
        self._skipped = [name for name in (*self._skipped, *(option.skips or ())) if name not in offer.route.fields]
        self._route = replace(offer.route, time_limit_s=self._route.time_limit_s, planned_objective_j=0.0)
        return self._route

    def decide(self, view: View) -> Directive:
        scene, offers, situation = self.survey(view)
        self.announce(situation.report.model_dump(), situation.menu.model_dump())
        option, fallback = self._choose(situation)
        decision: dict[str, Any] = {
            "format": FORMAT,
            "report": situation.report.model_dump(),
            "menu": situation.menu.model_dump(),
            "choice": option.id,
            "option": option.option,
            "fallback": fallback,
            "transcript": [str(line) for line in situation.transcript],
            "returns": [
                point for each in scene.sightings if each is scene.blocker for point in each.points.round(2).tolist()
            ],
        }
        route = self._execute(scene, offers.offers[option.id], scene.step)
        return Directive(hold=route is None, route=route, decision=decision)
