"""A harvest that an agent steers, a stamp at a time: in an environment, or as a driver plugin in the batch loop."""

from functools import cached_property

from acres_ros.control.reference_driver import fill_request
from acres_ros.core.records import Bytes, rows
from acres_ros.episode.harvest import Given, HarvestBatch
from acres_ros.episode.harvest_observer import HarvestObserver, Instruments
from acres_ros.missions.harvest.foreman import is_held_too_long
from acres_ros.missions.harvest.mission import HarvestMission, Sheet
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.sim.camera import Camera


class SteeredHarvest:
    """Read `observer`, fill `request` and `tools`, then call `decide` and `move`.

    Of the reference's first route it takes only the time limit and the places of the traffic.
    """

    def __init__(self, mission: HarvestMission, sheet: Sheet, route: Route) -> None:
        guard = mission.guard(is_steered=True) if mission.is_shielded else None
        self.mission, self.route, harvester = mission, route, mission.harvester(sheet, route)
        self.batch = HarvestBatch(mission.settings, sheet.job, harvester, route, guard)
        self.own, self.account, self._given = harvester.own, self.batch.crew.monitors.state, rows(Given, 1)
        self.request, self.tools = self._given[0].request, self._given[0].tools
        self.sensed = (self.own.senses, self.own.machine.report, self.own.machine.weather)
        instruments = Instruments(*self.sensed, self.account, harvester.scan, self.picture)
        self.observer = HarvestObserver(mission.settings, mission.briefing(sheet, route), instruments)
        self.observer.update(0, False)

    @property
    def step(self) -> int:
        return int(self.own.plant.step)

    @cached_property
    def _camera(self) -> Camera:
        mission = self.mission
        return Camera(mission.settings.harvest.camera, self.batch.harvester, mission.farm, mission.day.has_low_sun)

    def picture(self, zoom: int = 1) -> Bytes:
        return self._camera.picture(zoom)

    def brake(self) -> None:
        """Asks for a stop with the steering held, the header up and the auger off."""
        cab = self.mission.settings.cab()
        fill_request(cab.driver, cab.vehicle, float(self.request.steering.cmd), 0.0, self.request)
        self.tools.header_down = self.tools.auger_on = False

    def decide(self) -> Directive:
        """Passes the commands through the shield and the gear manager."""
        self.batch.decide(self._given)
        held_steps = int(self.batch.crew.shield.state.held_steps)
        directive = Directive(ends=is_held_too_long(self.mission.settings.harvest.passes, self.step, held_steps))
        self.batch.obey(directive)
        return directive

    def move(self) -> bool:
        """One step; False at the end."""
        running = self.batch.advance(1, self._given)
        self.observer.update(self.step, bool(self.batch.crew.shield.state.blocked))
        return running
