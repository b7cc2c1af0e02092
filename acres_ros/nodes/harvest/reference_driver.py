"""The combine's driver as a node."""

from acres_ros.control.combine_driver import CombineDriver, drive_combine
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.episode.harvest_settings import HarvestSettings
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.routing.route import Route
from acres_ros.vehicle.combine import CombineCmd, CombineReport, Weather
from acres_ros.vehicle.signals import Commands, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_odometry, decode_record, encode_commands, encode_record
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.topics import Messages


class ReferenceDriver(SteppedNode):
    settings: HarvestSettings

    def __init__(self) -> None:
        super().__init__("reference_driver")
        self._cab, self._drive = self.settings.cab(), pinned(drive_combine)
        self._senses = new(Senses)
        self._report = new(CombineReport)
        self._weather = new(Weather)
        self._records = {
            topics.STEERING_REPORT: self._senses.steering,
            topics.ULC_REPORT: self._senses.ulc,
            topics.COMBINE_REPORT: self._report,
            topics.WEATHER: self._weather,
        }
        self.offer((*topics.REQUESTS, topics.COMBINE_CMD, topics.WORK))
        self.join((topics.ROUTE, topics.ODOMETRY, *self._records), self.directives)

    def start(self, latched: Messages) -> None:
        self._request, self._tools = new(Commands), new(CombineCmd)
        self._follow(decode_route(latched[topics.ROUTE]))

    def _follow(self, route: Route) -> None:
        self._driver, self._work = new(CombineDriver), self.settings.work(route)

    def answer(self, step: int, messages: Messages) -> Messages:
        if route := directive_in(messages).route:
            self._follow(route)
        decode_odometry(messages[topics.ODOMETRY], self._senses.odometry)
        for topic, record in self._records.items():
            decode_record(topic, messages[topic], record)
        self._drive(
            self._cab, self._work, self._driver, self._senses, self._report, self._weather, self._request, self._tools
        )
        own = {topics.COMBINE_CMD: self._tools, topics.WORK: self._driver.state}
        return encode_commands(topics.REQUESTS, step, self._request) | {
            topic: encode_record(topic, step, record) for topic, record in own.items()
        }
