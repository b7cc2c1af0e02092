"""Logs as other tools read them, and what we derive from them."""

import csv
import json
import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely
from mcap.reader import make_reader
from mcap.writer import Writer
from mcap_ros2.decoder import DecoderFactory
from rosbags.convert import convert
from rosbags.highlevel import AnyReader
from ruamel.yaml import YAML
from support import ROOT, acres, lon_lat, result_in

from acres_ros.core.errors import BadInput
from acres_ros.logs.cdr import decode, encode
from acres_ros.logs.exporting import export
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.reader import LogReader
from acres_ros.logs.rescoring import rescore, salvage
from acres_ros.logs.verifying import verify
from acres_ros.runtime import topics
from acres_ros.runtime.status import Ending
from acres_ros.runtime.task import logged_topics


@pytest.fixture(scope="module")
def log(batch_run):
    return batch_run / "episode.mcap"


def rewritten(log, path, change, namespace=""):
    """As a bag: no attachment and no metadata. `change` maps the list of (topic, time, data) to another."""
    with log.open("rb") as source, path.open("wb") as file:
        reader, writer = make_reader(source), Writer(file)
        writer.start("ros2")
        channels = {
            c.topic: writer.register_channel(namespace + c.topic, "cdr", 0)
            for c in reader.get_summary().channels.values()
        }
        for topic, time_ns, data in change([(c.topic, m.log_time, m.data) for _, c, m in reader.iter_messages()]):
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def altering(topic, step, **values):
    def altered(data):
        fields = vars(replace(decode(topic, data), **values))
        return encode(topic, **{name: value for name, value in fields.items() if name[0].islower()})

    return lambda entries: [
        (n, t, altered(d) if (n, t) == (f"/{topic.name}", step * 10**8) else d) for n, t, d in entries
    ]


def rescored(path, out, farm=""):
    rescore(LoggedMission(path, str(farm)), out)
    return json.loads((out / "result.json").read_bytes())


def read_by_rosbags(path):
    with AnyReader([path]) as reader:
        return [(about.topic, reader.deserialize(data, about.msgtype)) for about, _, data in reader.messages()]


@pytest.mark.release
def test_two_other_readers_decode_every_channel(batch_run, log):
    with log.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        by_mcap = [(channel.topic, message) for _, channel, _, message in reader.iter_decoded_messages()]
        channels = {channel.topic for channel in reader.get_summary().channels.values()}
        assert reader.get_header().profile == "ros2"
    result = result_in(batch_run)
    for messages in (by_mcap, read_by_rosbags(log)):
        counts, last, steps = Counter(topic for topic, _ in messages), dict(messages), round(result["time_s"] * 10)
        assert counts.keys() == channels
        assert (counts["/scan"], counts["/vehicle/ulc/cmd"], counts["/mission/route"]) == (steps + 1, steps, 1)
        assert last["/sim/truth"].distance_m == result["distance_m"]
        fix = last["/vehicle/gps/fix"]
        assert (fix.longitude, fix.latitude) == pytest.approx((11.00054, 48.00022), abs=5e-5)  # Home
        assert last["/tf"].transforms[0].transform.translation.x == last["/vehicle/odom"].pose.pose.position.x
        grid = last["/map"]

        def occupancy(x_m, y_m, grid=grid):
            corner, cell_m = grid.info.origin.position, grid.info.resolution
            return grid.data[int((y_m - corner.y) / cell_m) * grid.info.width + int((x_m - corner.x) / cell_m)]

        assert (occupancy(40, 15), occupancy(-30, -25), occupancy(0, -25)) == (100, 35, 0)  # Barn, crop and lane
        assert {marker.text for marker in last["/markers"].markers} == {"", "3", "22E5", "1.0"}


def test_the_viewers_configs_name_topics_that_exist():
    names = {topic.name for topic in logged_topics({})}
    rviz, foxglove = ((ROOT / "config" / "viewers" / name).read_text() for name in ("scouting.rviz", "foxglove.json"))
    shown = {display["Topic"]["Value"] for display in YAML().load(rviz)["Visualization Manager"]["Displays"]}
    panels = json.loads(foxglove)["configById"].values()
    shown |= {name[1:] for panel in panels for name in panel.get("topics", ())}
    shown |= {path["value"][1:].split(".")[0] for panel in panels for path in panel.get("paths", ())}
    assert len(shown) == 8
    assert shown <= names


