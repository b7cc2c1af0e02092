"""What a released version stored still opens. Each folder in `released` was written by the commit of its name:

acres farm build plot.geojson --out farm
acres run scouting --farm farm --fields A --out scouting
acres run harvest --farm farm --level L1 --out harvest
acres eval single-field --farm farm --freeze
"""

import json
import shutil

import pytest
from support import ROOT, acres, result_in

RELEASES = sorted((ROOT / "test" / "released").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def assert_holds(new, old):
    """A later version may add keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    else:
        assert new == (pytest.approx(old, rel=1e-6) if isinstance(old, float) else old)


@pytest.mark.parametrize("task", ["scouting", "harvest"])
def test_a_log_is_rescored_to_its_stored_result(stored, task):
    done = acres("replay", task, "--rescore", "--out", "again", cwd=stored)
    assert done.returncode == 0, done.stderr
    assert_holds(result_in(stored / "again"), result_in(stored / task))


def test_a_farm_and_its_frozen_references_give_the_stored_mission(stored):
    words = ["--farm", "farm", "--references", "farm/references.json", "--workers", 1, "--out", "again"]
    done = acres("eval", "single-field", *words, cwd=stored)
    assert done.returncode == 0, done.stderr
    (run,), old = json.loads((stored / "again" / "results.json").read_bytes())["runs"], result_in(stored / "scouting")
    assert_holds(run, {key: old[key] for key in ("farm_hash", "status", "time_s", "distance_m")})
