"""The report of a 12-hour harvest with a cart: its size, and how long it takes to make, to open and to move.

Usage: python benchmarks/report.py [--out FILE]    drives the harvest, which takes some minutes, and keeps its page
       python benchmarks/report.py --open FILE     only opens a page that is there
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from browser import OpenReport, chromium
from carts import large_field

from acres_ros.logs.drive import Drive
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.results import Result
from acres_ros.runtime.task import arguments_for

OPENINGS, MOVES = 5, 10


def driven(folder: Path) -> tuple[Reporter, Result]:
    """The large field of `carts.py`, without its log of 1 GB."""
    given = {"farm": str(large_field(folder)), "fields": "all", "level": "L2", "carts": 1, "out": str(folder)}
    result = (drive := Drive(resolve(arguments_for("harvest", given)))).run()
    return drive.reporting.reporter, result


def write_page(reporter: Reporter, result: Result, path: Path) -> None:
    started_s = time.process_time()
    path.write_text(reporter.page(result), "utf-8")
    print(
        f"{result['status']}: {result['area_ha']:.1f} ha in {result['time_s'] / 3600:.1f} h. "
        f"Making the page took {time.process_time() - started_s:.1f} s of CPU."
    )


def measure(path: Path) -> None:
    """Each time in a new tab, with nothing cached. The CPU time is that of the tab's main thread."""
    walls_s, threads_s, moves_s = [], [], []
    with chromium() as browser:
        for _ in range(OPENINGS):
            report = OpenReport(browser)
            tools = report.page.context.new_cdp_session(report.page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            started_s = time.perf_counter()
            report.load(path)
            walls_s.append(time.perf_counter() - started_s)
            metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
            threads_s.append(metrics["TaskDuration"])
            end, started_s = int(report.page.input_value("#time")), time.perf_counter()
            for move in range(MOVES):
                report.slide_to(end * move // MOVES)
            moves_s.append((time.perf_counter() - started_s) / MOVES)
            assert not report.errors and not report.requests, (report.errors, report.requests)
            report.page.close()
    print(
        f"The page has {path.stat().st_size / 1e6:.2f} MB. It opens in {statistics.median(walls_s):.2f} s "
        f"(from {min(walls_s):.2f} to {max(walls_s):.2f} s; {statistics.median(threads_s):.2f} s of CPU), "
        f"and follows the slider in {statistics.median(moves_s):.2f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--open", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = given.open or given.out or Path(folder, "report.html")
        if not given.open:
            write_page(*driven(Path(folder)), path)
        measure(path)


if __name__ == "__main__":
    main()
