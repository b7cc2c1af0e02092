"""Our nodes pass messages to each other by quicker ways, which nobody else may notice."""

import numpy as np
import pytest
from graph_support import launched, messages_in
from support import MISSION, in_release, needs_ros

from acres_ros.logs.cdr import decode, encode
from acres_ros.runtime import topics

pytestmark = needs_ros


def steps_of(heard):
    return [round(10 * (message.header.stamp.sec + message.header.stamp.nanosec / 1e9)) for _, message in heard]


@pytest.mark.parametrize("composed", [True, in_release(False)])
def test_a_stranger_who_comes_and_goes_hears_every_step_and_changes_nothing(
    batch_run, small_file, tmp_path, probe, composed
):
    parcels = probe.collect(topics.INBOX, "/reference_driver")
    with launched(**MISSION, farm=small_file, out=tmp_path, composed=composed, rate=60, until="") as launcher:
        probe.until(lambda: len(parcels) > 50 or composed)
        odometries, commands = probe.collect(topics.ODOMETRY), probe.collect(topics.COMMANDS.ulc)
        probe.until(lambda: len(odometries) > 200 and len(commands) > 200)
        for subscription in list(probe.node.subscriptions):
            probe.node.destroy_subscription(subscription)
        launcher.communicate(timeout=300)
    assert launcher.returncode == 0 and messages_in(tmp_path) == messages_in(batch_run)
    assert all((np.diff([step for step in steps_of(heard) if step]) == 1).all() for heard in (odometries, commands))
    assert any("/vehicle/odom " in parcel.contents for _, parcel in parcels) != composed


@pytest.mark.parametrize("seed", range(8))
def test_a_parcel_is_a_proper_message_and_gives_back_what_was_put_in(ros_environment, probe, seed):
    from acres_ros.ros.nodes.parcels import packed, unpacked

    random = np.random.default_rng(seed)
    names = [f"/farm/{'t' * random.integers(1, 9)}" for _ in range(seed)]
    messages = [encode(topics.RELEASE, data="x" * random.integers(300)) for _ in names]
    parcel = packed(names, messages)
    assert unpacked(parcel) == list(zip(names, messages, strict=True))
    assert decode(topics.INBOX, parcel).data.tobytes() == b"".join(messages)
