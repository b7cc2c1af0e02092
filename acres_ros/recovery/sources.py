"""A local planner's source: it plans the passes, may add to the report, and judges the options."""

from functools import lru_cache

from acres_ros.geometry.poses import Pose
from acres_ros.recovery.documents import Option, StuckReport
from acres_ros.recovery.lattice import Lattice, Pass
from acres_ros.recovery.scene import Scene
from acres_ros.routing.checks import least_room_m
from acres_ros.routing.route import Route

LATTICE = "lattice"


class PassSource:
    """Ours. A plugin's source gets one as its base, and needs only the methods that it changes."""

    def __init__(self) -> None:
        self._lattice = lru_cache(1)(Lattice)

    def plan_pass(self, scene: Scene, start: Pose, side: int) -> Pass | None:
        """On the left (1) or the right (-1). The executor checks it."""
        return self._lattice(scene).plan(start, side)

    def fill(self, scene: Scene, report: StuckReport) -> None:
        """May change the report."""

    def judge(self, scene: Scene, option: Option, route: Route | None) -> None:
        """Fills in the option's predictions. The route is the one that it would drive; a wait has none."""
        context, thing, option.judged_by = scene.context, scene.description, LATTICE
        if route is None:
            left_s = scene.route.planned_time_s * (1 - scene.progress_m / scene.route.legs[-1].end_m)
            option.predicted_time_s = round(left_s + (option.wait_s or 0))
            option.risk = (
                0.0 if thing.motion.moving else 0.5 if thing.kind == "person" or thing.motion.last_moved_s else 1.0
            )
            return
        near = route.path[: route.index_at((option.reverse_m or 0) * 2 + 2 * context.settings.view_m)]
        room_m = least_room_m(
            scene.seen_ground,
            context.shield.vehicle,
            near[route.index_at(option.reverse_m or 0) :],
            context.settings.view_m / 3,
        )
        option.predicted_room_m, option.predicted_time_s = round(room_m, 2), round(route.planned_time_s)
        option.risk = round(max(1 - room_m / context.settings.risk_room_m, 0.0), 2)
