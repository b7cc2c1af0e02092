"""The grain carts of a harvest that an agent runs. They come only when it calls one."""

from collections.abc import Sequence
from typing import cast

from acres_ros.control.drivers.base import Driver
from acres_ros.control.supervisor import Directive, TeamSupervisor, View
from acres_ros.routing.route import Route
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.team import TeamEpisode
from acres_ros.tasks.harvest.carts.mission import Hauling
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.mission import HarvestMission


class CalledCarts(TeamSupervisor):
    """A call holds for the present order and all later ones, until the tank has been emptied."""

    def __init__(self, mission: HarvestMission, reference: Plan, driver: Driver) -> None:
        team = cast(Hauling, mission.team)
        self.plan, self._dispatcher, self._control = team.dispatch(reference)
        self.traffic, self.kept_free = self._control.traffic, self._dispatcher.kept_free
        self.episode = TeamEpisode(team, self.plan._replace(supervisor=self), driver)
        self.is_called = self.has_emptied = False
        self._dispatcher.comes_however_late = True

    def call(self) -> None:
        self.is_called = self._dispatcher.is_wanted = True

    def cancel(self) -> None:
        self.is_called = self._dispatcher.is_wanted = False

    @property
    def status(self) -> str:
        """Whether a called cart will meet the combine on its present order."""
        return "coming" if self._dispatcher.keeper else "called" if self.is_called else "not_called"

    def follow_with(self, route: Route, crop: Crop) -> None:
        """The combine's new route, from the next step."""
        self._control.locate(self.episode.views)
        self._dispatcher.take_trip(route, crop)
        self._dispatcher.is_wanted = self.is_called
        self._control.clear()

    def answer_all(self, views: Sequence[View]) -> dict[int, Directive]:
        dispatcher = self._dispatcher
        dispatcher.told, dispatcher.is_over = {}, self.episode.episodes[0].judge.has_ended
        is_due = self._control.observe(views)
        if dispatcher.keep_station(views):
            self.cancel()
            self.has_emptied = True
        if is_due:
            dispatcher.lead(views)
            self._control.clear()
        return dispatcher.told
