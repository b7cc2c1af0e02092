"""Boundaries, headlands and rows for ISOXML terminals and AgOpenGPS, and back through our own readers."""

import numpy as np
import pytest
import shapely
from export_support import OpenGpsField, apart_m, on_map, planned_lines, stray_m, task_data, task_lines
from harvest_support import mission_of, plot_file
from shapely import LineString, MultiLineString, Point, Polygon, box
from support import acres, in_release, write_geojson

from acres_ros.exports.formats import checked_options, make_export, write_export
from acres_ros.exports.gathering import itinerary_of
from acres_ros.exports.lines import guidance_of
from acres_ros.exports.sources import of_plan
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.readers.sources import read_source
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.routing.route import standing_at
from acres_ros.runtime.mission import Plan
from acres_ros.tasks.harvest.fields.job import Job, Layout
from acres_ros.tasks.harvest.planning.survey import JobSetup

POND, SHED = box(60, 45, 90, 70), box(120, 50, 128, 56)
FIELD = Polygon([(0, 0), (170, -12), (176, 110), (4, 122)], [POND.exterior])
TERMINALS = [("isoxml", {"isoxml_version": 3}), ("isoxml", {}), ("agopengps", {})]


def itinerary_for(shape, **farm):
    """With the rows that the harvest lays, and no planned route."""
    mission = mission_of(shape, farm=farm)
    site, settings, home = mission.site, mission.settings, mission.farm.home
    planting = site.planting(0, settings.vehicle, settings.harvest.rows)
    layout = Layout.unbounded(site)._replace(headlands=planting.headland, gates=Point(shape.exterior.coords[0]))
    setup = JobSetup(Job(site, planting.rows, home, home, layout), mission.day.climate)
    return itinerary_of(mission, Plan(standing_at(home), setup))


@pytest.fixture(scope="module")
def job():
    return itinerary_for(FIELD, obstacles=[Obstacle(ObstacleKind.BUILDING, SHED)])


def exported(itinerary, name, out, **options):
    return write_export(make_export(itinerary, name, checked_options(name, options)), name, out)


def rows_of(work, inner_only=False):
    return MultiLineString([row.line for row in work.rows if not (inner_only and row.is_headland)])


def read_back(folder, settings, datum):
    source = read_source([folder], ReadOptions(), settings.farm)

    to_wgs84 = source.datum.to_wgs84().transform

    def moved(shape):
        return on_map(shapely.transform(shape, to_wgs84, interleaved=False), datum)

    return source, moved


@pytest.mark.parametrize("version", [3, 4])
def test_task_data_fits_its_schema_whatever_the_names(version, job, shared, tmp_path):
    plots = [
        job.plots[0].model_copy(update={"name": f"<Große> & \x01{'weite ' * 6}{n}", "crop": "x" * 40}) for n in "12"
    ]
    (file,) = exported(job.model_copy(update={"plots": plots}), "isoxml", tmp_path, isoxml_version=version)
    names = task_data(file, shared / "guidance/xsd").xpath("//PFD/@C")
    assert len(set(names)) == 2
    assert all(name.startswith("<Große> & weite") for name in names)


@pytest.mark.parametrize(("name", "options"), TERMINALS)
def test_our_reader_gets_the_boundary_and_every_row_back(name, options, job, settings, tmp_path):
    exported(job, name, tmp_path, **options)
    (source, moved), work = read_back(tmp_path, settings, job.datum), job.plots[0].work
    (boundary,), (first, *others) = source.boundaries, source.guidance
    crop = moved(boundary.shape) - shapely.union_all([moved(each.shape) for each in source.obstacles])
    assert (boundary.name, apart_m(crop.boundary, (FIELD - SHED).boundary) < 0.005) == ("A", True)
    to_middle_m = -work.swath_m / 2 if first.is_edge else 0
    lines = shapely.multilinestrings(shapely.get_parts([moved(each.line).offset_curve(to_middle_m) for each in others]))
    assert (len(others), stray_m(rows_of(work), lines) < 0.02) == (len(work.rows), True)
    reference = moved(first.line).offset_curve(to_middle_m)
    assert min(reference.hausdorff_distance(row) for row in rows_of(work, inner_only=True).geoms) < 0.02


def test_task_data_has_the_headland_the_gate_and_the_swath(job, tmp_path):
    tree, work = task_data(exported(job, "isoxml", tmp_path)[0]), job.plots[0].work
    rounds = 1 + max(row.rank for row in work.rows if row.is_headland and np.hypot(*row.line.T).min() < 40)
    (headland,) = task_lines(tree, "//PLN[@A='10']/LSG[@A='1']", job.datum).geoms
    assert headland.distance(FIELD.exterior) == pytest.approx(rounds * work.swath_m, abs=0.3)
    assert tree.xpath("//GPN[@E='1']/@C") == ["1"]  # One AB line has parallels.
    assert set(tree.xpath("//GPN/LSG/@C")) == {str(round(work.swath_m * 1000))}
    assert len(tree.xpath("//PFD/PNT[@A='3']")) == 1


