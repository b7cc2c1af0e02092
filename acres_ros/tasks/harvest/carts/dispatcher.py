"""Sends the carts to the combine, to the pit and to their bays, whoever plans the combine's own routes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.control.supervisor import NEVER, Directive, View
from acres_ros.control.traffic_control import TrafficControl
from acres_ros.core.console import say
from acres_ros.core.records import Floats
from acres_ros.estimation.perception import Seen
from acres_ros.geometry.boxes import Box, corners_of
from acres_ros.geometry.paths import poses_of
from acres_ros.routing.reservations import Wait
from acres_ros.routing.route import CUTTING, Route
from acres_ros.tasks.harvest.carts.meeting import COMBINE, StationKeeper, pose_of
from acres_ros.tasks.harvest.carts.planner import CartPlanner, Sortie, is_worth_the_wait
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.planning.passes import cut_along, sweep
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.vehicle.body import STEP_S, plan_box
from acres_ros.vehicle.outline import Rig, boxes_of, cart_box


@dataclass
class _Cart:
    name: str
    sortie: Sortie | None = None  # None until it first leaves its bay
    waits: tuple[Wait, ...] = ()
    is_stopped: bool = False  # It has been stopped for a new route.
    is_astray: bool = False  # Its route relies on a trip that the combine has left, or is blocked.
    is_stranded: bool = False  # It has long been astray, so it holds no stretch and is an obstacle to the others.
    next_try_step: int = 0
    has_tried: bool = False  # To meet the combine on its present trip
    stopped_s: float = 0.0  # For which it has been astray


class Dispatcher:
    """The combine is the team's first machine. Every route of a cart leads through the pit to its bay, so it can
    always get out of the way. One meeting is arranged at a time.
    """

    def __init__(
        self, settings: HarvestSettings, planner: CartPlanner, control: TrafficControl, names: list[str], crop: Crop
    ) -> None:
        self._harvest, self._settings = settings.harvest, settings.harvest.carts.meetings
        self._combine, self._planner, self._control = settings.vehicle.packed(), planner, control
        self._crop = crop  # As it stood when the trip began
        self._capacity_kg = settings.harvest.carts.cart.tanks * settings.harvest.combine.tank_kg
        self._carts = {machine: _Cart(name) for machine, name in enumerate(names) if machine != COMBINE}
        self._pit, self.kept_free = planner.pit, planner.kept_free
        self.keeper: StationKeeper | None = None
        self.is_wanted = self.is_over = False  # Whether the combine wants a cart, and whether it has finished
        self.comes_however_late = False  # As it does for an agent that has called it
        self.told: dict[int, Directive] = {}
        self._limits_mps, self._stranded_at = dict.fromkeys(self._carts, 0.0), shapely.Polygon()

    def _rig(self, machine: int) -> Rig:
        clearance = self._control.clearances[machine]
        return Rig(*pose_of(clearance), float(clearance.cart_yaw_rad))

    def _cart_box(self, machine: int) -> Box:
        clearance = self._control.clearances[machine]
        return cart_box(self._control.traffic.outlines[machine], pose_of(clearance), float(clearance.cart_yaw_rad))

    def _is_meeting(self, machine: int) -> bool:
        return bool(self.keeper and self.keeper.machine == machine)

    def _crop_now(self) -> Crop:
        crop = self._crop.copy()
        for poses in cut_along(self._control.routes[COMBINE], self._control.progress_m[COMBINE], *CUTTING):
            sweep(crop, self._combine, poses, self._harvest.passes.hairline_m)
        return crop

    def _waits(self, but: int = -1) -> list[Wait]:
        own = [wait for machine, cart in self._carts.items() if machine != but for wait in cart.waits]
        return own + (self.keeper.waits() if self.keeper and self.keeper.machine != but else [])

    def _end_meeting(self) -> None:
        if self.keeper:
            self._carts[self.keeper.machine].is_stopped, self._carts[self.keeper.machine].next_try_step = True, 0
        self.keeper, self._control.clearances[COMBINE].auger_on = None, False
        self._control.most_m[COMBINE] = math.inf
        self._control.admit({}, self._waits(), is_forced=True)

    def take_trip(self, route: Route, crop: Crop) -> None:
        """The combine's new route, with the crop as it stands at its start. Carts that waited for the old one stop."""
        at_m = self._control.progress_m[COMBINE]
        for machine, cart in self._carts.items():
            if self._is_meeting(machine) or any(wait.other_m > at_m for wait in cart.waits):
                cart.is_stopped = cart.is_astray = True
            cart.waits, cart.next_try_step, cart.has_tried = (), 0, False
        self._end_meeting()
        self._crop = crop
        if not self._control.admit({COMBINE: route}):
            self._control.admit({COMBINE: route}, is_forced=True)
            for machine in self._carts.keys() & self._control.reservations.locked():
                self._carts[machine].is_stopped = self._carts[machine].is_astray = True

    def _send(self, machine: int, sortie: Sortie) -> bool:
        keeper, waits = None, tuple(Wait(machine, at_m, COMBINE, passed_m) for at_m, passed_m in sortie.waits)
        if sortie.meeting:
            carts, traffic = self._harvest.carts, self._control.traffic
            keeper = StationKeeper(carts, traffic, machine, sortie.meeting, self._capacity_kg)
        every_wait = [*self._waits(machine), *waits, *(keeper.waits() if keeper else ())]
        if not self._control.admit({machine: sortie.route}, every_wait):
            return False
        self._carts[machine] = _Cart(self._carts[machine].name, sortie, waits)
        self.keeper, self.told[machine] = keeper or self.keeper, Directive(route=sortie.route)
        if sortie.meeting:
            self._control.most_m[COMBINE] = sortie.meeting.combine_to_m
        return True

    def _send_to_combine(self, machine: int) -> bool:
        trip, at_m = self._control.routes[COMBINE], self._control.progress_m[COMBINE]
        soonest_m = max(at_m + self._settings.notice_m, self._control.reservations.until_m[COMBINE])
        from_m, offers = min(soonest_m, trip.path[-1].s_m), 0
        sorties = self._planner.meetings(machine - 1, self._rig(machine), trip, at_m, from_m, self._crop_now())
        if not self.comes_however_late:
            sorties = (sortie for sortie in sorties if is_worth_the_wait(sortie, trip, at_m, self._settings.slowness))
        for sortie in islice(sorties, self._settings.tries):
            if self._send(machine, sortie):
                return True
            offers += 1
        if not offers and not self._carts[machine].is_stopped:  # No cart from the yard would find a way.
            self.is_wanted = False
        return False

    def _send_home(self, machine: int) -> bool:
        """Round the other machines where they are, or else through them once they have gone."""
        clearances, outlines, crop = self._control.clearances, self._control.traffic.outlines, self._crop_now()
        others = [other for other in range(len(clearances)) if other != machine]
        boxes = [plan_box(outlines[other], *pose_of(clearances[other])) for other in others]
        boxes += map(self._cart_box, others[1:])
        tries = [(boxes, None), (boxes[:1], None), ([], None), ([], self._ahead_of(machine))]
        sorties = (self._planner.home(machine - 1, self._rig(machine), crop, *each) for each in tries)
        return any(sortie and self._send(machine, sortie) for sortie in sorties)

    def _ahead_of(self, machine: int) -> Floats:
        """The poses of its route up to the pit. It cannot turn where it likes, so that way may be its only one."""
        path, sortie = self._control.routes[machine].path, self._carts[machine].sortie
        from_m = self._control.progress_m[machine] + self._settings.behind_m
        return poses_of(path[(from_m < path["s_m"]) & (path["s_m"] < (sortie.pit_m if sortie else 0.0))])

    def keep_off(self, things: list[Geometry]) -> None:
        """All later routes of the carts go round what the combine has met, unless that was a stranded cart."""
        self._planner.with_obstacles([thing for thing in things if not thing.intersects(self._stranded_at)])

    def _note_thing(self, view: View) -> None:
        """What has held a cart for so long stays there."""
        assert view.sight
        points = np.column_stack([view.sight.kept_x_m, view.sight.kept_y_m])[: view.sight.remembered]
        points = np.vstack([points, (view.shield.x_m, view.shield.y_m)])
        near = points[np.hypot(*(points - points[-1]).T) < self._settings.thing_m]
        self._planner.with_obstacles(
            [shapely.multipoints(near).convex_hull.buffer(self._settings.hidden_m, quad_segs=3)]
        )

    def _plan_for(self, machine: int, cart: _Cart, view: View) -> None:
        """For a cart that stands. One that has just been stopped in the field has the first call."""
        load_kg, settings = float(view.senses.implement.tank_kg), self._settings
        is_idle = load_kg == 0 and (self._control.has_arrived(machine) or self._is_at_pit(machine))
        must_wait = not cart.is_stopped and any(
            other.is_stopped and not other.next_try_step for other in self._carts.values()
        )
        if view.step < cart.next_try_step or must_wait or not (cart.is_stopped or is_idle):
            return
        cart.next_try_step = view.step + round(settings.retry_s / STEP_S)
        has_room = self._capacity_kg - load_kg >= settings.room_tanks * self._harvest.combine.tank_kg
        may_meet = self.is_wanted and not self.keeper and has_room and not (cart.is_stopped and cart.has_tried)
        cart.has_tried = True
        if may_meet and self._send_to_combine(machine):
            return
        if cart.is_astray:
            self._send_home(machine)
        else:
            cart.is_stopped = False

    def _is_at_pit(self, machine: int) -> bool:
        return math.dist(self._cart_box(machine)[:2], self._pit[:2]) < self._harvest.site.pit_m - self._settings.edge_m

    def _strand(self, machine: int, cart: _Cart) -> None:
        if self._is_meeting(machine):
            self._end_meeting()
        say(f"{cart.name} waits for more stubble, since no way leads on from where it stands")
        cart.is_stranded, cart.waits, cart.next_try_step = True, (), NEVER
        for box in boxes_of(self._control.traffic.outlines[machine], self._rig(machine)):
            self._stranded_at |= shapely.Polygon(corners_of(box))
        self._control.give_up(machine)
        self._control.admit({}, self._waits(), is_forced=True)

    def _free(self, machine: int, cart: _Cart) -> None:
        """A stranded cart tries again with each trip of the combine, and for the last time when that has finished."""
        if cart.next_try_step and not self.is_over:
            return
        cart.next_try_step = NEVER
        if self._send_home(machine):
            self._control.clearances[machine].is_followed = True
        elif self.is_over:
            say(f"{self._carts.pop(machine).name} is given up")
            self.told[machine] = Directive(hold=True, ends=True)

    def _pace(self, machine: int, load_kg: float) -> None:
        """A loaded cart is slower, and goes no further than the pit. Its auger starts once it has been held there."""
        cart, control, settings = self._carts[machine], self._control, self._settings
        unloads = load_kg > 0 and control.stands(machine) and self._is_at_pit(machine)
        control.clearances[machine].auger_on = unloads and self._limits_mps[machine] == 0
        route, at_m = control.routes[machine], control.progress_m[machine]
        control.most_m[machine] = cart.sortie.pit_m + settings.past_pit_m if cart.sortie and load_kg > 0 else math.inf
        limits_mps = route.speed_limits_mps[route.index_at(at_m) : route.index_at(at_m + settings.notice_m) + 1]
        share = 1 - (1 - self._harvest.carts.cart.full_share) * load_kg / self._capacity_kg
        self._limits_mps[machine] = 0.0 if cart.is_stopped or unloads else share * float(limits_mps.min())
        if not self._is_meeting(machine):
            control.clearances[machine].speed_mps = self._limits_mps[machine]

    def _lead(self, machine: int, view: View) -> None:
        cart, control, settings = self._carts[machine], self._control, self._settings
        if cart.is_stranded:
            self._free(machine, cart)
            return
        load_kg, held_s = float(view.senses.implement.tank_kg), view.shield.held_steps * STEP_S
        if held_s > settings.held_s and view.shield.cause in (Seen.THING, Seen.PERSON) and not cart.is_stopped:
            self._note_thing(view)
            if self._is_meeting(machine):
                self._end_meeting()
            cart.is_stopped = cart.is_astray = True
        if control.stands(machine):
            self._plan_for(machine, cart, view)
        cart = self._carts[machine]
        cart.stopped_s = (cart.stopped_s + control.wake_s) * cart.is_astray
        if cart.stopped_s > settings.late_s:
            self._strand(machine, cart)
        self._pace(machine, load_kg)
        if self.is_over and not cart.is_astray and control.has_arrived(machine) and machine not in self.told:
            self.told[machine] = Directive(ends=True)
            del self._carts[machine]

    def keep_station(self, views: Sequence[View]) -> bool:
        """Call at every step. Returns whether a meeting has just ended with grain in the cart."""
        keeper = self.keeper
        if not (keeper and keeper.step(views[COMBINE], views[keeper.machine], self._limits_mps[keeper.machine])):
            return False
        self._control.clearances[keeper.machine].speed_mps = 0.0
        self._end_meeting()
        if not keeper.has_poured:
            self.is_wanted = False
        return keeper.has_poured

    def lead(self, views: Sequence[View]) -> None:
        """Call at each round of clearances."""
        for machine in [*self._carts]:
            self._lead(machine, views[machine])
