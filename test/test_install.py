"""The package as users install it: into a fresh venv, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, needs_ros, result_in

pytestmark = [needs_ros, pytest.mark.release]
PINS = ROOT / "constraints.txt"


def run(*words, cwd):
    hidden = ("_ROS_WHEELS_BOOTSTRAP_COMPLETE", "LD_LIBRARY_PATH", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if name not in hidden} | {
        "ACRES_CACHE": str(cwd / "cache"),
        "NUMBA_OPT": "0",  # One short mission does not repay the optimiser's minute.
    }
    done = subprocess.run([*map(str, words)], cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A copy of the sources under git, and a venv. Both installs use it, so the libraries are installed once."""
    home = tmp_path_factory.mktemp("install")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "out", "build", "dist", "install", "log")
    shutil.copytree(ROOT, home / "source", symlinks=True, ignore=unwanted)
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Sources"]):
        run(*git, *words, cwd=home)
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    return home


def install(home, what):
    """Returns the name and hash of each file that the package has put in place."""
    pip = [home / "venv" / "bin" / "python", "-m", "pip"]
    run(*pip, "uninstall", "-y", "acres_ros", cwd=home)
    run(*pip, "install", "--no-compile", "-c", PINS, what, cwd=home)
    (record,) = home.glob("venv/lib/*/site-packages/acres_ros-*.dist-info/RECORD")
    return {line for line in record.read_text().splitlines() if ".dist-info/" not in line}


def test_a_wheel_holds_no_stale_build_and_launches_and_a_git_url_installs_the_same(home, small_file):
    (stale := home / "source" / "build" / "lib" / "acres_ros").mkdir(parents=True)
    (stale / "removed.py").touch()
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", "source", cwd=home)
    (wheel,) = home.glob("dist/*.whl")
    assert "acres_ros/removed.py" not in zipfile.ZipFile(wheel).namelist()
    # The libraries that the wheel asks for, over which pip would take minutes
    run(sys.executable, "-m", "uv", "pip", "install", "--python", "venv", "-c", PINS, wheel, cwd=home)
    files = install(home, wheel)
    run(home / "venv" / "bin" / "acres", "launch", "scouting", f"farm:={small_file}", "out:=out", cwd=home)
    assert len(list(home.glob("cache/messages/*/whole"))) == 1 and result_in(home / "out")["success"]
    assert len(files) > 200 and install(home, f"git+{(home / 'source').as_uri()}") == files
