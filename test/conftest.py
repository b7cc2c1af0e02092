import os
from pathlib import Path

os.environ["ACRES_CACHE"] = os.getenv("ACRES_TEST_CACHE", str(Path(__file__).parent.parent / ".pytest_cache" / "acres"))
os.environ["ROS_DOMAIN_ID"] = str(40 + os.getpid() % 50)  # Parallel workers have neighbouring numbers.
os.environ.pop("ACRES_NETWORK", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The tests start hundreds of processes.

import hypothesis
import pytest
from graph_support import Probe
from support import MISSION, ROOT, SHARED, acres, small_features, tiny_features, write_geojson

from acres_ros.core.console import Console
from acres_ros.core.errors import BadInput
from acres_ros.farm.store import read_farm
from acres_ros.ros import environment
from acres_ros.ros.gazebo.install import require_gazebo
from acres_ros.runtime.farms import built_folder
from acres_ros.runtime.settings import load_settings, settings_with

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest files come first, so that the two workers end together."""
    longest = ("install", "graph", "contract", "recovery_graph", "writing_commands")
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in longest)


@pytest.fixture(autouse=True)
def console(monkeypatch):
    """A node that a test makes in this process would keep what later tests print."""
    monkeypatch.setattr(Console, "listener", None)


@pytest.fixture(scope="session")
def settings():
    return load_settings()


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    return write_geojson(tmp_path_factory.mktemp("small") / "small.geojson", small_features())


@pytest.fixture(scope="session")
def tiny_file(tmp_path_factory):
    return write_geojson(tmp_path_factory.mktemp("tiny") / "tiny.geojson", tiny_features())


@pytest.fixture(scope="session")
def small(small_file, settings):
    return read_farm(built_folder(str(small_file), settings))


@pytest.fixture(scope="session")
def roomy(small_file):
    """The small farm with all its unmapped ground open, so that there is room on both sides of a loop."""
    return built_folder(str(small_file), settings_with({"farm": {"unmapped": "verge"}}))


@pytest.fixture(scope="session")
def demo(settings):
    return read_farm(built_folder("demo", settings))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the real farm files are not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def acre(shared, settings):
    return read_farm(built_folder(str(shared / "farms" / "acre.geojson"), settings))


@pytest.fixture(scope="session")
def batch_run(small_file, tmp_path_factory):
    """The folder of a mission that the graph must repeat."""
    out = tmp_path_factory.mktemp("batch")
    done = acres("run", "scouting", *(f"--{k}={v}" for k, v in {**MISSION, "farm": small_file, "out": out}.items()))
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture
def gazebo():
    try:
        require_gazebo()
    except BadInput as error:
        pytest.skip(str(error))


@pytest.fixture
def plugins(monkeypatch):
    """The processes of a graph find them on PYTHONPATH, and a forked command has them on its path already."""
    folders = [str(ROOT / "examples"), str(ROOT / "test"), *filter(None, [os.environ.get("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(folders))


@pytest.fixture
def ros_environment(monkeypatch):
    """For a node that a test starts by hand."""
    for name, value in environment.ros_environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def probe(monkeypatch):
    probe = Probe(monkeypatch)
    yield probe
    probe.close()
