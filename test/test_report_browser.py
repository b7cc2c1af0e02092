"""Reports in a browser that has no network."""

import json

import numpy as np
import pytest
import shapely
from browser import LAPTOP, PHONE, OpenReport, chromium, find_chromium
from report_support import NAMES, Report
from support import acres, result_in, write_geojson

pytestmark = [pytest.mark.release, pytest.mark.skipif(not find_chromium(), reason="there is no Chromium on the PATH")]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A barn stands 10 m past the end of the first field, straight ahead of home."""
    folder = tmp_path_factory.mktemp("reports")
    plots = [(shapely.box(0, 30 * row, 60, 30 * row + 18), {"name": name}) for row, name in enumerate(NAMES)]
    plots += [(shapely.box(-40, -20, 100, 100), {"kind": "open"}), (shapely.box(70, 0, 80, 10), {"kind": "building"})]
    plots.append((shapely.Point(-18, 4), {"kind": "home", "yaw_rad": 0}))
    field = [(shapely.box(0, 0, 130, 45), {"name": NAMES[0]}), (shapely.box(-170, -40, 170, 85), {"kind": "open"})]
    field.append((shapely.box(-155, -10, -85, 60), {"kind": "yard", "name": "pit"}))
    field.append((shapely.Point(-100, 25), {"kind": "home", "yaw_rad": 0}))
    (folder / "tank.yaml").write_text("harvest: {combine: {tank_kg: 2400}}")
    scouting = ["scouting", "--farm", write_geojson(folder / "plots.geojson", plots)]
    harvest = ["harvest", "--farm", write_geojson(folder / "field.geojson", field), "--config=tank.yaml"]
    commands = {
        "success": scouting,
        "collision": [*scouting, "--driver=report_support:Straight"],
        "timeout": [*scouting, "--t-ref-s=40"],
        "cart": [*harvest, "--level=L1", "--carts=1"],
    }

    def run(name):
        if not (folder / name).exists():
            done = acres("run", *commands[name], "--fields=all", "--out", name, cwd=folder)
            assert done.returncode == (name in ("collision", "timeout")), done.stderr
        return folder / name

    return run


@pytest.fixture
def open_report(browser, runs):
    """No report may log an error or ask the network for anything."""
    reports = []

    def opened(name, size=LAPTOP):
        reports.append(report := OpenReport(browser, size))
        report.load(runs(name) / "report.html")
        return report

    yield opened
    for report in reports:
        report.page.close()
        assert (report.errors, report.requests) == ([], [])


def shapes_of(report, name):
    """As the map has them now, in metres."""
    script = """(name) => document.querySelector(".map .plot").data.filter((trace) => trace.meta === name)
        .map((trace) => JSON.stringify(Array.from(trace.x, (x, i) => [x, trace.y[i]])))"""
    points = np.array(json.loads(report.page.evaluate(script, name)[0]), float).reshape(-1, 2)
    parts = np.split(points, np.flatnonzero(np.isnan(points[:, 0])) + 1)[:-1]
    return [shapely.make_valid(shapely.Polygon(part[:-1])) for part in parts]


def on_screen(report, name):
    """The box of a layer's drawing, in pixels."""
    script = """(name) => [...document.querySelectorAll(".map .scatterlayer .trace")]
        .find((node) => node.__data__[0].trace.meta === name).getBoundingClientRect().toJSON()"""
    return report.page.evaluate(script, name)


def view_of(report, part=".map"):
    return report.page.evaluate(f"document.querySelector('{part} .plot').layout.xaxis.range")