def test_the_foxglove_map_is_translucent():
    """Foxglove applies `alpha` only to its fixed palettes, and its default mode is `custom`."""
    layout = json.loads((ROOT / "config" / "viewers" / "foxglove.json").read_text())
    ground = layout["configById"]["3D!farm"]["topics"]["/map"]
    assert ground["colorMode"] in ("map", "costmap", "raw") and ground["alpha"] < 1


def test_the_log_alone_gives_the_live_result_and_repeats(batch_run, log, tmp_path):
    (copy := tmp_path / "copy.mcap").write_bytes(log.read_bytes())
    done = acres("replay", copy, "--rescore", "--verify", "--out", tmp_path, env=os.environ)  # Another hash seed
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "result.json").read_bytes() == (batch_run / "result.json").read_bytes()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.release
def test_a_rosbag2_folder_gives_the_same_result_with_its_farm(batch_run, log, small_file, tmp_path, storage):
    convert([log], tmp_path / "bag", storage, 9, None, "file", None, None, (), (), (), ())
    assert rescored(tmp_path / "bag", tmp_path, small_file) == result_in(batch_run) | {"wall_s": None}
    with pytest.raises(BadInput, match="--farm"):
        LoggedMission(tmp_path / "bag")
    with pytest.raises(BadInput, match="has the hash"):
        LoggedMission(tmp_path / "bag", "demo")
    if storage == "sqlite3":  # The file alone, and the folder of a recorder that was killed
        (tmp_path / "bag" / "metadata.yaml").unlink()
        (bare,) = (tmp_path / "bag").iterdir()
        assert rescored(bare, tmp_path, small_file) == result_in(batch_run) | {"wall_s": None}
        assert LoggedMission(tmp_path / "bag", str(small_file)).log.setup == LoggedMission(log).log.setup
        bare.write_bytes(bare.read_bytes()[:500_000])
        with pytest.raises(BadInput, match="damaged"):
            rescored(bare, tmp_path, small_file)


def test_a_bag_may_have_a_namespace_repeats_disorder_and_a_false_verdict(batch_run, log, small_file, tmp_path):
    def as_recorded(entries):
        lag_ns = {name: random.Random(name).randrange(6 * 10**9) for name, _, _ in entries}
        entries = altering(topics.STATE, 50, status=2)(entries) + [entry for entry in entries if entry[1] == 0]
        return sorted(((name, 17 * 10**17 + t + lag_ns[name], data) for name, t, data in entries), key=lambda e: e[1])

    bag = rewritten(log, tmp_path / "bag.mcap", as_recorded, "/robot")
    assert rescored(bag, tmp_path, small_file) == result_in(batch_run) | {"wall_s": None}


@pytest.mark.parametrize("step", [0, 700])
def test_a_bag_that_lacks_a_step_is_refused(log, small_file, tmp_path, step):
    bag = rewritten(
        log, tmp_path / "a.mcap", lambda entries: [e for e in entries if e[:2] != ("/sim/truth", step * 10**8)]
    )
    with pytest.raises(BadInput, match=f"lacks step {step} of sim/truth"):
        rescored(bag, tmp_path, small_file)


@pytest.mark.parametrize("topic", [topics.COMMANDS.steering, topics.COMMANDS.ulc])
def test_one_altered_command_is_caught_at_the_step_after_it(log, small_file, tmp_path, topic):
    bag = rewritten(log, tmp_path / "a.mcap", altering(topic, 333, cmd=0.123))
    same, text = verify(LoggedMission(bag, str(small_file)))
    assert not same
    assert text.startswith("Step 334 differs first")


