"""ISOXML time logs, and how the operators' benchmark measures a way."""

import struct

import numpy as np
import pytest
from operators import in_metres, way_of
from shapely import LineString, box
from support import lon_lat

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.time_logs import TimeLog, read_logged_fields
from acres_ros.farm.source import Datum

FIELD = (
    '<PFD A="PFD1"><PLN A="1"><LSG A="1">'
    '<PNT C="48" D="11"/><PNT C="48" D="11.1"/><PNT C="48.1" D="11"/></LSG></PLN></PFD>'
)
TASK = '<TSK A="TSK1" E="PFD1"><TLG A="TLG00001"/></TSK>'


def task_data(folder, position, records, task=TASK):
    (folder / "TLG00001.xml").write_text(f'<TIM A="" D="4">{position}<DLV A="0043" B="" C="DET-1"/></TIM>')
    (folder / "tlg00001.BIN").write_bytes(b"".join(records))
    (path := folder / "TASKDATA.XML").write_text(f'<ISO11783_TaskData>{FIELD}<PFD A="PFD2"/>{task}</ISO11783_TaskData>')
    return path


def record(time_s, position, values=0):
    return struct.pack("<IH", time_s * 1000, 2) + position + bytes([values]) + b"\0\1\2\3\4" * values


@pytest.mark.parametrize(
    ("position", "rest"),
    [
        ('<PTN A="" B=""/>', b""),
        ('<PTN A="" B="" C="312000" D=""/>', b"\4"),
        ('<PTN I="" H="" G="" F="" E="" D="" C="" B="" A=""/>', struct.pack("<iBHHBIH", -5, 4, 12, 9, 14, 5000, 2)),
    ],
)
def test_a_record_holds_the_attributes_that_its_header_leaves_empty(tmp_path, position, rest):
    records = [record(7, struct.pack("<ii", 480000001, -110000002) + rest, 1)]
    records.append(record(8, struct.pack("<ii", -335000000, 1512500000) + rest))
    (field,) = read_logged_fields(task_data(tmp_path, position, records))
    assert (field.id, field.boundary.area) == ("PFD1", pytest.approx(0.005))
    assert field.logs[0].times_s.tolist() == [2 * 86400 + 7, 2 * 86400 + 8]
    assert field.logs[0].places.tolist() == [[-11.0000002, 48.0000001], [151.25, -33.5]]


def test_records_without_a_fix_and_one_cut_short_are_left_out(tmp_path):
    fixes = [(48e7, 11e7, 0), (0, 0, 1), (2**31 - 1, 2**31 - 1, 15), (48e7, 11e7, 15), (48e7, 11e7, 14), (1, 1, 4)]
    records = [record(time_s, struct.pack("<iiB", *map(int, fix))) for time_s, fix in enumerate(fixes)]
    (field,) = read_logged_fields(task_data(tmp_path, '<PTN A="" B="" D=""/>', [*records[:-1], records[-1][:9]]))
    assert field.logs[0].times_s.tolist() == [2 * 86400 + 3]


def test_tasks_are_found_in_external_files_and_a_missing_log_is_named(tmp_path):
    path = task_data(tmp_path, "", [record(1, b"", 1)], '<XFR A="TSK00001" B="1"/>')
    (tmp_path / "TSK00001.XML").write_text(f"<XFC>{TASK}</XFC>")
    assert read_logged_fields(path)[0].logs[0].places.shape == (0, 2)
    (tmp_path / "tlg00001.BIN").unlink()
    with pytest.raises(BadInput, match=r"TLG00001\.BIN is not beside it"):
        read_logged_fields(path)


def log_of(points):
    return TimeLog(np.arange(len(points), dtype=float), np.array(lon_lat(LineString(points)).coords))


def test_a_way_counts_no_approach_no_waiting_no_jump_and_no_gap_between_logs():
    approach, waiting = [(x, 10) for x in range(-21, 0, 2)], [(41, 10 + 0.1 * (n % 2)) for n in range(200)]
    first = log_of([*approach, *((x, 10) for x in range(1, 42, 2)), *waiting, (41, 80), (41, 10), (43, 10)])
    out_and_back = [(x, 14) for x in (*range(47, 61, 2), *range(61, 48, -2))]
    way = way_of([first, log_of([*out_and_back, (51, 14), (53, 14)])], box(0, 0, 50.5, 100), Datum(11, 48))
    assert way.distance_m == pytest.approx(42 + 14 + 12)
    assert way.outside_m == pytest.approx(2 * 8)


def test_real_logs_last_as_long_as_their_tasks_say_and_cover_their_fields(shared):
    fields = {field.id: field for field in read_logged_fields(shared / "operators" / "TASKDATA.XML")}
    assert (len(fields), len(fields["PFD-7"].logs)) == (10, 2)
    assert np.ptp(fields["PFD-2"].logs[0].times_s) == pytest.approx(6033, abs=10)  # 17:30:20 to 19:10:53
    shape, datum = in_metres(fields["PFD-19"])
    swath = LineString(way_of(fields["PFD-19"].logs, shape, datum).steps[:, 0]).buffer(4.5)
    assert (swath & shape).area > 0.95 * shape.area
