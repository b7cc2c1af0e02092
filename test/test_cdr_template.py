"""The quick encoders against rosbags, which writes and reads the same messages field by field."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from acres_ros.core.records import new, values_of
from acres_ros.logs.cdr import decode, serialised, step_of
from acres_ros.logs.messages import Codec, columns_in, encode_odometry, fill_odometry, fill_record
from acres_ros.logs.views import STAMPED_POSE, encode_transform
from acres_ros.runtime import topics
from acres_ros.runtime.status import MissionState
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.signals import HARVEST_STATE, HARVEST_TRUTH, HarvestState, HarvestTruth
from acres_ros.vehicle.signals import GearReport, Odometry, ShieldState, SteeringCmd, SteeringReport, UlcCmd

KINDS = {
    topics.TRUTH: Truth,
    topics.STATE: MissionState,
    topics.SHIELD: ShieldState,
    topics.GEAR_REPORT: GearReport,
    topics.STEERING_REPORT: SteeringReport,
    topics.COMMANDS.steering: SteeringCmd,
    topics.COMMANDS.ulc: UlcCmd,
    HARVEST_TRUTH: HarvestTruth,
    HARVEST_STATE: HarvestState,
}


def filled(kind):
    record = new(kind)
    for name, value in zip(record.dtype.names, np.random.default_rng(0).uniform(1, 100, 99), strict=False):
        record[name] = value
    return record


@pytest.mark.parametrize("frame", ["", "map", "base_footprint"])
@pytest.mark.parametrize("topic", KINDS, ids=lambda topic: topic.name)
def test_a_record_has_the_bytes_that_rosbags_gives_it(topic, frame):
    record, again, quickly = filled(KINDS[topic]), new(KINDS[topic]), new(KINDS[topic])
    (data,) = Codec({replace(topic, frame=frame): record}).encode(1234).values()
    Codec({topic: quickly}).decode({topic: data})
    fill_record(again, message := decode(topic, data))
    assert (serialised(message), message.header.frame_id, step_of(data)) == (data, frame, 1234)
    assert values_of(again) == values_of(record) == values_of(quickly)


def test_odometry_is_read_in_either_byte_order_and_gives_its_transform(settings):
    odometry, by_fields, quickly = filled(Odometry), new(Odometry), new(Odometry)
    message = decode(topics.ODOMETRY, data := encode_odometry(7, odometry, settings.sensors))
    fill_odometry(by_fields, message, keeps_tilt=True)
    big = get_typestore(Stores.ROS2_JAZZY).serialize_cdr(message, topics.ODOMETRY.type, little_endian=False)
    Codec({topics.ODOMETRY: quickly}).take(topics.ODOMETRY, bytes(big))
    assert values_of(by_fields) == values_of(quickly) == values_of(odometry)
    pose = columns_in(topics.ODOMETRY, np.frombuffer(data, f"V{len(data)}"), STAMPED_POSE)
    (moved,) = decode(topics.TF, encode_transform({"": pose}).tobytes()).transforms
    assert (moved.header, moved.transform.rotation) == (message.header, message.pose.pose.orientation)
    assert [getattr(moved.transform.translation, axis) for axis in "xyz"] == [odometry[f"{axis}_m"] for axis in "xyz"]
