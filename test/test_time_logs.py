"""ISOXML time logs."""

import struct
from itertools import chain

import numpy as np
import pytest

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.time_logs import read_logged_tasks, read_time_log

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
    (task,) = read_logged_tasks(path := task_data(tmp_path, position, records))
    assert (task.field.id, task.field.boundary.area) == ("PFD1", pytest.approx(0.005))
    log = read_time_log(path, *task.logs)
    assert log.times_s.tolist() == [2 * 86400 + 7, 2 * 86400 + 8]
    assert log.places.tolist() == [[-11.0000002, 48.0000001], [151.25, -33.5]]


def test_records_without_a_fix_and_one_cut_short_are_left_out(tmp_path):
    fixes = [(48e7, 11e7, 0), (0, 0, 1), (2**31 - 1, 2**31 - 1, 15), (48e7, 11e7, 15), (48e7, 11e7, 14), (1, 1, 4)]
    records = [record(time_s, struct.pack("<iiB", *map(int, fix))) for time_s, fix in enumerate(fixes)]
    path = task_data(tmp_path, '<PTN A="" B="" D=""/>', [*records[:-1], records[-1][:9]])
    log = read_time_log(path, "TLG00001")
    assert log.times_s.tolist() == [2 * 86400 + 3]


def test_tasks_are_found_in_external_files_and_a_missing_log_is_named(tmp_path):
    path = task_data(tmp_path, "", [record(1, b"", 1)], '<XFR A="TSK00001" B="1"/>')
    (tmp_path / "TSK00001.XML").write_text(f"<XFC>{TASK}</XFC>")
    assert read_time_log(path, *read_logged_tasks(path)[0].logs).places.shape == (0, 2)
    (tmp_path / "tlg00001.BIN").unlink()
    with pytest.raises(BadInput, match=r"TLG00001\.BIN is not beside it"):
        read_time_log(path, "TLG00001")


def test_the_width_is_the_largest_and_the_fuel_outlasts_a_reset_of_its_counter(tmp_path):
    kinds = "".join(f'<DLV A="{kind}" B="" C="DET-1"/>' for kind in ("0054", "0094", "0043"))
    values = [[(1, 7000), (2, 3000)], [(0, 99000), (1, 7500), (2, 9000)], [(1, 100), (2, 2**31 - 1)], [(1, 350)]]
    records = [struct.pack(f"<IHB{'Bi' * len(own)}", 0, 2, len(own), *chain(*own)) for own in values]
    log = read_time_log(task_data(tmp_path, kinds, records), "TLG00001")
    assert (log.width_m, log.fuel_l) == (9.0, 0.75)


def test_real_logs_last_as_long_and_burn_as_much_as_their_tasks_say(shared):
    path = shared / "operators" / "TASKDATA.XML"
    tasks = {task.field.id: task for task in read_logged_tasks(path)}
    assert (len(tasks), len(tasks["PFD-7"].logs), tasks["PFD-2"].started) == (10, 2, "2020-01-02 17:30")
    log = read_time_log(path, *tasks["PFD-2"].logs)
    assert np.ptp(log.times_s) == pytest.approx(6033, abs=10)  # 17:30:20 to 19:10:53
    assert (log.width_m, log.fuel_l) == (9.0, 84.889)
