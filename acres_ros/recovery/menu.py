"""The options at a stop, each with the route that the executor would drive."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from acres_ros.geometry.lines import length_of
from acres_ros.recovery.documents import Option, Refusal
from acres_ros.recovery.escapes import Escape, Escapes, with_pass
from acres_ros.recovery.scene import Scene
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import Blocked, LegKind, NoRoute, Route

_SIDES = {"left": 1, "right": -1}


class Offer(NamedTuple):
    option: Option
    route: Route | None = None
    closes: bool = False  # The thing's lanes,
    reopens: bool = False  # and the old closures end


class Past(NamedTuple):
    """What earlier recoveries mean for this one."""

    tried: list[Option]  # At this thing
    closures: list[Closure]
    recent_closures: list[Closure]  # For the flexible harness; else all of them
    turned_round_in: set[str]  # Fields


class Offers:
    """The waits, which every task offers. A subclass adds the task's own routes."""

    def __init__(self, scene: Scene, source: PassSource, field: str, fields_ahead: list[str]) -> None:
        self._scene, self._source, self.field, self.fields_ahead = scene, source, field, fields_ahead
        self.offers: dict[str, Offer] = {}
        self.refusals: list[Refusal] = []
        for wait_s in scene.context.settings.waits_s:
            self._add(Offer(Option(id=f"wait_{wait_s:g}", option="wait", wait_s=wait_s)))

    def _add(self, offer: Offer) -> Option:
        self._source.judge(self._scene, offer.option, offer.route)
        self.offers[offer.option.id] = offer
        return offer.option

    def _try(self, name: str, make: Callable[[], Offer]) -> None:
        try:
            offer = make()
        except (NoRoute, Blocked) as refusal:
            self.refusals.append(Refusal(option=name, reason=str(refusal)))
        else:
            self._add(offer)

    def new_plan(self, names: list[str]) -> Option:
        raise NoRoute("This task does not take a new list of fields.")

    def travel_table(self, names: list[str]) -> dict[str, float | None]:
        return dict.fromkeys(names)


class PassOffers(Offers):
    """The waits, and the passes round the thing."""

    def __init__(self, scene: Scene, source: PassSource, past: Past, field: str, fields_ahead: list[str]) -> None:
        super().__init__(scene, source, field, fields_ahead)
        self._past = past
        for kind in ("slow_pass", "reverse_then_pass"):
            for side in _SIDES:
                self._try(f"{kind}_{side}", partial(self._pass, kind, side))

    def _beyond(self, kinds: tuple[str, ...]) -> float:
        """What has failed here is tried again only from further back."""
        reverses_m = [option.reverse_m or 0.0 for option in self._past.tried if option.option in kinds]
        return max(reverses_m) + 1 if len(reverses_m) > 1 else float(bool(reverses_m))

    def _pass(self, kind: Any, side: Any) -> Offer:
        scene, reason = self._scene, f"No curve on the {side} keeps clear of obstacles and deep crop."
        if scene.route.path[scene.index].direction < 0:
            raise NoRoute("The vehicle was reversing.")
        if kind == "slow_pass":
            backs = [scene.track_back(0)]
        elif not any(backs := [scene.track_back(length_m) for length_m in scene.context.settings.pass_reverses_m]):
            raise NoRoute("There is no driven track to reverse along.")
        for track, start in filter(None, backs):
            try:
                if found := self._source.plan_pass(scene, start, _SIDES[side]):
                    reverse_m = round(length_of(track), 1) or None
                    return Offer(
                        Option(id=f"{kind}_{side}", option=kind, side=side, reverse_m=reverse_m),
                        with_pass(scene, track, found),
                    )
            except Blocked as blocked:
                reason = f"On the {side}, {blocked}."
        raise NoRoute(reason)


class TourOffers(PassOffers):
    """Those of a tour of fields: the passes, and new routes over the lanes."""

    def __init__(self, scene: Scene, source: PassSource, past: Past) -> None:
        leg, later = scene.route.legs[scene.leg], scene.route.legs[scene.leg + 1 :]
        ahead = [each.field for each in later if each.kind == LegKind.SCOUT and each.field != leg.field]
        is_scouted = leg.kind == LegKind.SCOUT and leg.end_m - scene.progress_m <= scene.context.coverage.radius_m
        super().__init__(scene, source, past, "" if is_scouted else leg.field, ahead)
        least_m = self._beyond(("reroute", "skip_field"))
        self._escapes = [Escapes(scene, past.closures, least_m)]
        if len(past.recent_closures) < len(past.closures):
            self._escapes.append(Escapes(scene, past.recent_closures, least_m))
        self._try("reroute", self._reroute)
        self._try("skip_field", self._skip)

    def _escape(self, name: str, kind: Any, search: Callable[[Escapes], Escape]) -> Offer:
        try:
            (route, reverse_m), reopens = search(self._escapes[0]), False
        except NoRoute:
            if len(self._escapes) == 1:
                raise
            (route, reverse_m), reopens = search(self._escapes[1]), True
        skips = [field for field in (self.field, *self.fields_ahead) if field and field not in route.fields]
        option = Option(
            id=name, option=kind, reverse_m=reverse_m, planned_time_s=round(route.planned_time_s), skips=skips
        )
        return Offer(option, route, True, reopens)

    def _reroute(self) -> Offer:
        scene, field, ahead = self._scene, self.field, self.fields_ahead
        if not field or scene.route.legs[scene.leg].kind == LegKind.GOTO:
            needed = [field] if field else []
            return self._escape("reroute", "reroute", lambda escapes: escapes.search(needed + ahead, needed))
        if field in self._past.turned_round_in and not self._past.tried:
            raise NoRoute(f"The loop of field {field!r} is blocked both ways round.")
        return self._escape(
            "reroute", "reroute", lambda escapes: escapes.search(ahead, [], scene.context.farm.field(field))
        )

    def _skip(self) -> Offer:
        if not self.field:
            raise NoRoute("There is no field to skip on this leg.")
        return self._escape("skip_field", "skip_field", lambda escapes: escapes.search(self.fields_ahead, []))

    def new_plan(self, names: list[str]) -> Option:
        """Adds the option of scouting just these fields from here. Raises `NoRoute`."""
        return self._add(self._escape("new_plan", "reroute", lambda escapes: escapes.search(names, names)))

    def travel_table(self, names: list[str]) -> dict[str, float | None]:
        """The planned J in MJ to reach each field from here, scout it and go home, with the thing's lanes closed."""
        planner = self._escapes[-1].planner(self._scene.pose)
        costs = [planner.option_graph([name]).round_trips().min() for name in names]
        return {
            name: round(cost / 1e6, 2) if cost < float("inf") else None for name, cost in zip(names, costs, strict=True)
        }
