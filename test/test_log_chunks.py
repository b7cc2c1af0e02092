"""We put a log's chunks together and take them apart ourselves. The `mcap` library is the independent reader."""

import numpy as np
import pytest
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message
from mcap.stream_reader import StreamReader, breakup_chunk, get_chunk_data_stream

from acres_ros.logs.blocks import runs_of
from acres_ros.logs.cdr import STEP_NS
from acres_ros.logs.chunk_reading import records_in
from acres_ros.logs.writer import LogWriter
from acres_ros.runtime import topics

TOPICS = (topics.CLOCK, topics.ODOMETRY, topics.FIX, topics.DIRECTIVE, topics.MAP)


@pytest.fixture(params=range(5))
def written(request, tmp_path):
    """Blocks of any length, with messages of several sizes, gaps, and a topic that has none."""
    random, end, sent = np.random.default_rng(request.param), 0, []
    writer = LogWriter(tmp_path / "log.mcap", TOPICS, b"a farm")
    for length in random.integers(1, 30, 12).tolist():
        steps = {
            step: {topic: random.bytes(4 * random.integers(1, 4)) for topic in TOPICS[:-1] if random.random() < 0.7}
            for step in range(end, end + length)
        }
        writer.write(runs_of(steps), end, end := end + length)
        sent += [(f"/{topic.name}", step * STEP_NS, data) for step, own in steps.items() for topic, data in own.items()]
    writer.close({"status": "complete"})
    with (tmp_path / "log.mcap").open("rb") as file:
        yield file, sent


def test_the_library_seeks_any_time_and_topic_by_the_summary(written):
    file, sent = written
    reader = SeekingReader(file, validate_crcs=True)
    for first, end, name in ((0, 999, None), (7, 8, None), (40, 95, "/vehicle/odom"), (0, 999, "/map")):
        found = reader.iter_messages(name and [name], starting_at=first * STEP_NS, ending_before=end * STEP_NS)
        wanted = [each for each in sent if first <= each[1] // STEP_NS < end and name in (None, each[0])]
        assert [(channel.topic, message.log_time, message.data) for _, channel, message in found] == wanted
    assert reader.get_summary().statistics.message_count == len(sent)
    assert [each.data for each in reader.iter_attachments()] == [b"a farm"]
    assert [each.metadata for each in reader.iter_metadata()] == [{"status": "complete"}]


def test_each_entry_of_a_message_index_points_at_its_message(written):
    file, sent = written
    count = 0
    for record in StreamReader(file, emit_chunks=True).records:
        if isinstance(record, Chunk):
            stream, size = get_chunk_data_stream(record)
            content = stream.read(size)
        for time_ns, offset in getattr(record, "records", []):
            head = content[offset], content[offset + 9 : offset + 11], content[offset + 15 : offset + 23]
            assert head == (5, record.channel_id.to_bytes(2, "little"), time_ns.to_bytes(8, "little"))
            count += 1
    assert count == len(sent)


def test_a_chunk_gives_the_librarys_records_without_the_unwanted(written):
    chunks = [each for each in StreamReader(written[0], emit_chunks=True).records if isinstance(each, Chunk)]
    assert len(chunks) == 12
    for chunk in chunks:
        theirs = [each for each in breakup_chunk(chunk) if isinstance(each, Channel | Message)]
        assert list(records_in(chunk, ())) == theirs
        assert list(records_in(chunk, {2})) == [each for each in theirs if getattr(each, "channel_id", 0) != 2]