@pytest.mark.parametrize("seed", range(3))
def test_a_cut_log_is_read_to_its_last_whole_chunk_and_can_be_closed(log, tmp_path, seed):
    with log.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    assert max(chunk.message_end_time - chunk.message_start_time for chunk in chunks) < 10 * 10**9
    number = random.Random(seed).randrange(3, 20)
    size = chunks[number].chunk_start_offset + random.Random(seed).randrange(chunks[number].chunk_length)
    (cut := tmp_path / "episode.mcap").write_bytes(log.read_bytes()[:size])
    result = rescored(cut, tmp_path / "again")
    assert result["status"] == "interrupted"
    assert result["time_s"] == pytest.approx(chunks[number - 1].message_end_time / 1e9, abs=0.11)

    salvage(LoggedMission(cut).writing_to(tmp_path), Ending("node_failed", "why"), cut)
    salvaged = {"status": "node_failed", "reason": "why", "assumed_ground_m": None}  # Only the whole log tells that.
    salvaged["machines"] = [result["machines"][0] | {"status": "node_failed", "waiting_s": None}]
    assert json.loads((tmp_path / "result.json").read_bytes()) == result | salvaged
    assert dict(read_by_rosbags(cut))["/sim/truth"].distance_m == result["distance_m"]


@pytest.mark.parametrize("words", [["export"], ["replay", "--rescore"], ["replay", "--verify"]])
def test_a_command_on_a_cut_log_says_where_it_stops_and_exits_1(log, tmp_path, words):
    with log.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    (tmp_path / "cut.mcap").write_bytes(log.read_bytes()[: chunks[4].chunk_start_offset + 10])
    done = acres(*words, "cut.mcap", cwd=tmp_path)
    assert done.returncode == 1
    stop_s = float(done.stderr.partition("cut.mcap is cut short: it stops at ")[2].split()[0])
    assert stop_s == pytest.approx(chunks[3].message_end_time / 1e9, abs=0.11)


def test_a_bag_is_cut_short_only_if_it_stops_before_its_mission(log, tmp_path):
    for end_ns, is_cut in ((10**9, True), (10**15, False)):
        bag = rewritten(log, tmp_path / "a.mcap", lambda entries, end_ns=end_ns: [e for e in entries if e[1] < end_ns])
        reader = LogReader(bag)
        assert [*reader.steps(topics.TRUTH)]
        assert bool(reader.shortfall()) == is_cut


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: b"not a log at all", "not an MCAP file"),
        (lambda data: data[:300], "cut short"),
        (lambda data: data[:8], "cut short"),
    ],
)
def test_a_bad_log_is_named(log, tmp_path, spoil, message):
    (tmp_path / "a.mcap").write_bytes(spoil(log.read_bytes()))
    with pytest.raises(BadInput, match=message):
        rescored(tmp_path / "a.mcap", tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_damage_within_a_closed_log_is_never_taken_for_a_cut(log, tmp_path, seed):
    data, chance = log.read_bytes(), random.Random(seed)
    with log.open("rb") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[3 + seed]
    in_chunk = chunk.chunk_start_offset + chance.randrange(chunk.chunk_length - 2000)
    over_records = [offset - chance.randrange(1000) for offset in chunk.message_index_offsets.values()]
    for start in (in_chunk, *over_records):
        (tmp_path / "a.mcap").write_bytes(data[:start] + bytes(2000) + data[start + 2000 :])
        with pytest.raises(BadInput, match="damaged"):
            list(LogReader(tmp_path / "a.mcap").steps(topics.TRUTH))


def test_the_export_holds_every_step_and_the_route_in_wgs84(batch_run, log, tmp_path):
    export(LoggedMission(log), tmp_path)
    with (tmp_path / "steps.csv").open(encoding="utf-8") as file:
        rows, result = list(csv.DictReader(file)), result_in(batch_run)
    assert (len(rows), float(rows[-1]["fuel_j"])) == (round(result["time_s"] * 10) + 1, result["fuel_j"])
    assert list(dict.fromkeys(row["field"] for row in rows if row["phase"] == "scout")) == result["order"]
    *legs, driven = json.loads((tmp_path / "route.geojson").read_bytes())["features"]
    assert [leg["properties"]["kind"] for leg in legs] == ["goto", "scout"] * 3 + ["return"]
    assert driven["properties"]["length_m"] == pytest.approx(result["distance_m"], rel=0.005)
    home = shapely.get_coordinates(lon_lat(shapely.Point(40, 24)))[0]
    for start in (driven["geometry"]["coordinates"][0], [float(rows[0]["lon_deg"]), float(rows[0]["lat_deg"])]):
        np.testing.assert_allclose(start, home, atol=1e-7, rtol=0)
