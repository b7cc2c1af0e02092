"""What the package declares, and what it asks of the software around it."""

import ast
import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from support import ACRES, ROOT, needs_ros

from acres_ros.core.plugins import install_command
from acres_ros.runtime.task import logged_topics

PINS = dict(line.lower().split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])


@pytest.fixture(scope="module")
def declared():
    """The libraries that setup.py asks for beside a sourced ROS, by extra."""
    script = (
        "import json; from distutils.core import run_setup; import setuptools;"
        "made = run_setup('setup.py', stop_after='init');"
        "print(json.dumps({'': made.install_requires, **made.extras_require}))"
    )
    env = os.environ | {"ROS_DISTRO": "jazzy"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=env, text=True)
    return {extra: [*map(Requirement, lines)] for extra, lines in json.loads(printed).items()}


def test_each_library_has_a_lower_bound_that_its_tested_version_meets(declared):
    for extra in declared.keys() - {"test", "bench"}:
        for library in declared[extra]:
            assert [bound.operator for bound in library.specifier] == [">="], library
            assert (PINS.get(library.name) or PINS[library.name.replace("-", "_")]) in library.specifier


def test_no_extra_asks_an_index_for_this_package(declared):
    names = {library.name.replace("-", "_") for libraries in declared.values() for library in libraries}
    assert "gymnasium" in names and "acres_ros" not in names


def test_package_xml_names_the_ros_packages_and_libraries_that_are_used(declared):
    keys = {element.text for element in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    imported = {name for path in (ROOT / "acres_ros" / "ros").rglob("*.py") for name in imports_of(path)}
    of_ros = {name for name in imported if name.startswith("rcl") or name.endswith("_msgs")}
    assert {"rcl_interfaces"} < of_ros <= keys and {topic.type.split("/")[0] for topic in logged_topics({})} <= keys
    other_keys = {"pillow": "pil", "rosbags": "rosbags-pip"}
    lacking = {each.name for each in declared[""] if f"python3-{other_keys.get(each.name, each.name)}" not in keys}
    assert lacking == {
        "contourpy",
        "llvmlite",
        "mcap",
        "ortools",
        "plotly",
        "pyogrio",
        "zstandard",
    }  # They have no key in rosdistro.


def test_the_command_for_an_extra_names_this_python_and_satisfies_pip_with_no_index():
    words = shlex.split(install_command("parquet"))
    assert words[0] == sys.executable and words[-1].startswith("pyarrow")
    done = subprocess.run([*words, "--dry-run", "--no-index"], capture_output=True, text=True, check=True)
    assert "already satisfied: pyarrow" in done.stdout


@needs_ros
def test_an_rclpy_without_the_events_executor_is_refused_with_the_version_that_has_it(tmp_path):
    """The real rclpy, less the folder that 7.1.4 added."""
    (tmp_path / "rclpy").mkdir()
    for path in Path(find_spec("rclpy").origin).parent.iterdir():
        if path.name not in ("experimental", "__pycache__"):
            (tmp_path / "rclpy" / path.name).symlink_to(path)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    as_executable = "import sys; from acres_ros.ros.executable import main; sys.exit(main())"
    for command in ([ACRES, "env"], [sys.executable, "-c", as_executable]):
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert (done.returncode, "needs rclpy 7.1.4" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def imports_of(path):
    """The top-level packages, wherever in the file they are imported."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.split(".")[0] for name in names}


def test_the_launch_files_import_only_launch_and_the_standard_library():
    imported = {name for path in (ROOT / "launch").glob("*.py") for name in imports_of(path)}
    assert imported - (sys.stdlib_module_names - {"importlib"}) == {"launch"}
