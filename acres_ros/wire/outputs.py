"""Everything that the simulator publishes for one stamp, in the graph and in the batch loop's log alike."""

from acres_ros.farm.source import Datum
from acres_ros.sim.harvester import HarvesterState
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import Plant
from acres_ros.vehicle.signals import Ranges, Senses
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME, encode, restamped, stamp
from acres_ros.wire.messages import encode_fix, encode_odometry, encode_record
from acres_ros.wire.scans import encode_scan
from acres_ros.wire.topics import Messages

_CLOCK = encode(topics.CLOCK, clock=stamp(0))


class SimulatorOutputs:
    def __init__(self, sensors: Sensors, datum: Datum) -> None:
        self._sensors, self._to_wgs84 = sensors, datum.to_wgs84()

    def encode(self, plant: Plant, senses: Senses, scan: Ranges | bytes) -> Messages:
        """Odometry comes first, since the driver waits for it. The scan may be a message already."""
        step, odometry = int(plant.step), senses.odometry
        messages = {
            topics.ODOMETRY: encode_odometry(step, odometry, self._sensors),
            topics.GEAR_REPORT: encode_record(topics.GEAR_REPORT, step, senses.gear),
            topics.ULC_REPORT: encode_record(topics.ULC_REPORT, step, senses.ulc),
            topics.STEERING_REPORT: encode_record(topics.STEERING_REPORT, step, senses.steering),
            topics.TRUTH: encode_record(topics.TRUTH, step, plant.truth, MAP_FRAME),
            topics.SCAN: scan if isinstance(scan, bytes) else encode_scan(step, scan, self._sensors),
            topics.CLOCK: restamped(_CLOCK, step),
        }
        if step % topics.FIX.every == 0:
            lon_deg, lat_deg = self._to_wgs84.transform(float(odometry.x_m), float(odometry.y_m))
            messages[topics.FIX] = encode_fix(step, lon_deg, lat_deg, odometry.position_variance_m2)
        return messages

    def encode_harvester(self, own: HarvesterState, scan: Ranges) -> Messages:
        step, records = int(own.plant.step), (own.machine.report, own.machine.weather, own.machine.truth)
        own_topics = {
            topic: encode_record(topic, step, each) for topic, each in zip(topics.OF_COMBINE, records, strict=True)
        }
        return own_topics | self.encode(own.plant, own.senses, scan)
