"""A log between a start and an end, against the same part as the `mcap` library reads it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from support import acres

from acres_ros.control.supervisor import Directive
from acres_ros.core.errors import BadInput
from acres_ros.logs import reader
from acres_ros.logs.blocks import MessageBlocks
from acres_ros.logs.cdr import encode, header, restamped, stamp
from acres_ros.logs.excerpts import Excerpt
from acres_ros.logs.reader import LogReader
from acres_ros.logs.writer import LogWriter
from acres_ros.runtime import topics
from acres_ros.runtime.replay_arguments import ReplayArguments

LATCHED = (topics.SETUP, topics.ROUTE, topics.TF_STATIC)
LOGGED = (*LATCHED, topics.TF, topics.CLOCK, topics.STATE)
NEW_ROUTES, LAST = (0, 130, 131, 400), 700
STATE = encode(topics.RECORDED, stamp=stamp(0), frame_id="map").ljust(200, b"\0")  # Of a mission that goes on


def stamped(step, text):
    return encode(topics.MENU, header=header(step, ""), json=text)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Of 70 s, in some twenty chunks."""
    writer = LogWriter(path := tmp_path_factory.mktemp("long") / "episode.mcap", LOGGED, b"farm")
    blocks, first = MessageBlocks(), {topics.SETUP: stamped(0, "setup"), topics.TF_STATIC: b"mount"}
    for step in range(LAST + 1):
        messages = {topics.TF: np.random.default_rng(step).bytes(4000), topics.STATE: restamped(STATE, step)}
        messages[topics.CLOCK] = encode(topics.CLOCK, clock=stamp(step))
        if step in NEW_ROUTES:
            messages[topics.ROUTE] = stamped(step + (step > 0), f"route {step}")
        blocks.add(messages | ({} if step else first), Directive())
        if step % 35 == 0 or step == LAST:
            block = blocks.take()
            writer.write(block.runs, block.first, block.end)
    writer.close({"status": "cancelled"})
    return path


@pytest.fixture(scope="module")
def whole(log):
    with log.open("rb") as file:
        return [(m.log_time // 10**8, channel.topic, m.data) for _, channel, m in make_reader(file).iter_messages()]


def excerpt_of(path, **times):
    return Excerpt(LogReader(path), ReplayArguments.parse({"log": str(path), **times}))


def played(excerpt):
    return [(entry.name, entry.data) for _, _, entry in excerpt.messages(LOGGED)]


def expected(whole, first, last):
    latched = [f"/{topic.name}" for topic in LATCHED]
    held = {name: data for step, name, data in whole if step < first and name in latched}
    return [*held.items(), *((name, data) for step, name, data in whole if first <= step <= last)]


@settings(max_examples=25)
@given(st.integers(0, LAST) | st.sampled_from([130, 131, 132, 400, 401]), st.integers(0, 100))
def test_it_is_the_latched_messages_in_force_and_then_every_message_between_its_ends(log, whole, first, steps):
    excerpt = excerpt_of(log, start=f"{first / 10}", end=f"{(first + steps) / 10}")
    assert (played(excerpt), excerpt.shortfall()) == (expected(whole, first, first + steps), "")


def test_a_late_start_unpacks_few_chunks_even_of_a_log_that_was_cut(log, whole, tmp_path, monkeypatch):
    (cut := tmp_path / "cut.mcap").write_bytes(log.read_bytes()[:-200_000])
    unpacked, unpack = [], reader.records_in
    monkeypatch.setattr(reader, "records_in", lambda chunk, *how: unpacked.append(chunk) or unpack(chunk, *how))
    within = excerpt_of(cut, start="1:00", end="1:01")
    assert (played(within), within.shortfall()) == (expected(whole, 600, 610), "")
    assert 0 < len(unpacked) <= 5  # The first, the route's, the one before the start, and one or two more
    played(beyond := excerpt_of(cut, start="60"))
    assert "cut short" in beyond.shortfall()
    with pytest.raises(BadInput, match=r"The start is 69.0 s \(0:01:09\), but .* ends at 6\d\.\d s"):
        excerpt_of(cut, start="69").check()


def test_a_bag_is_cut_by_its_stamps_and_not_by_its_recorders_clock(whole, tmp_path, capsys):
    kept = [(step, name, data) for step, name, data in whole if name != "/tf"]
    with (bag := tmp_path / "bag.mcap").open("wb") as file:
        (writer := Writer(file)).start("ros2")
        channels = {f"/{topic.name}": writer.register_channel(f"/{topic.name}", "cdr", 0) for topic in LOGGED}
        for step, name, data in kept:
            writer.add_message(channels[name], 1_700_000_000 * 10**9 + step * 10**6, data, 0)
        writer.finish()
    assert played(excerpt_of(bag, start="20", end="45")) == expected(kept, 200, 450)
    excerpt_of(bag, start="70", end="1:00:00").check()
    assert "ends at 70.0 s (0:01:10), before the end" in capsys.readouterr().err
    with pytest.raises(BadInput, match=r"ends at 70\.0 s"):
        excerpt_of(bag, start="70.1").check()


def test_damage_before_the_start_is_not_taken_for_the_end(log, tmp_path):
    with log.open("rb") as file:
        at, data = make_reader(file).get_summary().chunk_indexes[5].chunk_start_offset, log.read_bytes()
    for spoilt in (bytes(9), b"\6" + b"\xff" * 8):
        (tmp_path / "a.mcap").write_bytes(data[:at] + spoilt + data[at + 9 :])
        with pytest.raises(BadInput, match="damaged"):
            excerpt_of(tmp_path / "a.mcap", start="60").check()


@pytest.mark.parametrize(("text", "seconds"), [("", 0), ("90", 90), ("2:05", 125), ("12:00:01.5", 43201.5)])
def test_a_time_is_seconds_or_a_clocks(text, seconds):
    assert ReplayArguments.parse({"log": "a", "start": text}).start_s == seconds


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--start=-5"], "Bad argument start: it takes seconds"),
        (["--end=1:75"], "Bad argument end: it takes seconds"),
        (["--start=nan"], "Bad argument start: it takes seconds"),
        (["--start=1:00", "--end=30"], "the end, 30, is before the start, 1:00"),
        (["--start=71"], "ends at 70.0 s"),
        (["--start=5", "--rescore"], "--start is for playing a log. --rescore"),
        (["--end=5", "--verify"], "--end is for playing a log. --verify"),
    ],
)
def test_a_bad_start_or_end_is_refused_before_anything_is_started(log, words, message):
    done = acres("replay", log, *words)
    assert (done.returncode, message in done.stderr, "starting" in done.stderr) == (2, True, False), done.stderr
