"""The rule that every command writes by: only over our own files, and only once their successors are whole."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from shapely import box
from support import acres, small_features, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import CannotWrite, Output, out_folder
from acres_ros.core.ownership import LEDGER, is_own_output
from acres_ros.runtime.farms import build_into, built_folder
from acres_ros.runtime.settings import load_settings

NAMES = ("report.md", "result.json")


def write(folder, text, **options):
    with Output(folder, NAMES, **options) as output:
        for name in NAMES:
            (output.draft / name).write_text(text)
        output.commit()


def texts(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def test_our_own_files_are_replaced_also_in_a_copied_folder_and_leave_nothing_behind(tmp_path):
    write(tmp_path / "a", "first")
    write(copy := shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy), "second")
    assert texts(copy) == dict.fromkeys(NAMES, "second")
    assert [path.name for path in copy.glob(".*")] == [LEDGER]


def test_a_file_of_ours_that_is_edited_or_given_as_input_is_refused(tmp_path):
    write(tmp_path, "first")
    with pytest.raises(CannotWrite, match=r"report\.md: it is an input"):
        write(tmp_path, "second", sources=[tmp_path / ".." / tmp_path.name / "report.md"])
    assert is_own_output(tmp_path / "report.md")
    (tmp_path / "report.md").write_text("First")
    assert not is_own_output(tmp_path / "report.md")
    with pytest.raises(CannotWrite, match=r"report\.md: it has been changed"):
        write(tmp_path, "second")
    assert texts(tmp_path) == {"report.md": "First", "result.json": "first"}


@pytest.mark.parametrize("target", ["ours/report.md", "nowhere", "ours"])
def test_a_link_is_neither_followed_nor_replaced(tmp_path, target):
    write(tmp_path / "ours", "first")
    (tmp_path / "report.md").symlink_to(target)
    with pytest.raises(CannotWrite, match="it is a link"):
        write(tmp_path, "second")
    assert sorted(os.listdir(tmp_path)) == ["ours", "report.md"]  # noqa: PTH208


def test_a_hard_link_keeps_the_earlier_bytes(tmp_path):
    write(tmp_path, "first")
    (tmp_path / "kept").hardlink_to(tmp_path / "report.md")
    write(tmp_path, "second")
    assert texts(tmp_path) == dict.fromkeys(NAMES, "second") | {"kept": "first"}


def test_a_file_that_appears_during_the_work_survives_and_so_does_the_work(tmp_path):
    with Output(tmp_path, NAMES) as output, pytest.raises(CannotWrite, match="did not write it") as refusal:
        (output.draft / "report.md").write_text("ours")
        (tmp_path / "report.md").write_text("theirs")
        output.commit()
    assert texts(tmp_path) == {"report.md": "theirs"}
    assert texts(Path(str(refusal.value).rpartition(" are in ")[2][:-1])) == {"report.md": "ours"}


def test_a_name_has_one_writer_at_a_time_and_other_names_stay_free(tmp_path):
    with Output(tmp_path, ["plan.json"]) as plan:
        with pytest.raises(CannotWrite, match="Another command"):
            Output(tmp_path, ["a", "plan.json"])
        write(tmp_path, "first")
        (plan.draft / "plan.json").write_text("plan")
        plan.commit()
    assert all(is_own_output(tmp_path / name) for name in (*NAMES, "plan.json"))


def test_logs_that_are_added_at_once_each_get_a_free_name(tmp_path):
    """As the environments of several processes add them to one `log_dir`."""
    (tmp_path / "0").symlink_to("nowhere")

    def add(text):
        with Output(tmp_path, ()) as output:
            (draft := output.draft / "log").write_text(text)
            return output.add_as_new(draft, map(str, range(99)))

    with ThreadPoolExecutor(8) as threads:
        paths = list(threads.map(add, written := [f"log {number}" for number in range(60)]))
    assert [path.read_text() for path in paths] == written
    assert (tmp_path / "0").is_symlink()


def test_runs_of_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({out_folder("", "scouting") for _ in range(20)}) == 20


@pytest.mark.parametrize(("module", "call", "count"), [(shutil, "move", 4), (os, "fsync", 3)])
def test_a_disk_that_fills_at_any_point_of_the_commit_leaves_the_earlier_result(
    tmp_path, monkeypatch, module, call, count
):
    write(tmp_path, "first")
    usual = getattr(module, call)
    for failing in range(count):
        calls = iter(range(100))

        def fails(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return usual(*arguments)

        monkeypatch.setattr(module, call, fails)
        with pytest.raises(CannotWrite, match="No space left"):
            write(tmp_path, "second")
        assert texts(tmp_path) == dict.fromkeys(NAMES, "first")
    monkeypatch.undo()
    write(tmp_path, "third")


def test_results_with_no_ledger_are_known_by_their_form_and_kept_aside(batch_run, small_file, tmp_path):
    """Earlier releases wrote the same files, and no ledger."""
    out = shutil.copytree(batch_run, tmp_path / "out", ignore=shutil.ignore_patterns(LEDGER))
    earlier = {path.name: path.read_bytes() for path in out.iterdir()}
    done = acres("run", "scouting", "--farm", small_file, "--t-ref-s=1", "--out", out)
    assert json.loads((out / "result.json").read_bytes())["status"] == "timeout", done.stderr
    (aside,) = (out / ".acres").glob("earlier-*")
    assert str(aside) in done.stderr
    assert {path.name: path.read_bytes() for path in aside.iterdir()} == earlier


def test_exports_and_maps_are_told_from_a_users_files_with_or_without_a_ledger(batch_run, small_file, tmp_path):
    assert acres("export", batch_run, "--out", tmp_path).returncode == 0
    shutil.copytree(built := built_folder(str(small_file), load_settings()), tmp_path, dirs_exist_ok=True)
    (tmp_path / LEDGER).unlink()
    assert all(map(is_own_output, tmp_path.iterdir()))
    (alone := tmp_path / "alone").mkdir()
    shutil.copy(built / "map.geojson", alone)  # As the only source of another farm
    shutil.copy(small_file, alone / "route.geojson")
    (alone / "steps.csv").write_text("step,lon,lat\n")
    assert not any(map(is_own_output, alone.iterdir()))


def test_a_map_that_is_given_as_the_source_is_not_written_over(small, small_file, settings, tmp_path):
    shutil.copytree(built_folder(str(small_file), settings), tmp_path, dirs_exist_ok=True)
    for words in (("farm", "build"), ("farm", "show")):
        done = acres(*words, "map.geojson", "--out", ".", cwd=tmp_path)
        assert (done.returncode, "map.geojson: it is an input" in done.stderr) == (2, True)


@pytest.mark.parametrize("source", ["fields.geojson", "."])
def test_a_farm_in_its_source_folder_is_refused_once_the_source_has_changed(settings, tmp_path, source):
    (first := tmp_path / "first").mkdir()
    write_geojson(first / "fields.geojson", features := small_features()[::4])
    build_into(first, [str(first / source)], settings)
    folder = first.rename(tmp_path / "moved")
    assert built_folder(str(folder), settings) == folder
    write_geojson(folder / "fields.geojson", [*features, (box(4, -50, 70, -3), {"name": "new"})])
    with pytest.raises(BadInput, match=r"fields\.geojson changed .* acres farm build"):
        built_folder(str(folder), settings)


def test_a_source_that_is_only_saved_again_leaves_its_farm_fresh(settings, tmp_path):
    source = write_geojson(tmp_path / "fields.geojson", small_features()[::4])
    build_into(tmp_path, [str(source)], settings)
    source.write_text(json.dumps(json.loads(source.read_bytes()), indent=4))
    assert built_folder(str(tmp_path), settings) == tmp_path


def test_our_outputs_in_a_source_folder_are_no_part_of_its_farm(batch_run, settings, tmp_path):
    write_geojson(tmp_path / "fields.geojson", small_features()[::4])
    first = build_into(tmp_path, [str(tmp_path)], settings)
    assert acres("export", batch_run, "--out", tmp_path / "out").returncode == 0
    (tmp_path / "notes.md").write_text("No reader opens this.")
    assert built_folder(str(tmp_path), settings) == tmp_path
    assert build_into(tmp_path, [str(tmp_path)], settings).hash == first.hash