def reading(report, title):
    return report.page.locator(".caption", has_text=title).locator("b").inner_text()


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize(
    ("name", "machine", "verdict"),
    [
        ("success", "", "The mission succeeded in "),
        ("collision", "", "The vehicle hit a building beside field <script>, "),
        ("timeout", "", "Time ran out while the vehicle was "),
        ("cart", " combine", "The mission succeeded in "),
    ],
)
def test_the_slider_moves_the_vehicle_and_the_charts(open_report, runs, name, machine, verdict, size):
    report, end = open_report(name, size), round(result_in(runs(name))["time_s"] * 10)
    assert report.page.inner_text("#verdict").startswith(verdict)
    assert report.page.evaluate("document.documentElement.scrollWidth") <= size[0]
    seen = []
    for step in (0, end // 2):
        report.slide_to(step)
        box, cursor = on_screen(report, f"outline{machine}"), report.page.locator(".cursor").bounding_box()
        seen.append((box["x"], box["y"], cursor["x"], reading(report, "Gear")))
    (x0, y0, cursor0, gear0), (x1, y1, cursor1, gear1) = seen
    assert np.hypot(x1 - x0, y1 - y0) > 20 and cursor1 - cursor0 > 100
    assert gear0 == "park" != gear1


def test_the_jump_shows_the_vehicle_to_scale_against_the_barn(open_report, runs):
    report, time_s = open_report("collision"), result_in(runs("collision"))["time_s"]
    assert f", {round(time_s)} s into the mission" in report.page.inner_text("#verdict")
    report.slide_to(0)
    report.page.click("text=Show that moment")
    report.page.wait_for_selector(f"#explorer[data-step='{round(time_s * 10)}']")
    (vehicle,), (barn,), (west_m, east_m) = shapes_of(report, "outline"), shapes_of(report, "building"), view_of(report)
    assert vehicle.intersects(barn) and vehicle.area == pytest.approx(3.86 * 1.59, abs=0.01)
    assert west_m < vehicle.centroid.x < east_m < west_m + 80
    assert on_screen(report, "outline")["width"] / on_screen(report, "building")["width"] == pytest.approx(
        0.386, abs=0.02
    )
    assert float(reading(report, "Speed").split()[0]) == pytest.approx(3, abs=0.3)


def test_names_stay_text_on_the_map_and_on_the_page(open_report):
    page = open_report("success").page
    assert sorted(page.locator(".map .textpoint text").all_text_contents()) == sorted(NAMES)
    assert all(name in page.inner_text(".figures") and name in page.inner_text("#events") for name in NAMES)
    assert page.locator("script").count() == 4 and not page.locator("b", has_text="x").count()


def test_the_map_pans_and_zooms_while_it_plays_and_a_click_on_a_chart_sets_the_time(open_report):
    report = open_report("success")
    page, (west_m, east_m) = report.page, view_of(report)
    page.click("#play")
    page.wait_for_function("(step => step > 5 && step < 1000)(document.getElementById('explorer').dataset.step)")
    page.mouse.move(400, 450)
    page.mouse.down()
    page.mouse.move(550, 450, steps=5)
    page.mouse.up()
    page.wait_for_function(f"document.querySelector('.map .plot').layout.xaxis.range[1] < {east_m - 10}")
    page.mouse.wheel(0, -300)
    width = "(([west, east]) => east - west)(document.querySelector('.map .plot').layout.xaxis.range)"
    page.wait_for_function(f"{width} < {0.95 * (east_m - west_m)}")
    page.click("text=Pause")
    box, end = page.locator(".charts .plot").bounding_box(), int(page.get_attribute("#time", "max"))
    middle = box["x"] + (box["width"] + 38 - 14) / 2, box["y"] + 60  # Between its margins
    page.mouse.click(*middle)
    assert int(page.input_value("#time")) == pytest.approx(end / 2, rel=0.01)
    page.mouse.down()
    page.mouse.move(middle[0] + 100, middle[1], steps=5)
    page.mouse.up()
    page.wait_for_function(f"document.querySelector('.charts .plot').layout.xaxis.range[0] > {0.49 * end}")
    page.click("text=Show all")
    assert (view_of(report, ".charts"), view_of(report)) == ([0, end], pytest.approx([west_m, east_m], abs=0.5))


def test_the_cut_area_grows_with_the_grain_and_a_transfer_can_be_jumped_to(open_report, runs):
    report, result = open_report("cart"), result_in(runs("cart"))
    assert shapely.union_all(shapes_of(report, "cut")).area == pytest.approx(130 * 45, rel=0.03)
    transfers = [(step, words) for step, words in Report(runs("cart")).rows("events") if "cart_1 took" in words]
    taken_t = sum(float(words.split("took ")[1].split()[0]) for _, words in transfers)
    assert taken_t == pytest.approx(result["machines"][1]["grain_kg"] / 1e3, abs=0.05 * len(transfers))
    report.page.locator("#events tr", has_text="cart_1 took").first.locator("button").click()
    report.page.wait_for_selector(f"#explorer[data-step='{transfers[0][0]}']")
    combine, cart = (shapely.union_all(shapes_of(report, f"outline {name}")) for name in ("combine", "cart_1"))
    assert 0 < combine.distance(cart) < 5 and reading(report, "Load") == "0.0 t"
    report.page.select_option("#machine", "combine")
    share = float(reading(report, "Tank").split()[0]) * 1e3 / result["grain_kg"]["cut"]
    assert shapely.union_all(shapes_of(report, "cut")).area == pytest.approx(share * 130 * 45, rel=0.1)
