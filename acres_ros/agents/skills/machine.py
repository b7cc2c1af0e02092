"""The combine in the batch loop, with its observer and its log. It drives the routes that it is given."""

import sys
import time
from contextlib import redirect_stdout
from functools import cached_property

from acres_ros.agents.skills.card import SkillsCard, Transcript
from acres_ros.core.records import Bytes, rows
from acres_ros.episode.harvest import HarvestBatch, Stamp
from acres_ros.episode.harvest_observer import HarvestObserver, Instruments
from acres_ros.missions.harvest.foreman import is_held_too_long, steps_between_wakes
from acres_ros.missions.harvest.mission import HarvestMission, Sheet
from acres_ros.missions.harvest.run import result_of, stamp_messages
from acres_ros.missions.logs import encode_plan
from acres_ros.missions.recording import Recording
from acres_ros.missions.results import Ending, Result
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.sim.camera import Camera
from acres_ros.wire import topics
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.routes import encode_directive


class Machine:
    """Of the reference's route it takes only the time limit and the places of the traffic. It starts on `parked`."""

    def __init__(
        self, mission: HarvestMission, sheet: Sheet, reference: Route, parked: Route, recording: Recording | None
    ) -> None:
        self._mission, self._reference, self.transcript = mission, reference, Transcript()
        harvester, guard = mission.harvester(sheet, reference), mission.guard() if mission.is_shielded else None
        parked = parked.with_figures(time_limit_s=reference.time_limit_s)
        self._batch = HarvestBatch(mission.settings, sheet.job, harvester, parked, guard)
        self._steps = steps_between_wakes(mission.settings.harvest.passes)
        self._batch.trace, self._stamps = rows(Stamp, self._steps + 1), rows(Stamp, 1)
        self._stamp, self._directive = self._stamps[0], Directive(route=parked)
        own, self.driver = self._stamp.own, self._stamp.crew.driver
        self.odometry, self.report = own.senses.odometry, own.machine.report
        sensed = (own.senses, self.report, own.machine.weather, self._stamp.crew.monitors.state)
        self.briefing = mission.briefing(sheet, reference)
        self.observer = HarvestObserver(mission.settings, self.briefing, Instruments(*sensed, harvester.scan))
        self._outputs, self._started_s = SimulatorOutputs(mission.settings.sensors, mission.farm.datum), time.time()
        self._batch.advance(0)
        self._take(0)
        self._recording = recording
        if self._recording:
            self._recording.start(encode_plan(mission, reference, sheet.as_json()))
            self._recording.card = SkillsCard(mission, sheet, reference, self.transcript)

    @property
    def running(self) -> bool:
        return self._batch.running

    @property
    def step(self) -> int:
        return int(self._stamp.own.plant.step)

    @cached_property
    def _camera(self) -> Camera:
        mission = self._mission
        return Camera(mission.settings.harvest.camera, self._batch.harvester, mission.farm, mission.day.has_low_sun)

    def picture(self, zoom: int) -> Bytes:
        return self._camera.picture(zoom)

    def follow(self, route: Route) -> None:
        """From the next step."""
        self._directive = Directive(route=route)

    def _take(self, step: int) -> None:
        batch, stamp = self._batch, self._stamp
        if step < batch.harvester.own.plant.step or batch.running:
            self._stamps[0] = batch.trace[step % len(batch.trace)]
        else:  # The last stamp is never answered, so the trace lacks it.
            stamp.own, stamp.crew, stamp.ranges_m = batch.harvester.own, batch.crew, batch.harvester.scan()
        self.observer.update(step, bool(stamp.crew.shield.state.blocked))

    def _log(self) -> None:
        directive, self._directive, stamp = self._directive, Directive(), self._stamp
        if self._recording:
            messages = stamp_messages(self._outputs, stamp.own, stamp.crew, stamp.ranges_m)
            self._recording.add(messages | {topics.DIRECTIVE: encode_directive(self.step, directive)})

    def advance(self) -> None:
        """About a second. A stamp is logged when it is left, since an order may still answer it."""
        if is_held_too_long(self._mission.settings.harvest.passes, self.step, self._stamp.crew.shield.state.held_steps):
            self._directive = Directive(ends=True)
        self._batch.obey(self._directive)
        self._batch.advance(self._steps)
        for step in range(self.step + 1, int(self._batch.harvester.own.plant.step) + 1):
            self._log()
            self._take(step)

    def finish(self, ending: Ending) -> Result:
        """The summary goes to standard error, since standard output may carry a protocol."""
        if not self._recording:
            wall_s = time.time() - self._started_s
            return result_of(self._mission, self._reference, self._batch, wall_s, ending) | self.transcript.keys()
        self._log()
        with redirect_stdout(sys.stderr):
            return self._recording.finish(ending)
