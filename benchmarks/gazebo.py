"""The same missions in Gazebo and in our own simulator: python benchmarks/gazebo.py [DRIVER]"""

import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

ACRES = str(Path(sys.executable).with_name("acres"))
FIELDS = "F53,F34,F07"

if __name__ == "__main__":
    for vehicle, sim in product(("ranger", "skid_robot"), ("embedded", "gazebo")):
        with tempfile.TemporaryDirectory() as out:
            given = {"fields": FIELDS, "vehicle": vehicle, "sim": sim, "driver": [*sys.argv[1:], "precise"][0]}
            words = [f"{name}:={value}" for name, value in (given | {"out": out}).items()]
            subprocess.run([ACRES, "launch", "scouting", *words], stdout=subprocess.DEVNULL)
            result = json.loads(Path(out, "result.json").read_bytes())
        print(
            "{vehicle} in {sim}: {status}, {distance_m:.0f} m, {cross_track_rms_m:.3f} m RMS, {cross_track_max_m:.2f} m"
            " at most, {speed:.0f} times real time".format(**result, speed=result["time_s"] / result["wall_s"]),
            flush=True,
        )
