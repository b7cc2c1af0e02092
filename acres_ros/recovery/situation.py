"""What a mode is given at a stop."""

from typing import Any

from acres_ros.llm.tools import BadCall, Picture
from acres_ros.recovery.documents import Menu, Option, StuckReport
from acres_ros.recovery.menu import Offers
from acres_ros.recovery.scene import Scene
from acres_ros.routing.route import NoRoute


class Situation:
    """Its methods raise `BadCall`, with a reason that a model can act on."""

    def __init__(
        self, scene: Scene, offers: Offers, report: StuckReport, skipped: list[str], history: list[Any]
    ) -> None:
        self._scene, self._offers, self.report, self.skipped, self.history = scene, offers, report, skipped, history
        self.fields_left = [name for name in (offers.field, *offers.fields_ahead) if name]
        self.progress = round(scene.progress_m / scene.route.legs[-1].end_m, 2)  # Of the present route
        self.transcript: list[str] = []  # Is kept with the decision

    @property
    def menu(self) -> Menu:
        left_s = round(self._scene.route.time_limit_s - self.report.time_s)
        return Menu(time_left_s=left_s, options=[offer.option for offer in self._offers.offers.values()])

    def option(self, name: str) -> Option:
        """By its id. The name of a kind, such as `wait`, gives the first of that kind."""
        options = self.menu.options
        for option in (
            *(each for each in options if each.id == name),
            *(each for each in options if each.option == name),
        ):
            return option
        raise BadCall(f"{name!r:.80} is not on the menu. Choose one of: {', '.join(each.id for each in options)}.")

    def picture(self, view: str, radius_m: float | None = None) -> Picture:
        """`map` or `lidar`."""
        from acres_ros.recovery import views  # Matplotlib would delay the start.

        if view not in ("map", "lidar"):
            raise BadCall(f"There is no view {view!r:.80}. Choose map or lidar.")
        draw = views.map_picture if view == "map" else views.lidar_picture
        return draw(self._scene, radius_m or self._scene.context.settings.view_m)

    def travel_table(self) -> dict[str, float | None]:
        return self._offers.travel_table(self.fields_left + self.skipped)

    def new_plan(self, fields: list[str]) -> Option:
        """A route from here to these of the fields that are left or were skipped, and home."""
        allowed = self.fields_left + self.skipped
        if len(set(fields)) < len(fields) or not set(fields) <= set(allowed):
            raise BadCall(f"A new plan takes each of these fields at most once: {allowed}.")
        try:
            return self._offers.new_plan(fields)
        except NoRoute as refusal:
            raise BadCall(f"That plan is refused: {refusal}") from refusal