def test_agopengps_steers_on_the_rows_inside_its_boundary_and_headland(job, tmp_path):
    exported(job, "agopengps", tmp_path)
    field, work = OpenGpsField(tmp_path, job.datum), job.plots[0].work
    assert apart_m(field.boundary().boundary, (FIELD - SHED).boundary) < 0.005
    assert (field.boundary().exterior.is_ccw, field.boundary().interiors[0].is_ccw) == (True, False)
    assert field.headland().exterior.distance(FIELD.exterior) > 0.9 * work.swath_m
    assert not field.headland().intersects(POND.buffer(0.5 * work.swath_m))
    reference, *tracks = field.tracks().values()
    assert apart_m(MultiLineString([field.steered(track, work.swath_m) for track in tracks]), rows_of(work)) < 0.02
    parallels = MultiLineString([field.steered(reference, work.swath_m, away) for away in range(-40, 40)])
    assert all(parallels.distance(row.centroid) < 0.01 for row in rows_of(work, inner_only=True).geoms)
    assert sum(track.is_shown for track in tracks) == sum(row.is_headland for row in work.rows)


def test_one_curve_gives_all_the_rows_of_a_ring_sector():
    """Rows of every length lie round one centre, so the longest alone would not reach the ends of the others."""
    shape = (Point(0, -300).buffer(390, 256) - Point(0, -300).buffer(300, 256)) & Polygon(
        [(-150, -60), (70, -60), (150, 100), (-60, 100)]
    )
    guidance = guidance_of(itinerary_for(shape).plots[0].work)
    (reference,) = guidance.reference
    assert np.ptp(np.hypot(*(reference.line - (0, -300)).T)) < 0.3
    assert (len(guidance.rows) > 8, all(row.is_implied for row in guidance.rows)) == (True, True)


def test_each_field_gets_a_folder_that_windows_takes(job, settings, tmp_path):
    names = ["../up", "CON", "a:b?", "A:B*"]
    plots = [
        job.plots[0].model_copy(update={"name": name, "shape": box(0, 0, 50, 50 + n), "work": None, "hazards": []})
        for n, name in enumerate(names)
    ]
    exported(job.model_copy(update={"plots": plots}), "agopengps", tmp_path / "Fields")
    assert [path.name for path in tmp_path.iterdir()] == ["Fields"]
    assert {path.name for path in (tmp_path / "Fields").iterdir()} == {"_up", "_CON", "a_b_", "A_B_ (2)"}
    assert (tmp_path / "Fields/_CON/Field.txt").read_text().splitlines()[2] == "CON"


def test_an_export_beside_a_farms_sources_is_not_one_of_them(job, settings, tmp_path):
    exported(job, "isoxml", tmp_path)
    write_geojson(tmp_path / "mine.geojson", [(box(0, 0, 50, 50), {"name": "mine"})])
    assert [each.name for each in read_source([tmp_path], ReadOptions(), settings.farm).boundaries] == ["mine"]


@pytest.mark.parametrize("curve", [in_release(0), in_release(8)])
def test_a_farm_built_from_an_export_lays_the_same_rows(curve, tmp_path):
    from export_fidelity import rows

    x_m = np.linspace(-10, 150, 81)
    line = LineString(np.c_[x_m, 40 + x_m / 10 + curve * np.sin(x_m / 35)])
    source = write_geojson(tmp_path / "a.geojson", [(box(0, 0, 140, 100), {"name": "A"}), (line, {"kind": "guidance"})])
    assert max(max(each) for each in rows(source, None).values()) < 0.05


@pytest.mark.release
def test_a_harvests_plan_and_its_log_give_the_lines_of_its_passes(tmp_path):
    plan, run = tmp_path / "plan", tmp_path / "run"
    words = "--farm", plot_file(tmp_path, "A"), "--level=L1"
    assert acres("plan", "--task=harvest", *words, "--out", plan).returncode == 0
    assert acres("run", "harvest", *words, "--out", run).returncode == 0
    files = []
    for source in (plan, run):
        assert acres("export", source, "--format=isoxml", "--out", source).returncode == 0
        files.append((source / "TASKDATA/TASKDATA.XML").read_bytes())
        done = acres("export", source, "--format=ardupilot", "--out", source)
        assert (done.returncode, "header" in done.stderr) == (2, True)
    assert files[0] == files[1]
    datum = of_plan(plan).datum
    lines = task_lines(task_data(plan / "TASKDATA/TASKDATA.XML"), "//LSG[@A='5']", datum)
    passes = planned_lines(plan / "plan.geojson", datum, kind="cut")
    middles = shapely.line_interpolate_point(passes.geoms, 0.5, normalized=True)  # The axle trails the header.
    assert (len(middles), shapely.distance(middles, lines).max() < 0.10) == (4, True)
