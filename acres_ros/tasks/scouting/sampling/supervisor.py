"""The supervisor of a sampling mission.

It gives the driver one piece of the route at a time. So any driver halts at a point, and a vehicle whose supervisor
fails stays there.
"""

from collections import deque

from acres_ros.control.supervisor import NEVER, Alarm, Arrival, Directive, Supervisor, View
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.paths import Place, follow
from acres_ros.runtime.judge import following_of
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.tasks.scouting.sampling.point_plan import Piece
from acres_ros.tasks.scouting.sampling.points import SamplePoint
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import heading_of, is_usable

_LOOK_STEPS = 3  # Between two looks at a vehicle that is under way


class PointSupervisor(Supervisor):
    def __init__(self, settings: Settings, points: list[SamplePoint], pieces: list[Piece], needs_release: bool) -> None:
        self._settings, self._points, self._needs_release = settings, points, needs_release
        self._follow, self._following = pinned(follow), following_of(settings.task.packed())
        self.alarm = new(Alarm, step=0, held_steps=NEVER)
        self.pieces, self._is_under_way = deque(pieces), False  # The first is the present one.
        self._sampling: deque[int] = deque()  # The points at the present halt. The vehicle waits for the first.
        self._until_step, self._is_released = 0, False

    @property
    def is_driving(self) -> bool:
        return self._is_under_way and not self._sampling

    def go_on_with(self, pieces: list[Piece], step: int) -> Directive:
        route = with_times(pieces[0].route, self._settings)
        self.pieces, self._is_under_way = deque([pieces[0]._replace(route=route), *pieces[1:]]), True
        self._place, self._has_moved, self._standing_from = new(Place), False, NEVER
        self.alarm.step = step + 1 if pieces[0].numbers else NEVER
        return Directive(route=route)

    def _has_arrived(self, view: View) -> bool:
        """A vehicle that the shield or a lost fix stops just short of its point has not."""
        odometry, path, settings = view.senses.odometry, self.pieces[0].route.path, self._settings
        is_standing = abs(odometry.speed_mps) < settings.gears.standstill_mps
        if is_placed := is_usable(odometry):
            at = Box(odometry.x_m, odometry.y_m, *heading_of(odometry), 0.0, 0.0)
            self._follow(self._following, path, self._place, at, float(odometry.speed_mps))
        self._has_moved |= abs(odometry.speed_mps) > settings.driver.stopped_mps
        is_near = path[-1].s_m - self._place.s_m <= settings.sampling.reach_m
        is_there = is_placed and is_near and is_standing and self._has_moved and not view.shield.blocked
        self._standing_from = min(self._standing_from, view.step) if is_there else NEVER
        self.alarm.step = view.step + (1 if is_near else _LOOK_STEPS)
        return (view.step - self._standing_from) * STEP_S >= settings.sampling.settle_s

    def _announce(self, step: int) -> Directive:
        point = self._points[number := self._sampling[0]]
        wait_s = self._settings.sampling.release_within_s + point.dwell_s if self._needs_release else point.dwell_s
        self._until_step = self.alarm.step = step + max(round(wait_s / STEP_S), 1)
        self._is_released = False
        place = point.x_m, point.y_m, point.lon_deg, point.lat_deg
        return Directive(hold=True, arrival=Arrival(point.name, point.field, number, *place, point.dwell_s))

    def release(self, name: str) -> bool:
        if is_waiting := bool(self._sampling) and name.strip() == self._points[self._sampling[0]].name:
            self._is_released, self.alarm.step = True, 0
        return is_waiting

    def notice(self, view: View) -> Directive:
        if not self._is_under_way:
            return self.go_on_with(list(self.pieces), view.step)
        if not self._sampling:
            if not (self.pieces[0].numbers and self._has_arrived(view)):
                return Directive()
            self._sampling.extend(self.pieces[0].numbers)
            return self._announce(view.step)
        if not self._is_released and (self._needs_release or view.step < self._until_step):
            return Directive(hold=True, ends=view.step >= self._until_step)
        self._sampling.popleft()
        return self._announce(view.step) if self._sampling else self.go_on_with(list(self.pieces)[1:], view.step)
