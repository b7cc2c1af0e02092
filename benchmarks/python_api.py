"""What the Python API's calls cost, on the demo farm. Run it twice: the first run fills the cache.

Usage: python benchmarks/python_api.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import acres_ros

_IMPORT = "import time; start_s = time.perf_counter(); import acres_ros; print(time.perf_counter() - start_s)"


def _cpu_s() -> float:
    """With that of the workers that have ended."""
    return sum(os.times()[:4])


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall_s, cpu_s = time.perf_counter(), _cpu_s()
    yield
    wall_s, cpu_s = time.perf_counter() - wall_s, _cpu_s() - cpu_s
    print(f"{what}: {wall_s:.2f} s, with {cpu_s:.2f} s of CPU", flush=True)


def main() -> None:
    print(f"import: {1e3 * float(subprocess.check_output([sys.executable, '-c', _IMPORT])):.1f} ms")
    for what in ("first run of F53", "second run"):
        with timed(what):
            result = acres_ros.run("scouting", fields="F53")
    with timed(f"its steps, of {result.time_s:.0f} s"):
        _ = result.steps
    with tempfile.TemporaryDirectory() as folder, timed("run with out"):
        acres_ros.run("scouting", fields="F53", out=folder)
    for workers in (1, None):
        with timed(f"sweep of 3 gains and 5 seeds, workers={workers}"):
            over = {"driver.lookahead_s": [0.8, 1.2, 1.6], "seed": [*range(5)]}
            acres_ros.sweep("scouting", fields="F53", over=over, workers=workers)


if __name__ == "__main__":
    main()
