"""What a ROS process needs: the compiled acres_msgs, a domain of its own, and DDS kept on loopback."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG, INTERFACES, cache_folder, digest

MISSION, SIMULATOR = "mission", "simulator"
_DOMAINS = range(102)  # Higher ones would use ports from the ephemeral range.


def loopback_environment() -> dict[str, str]:
    """Nobody on the network may steer the vehicle unless ACRES_NETWORK=1 says so."""
    if os.environ.get("ACRES_NETWORK") == "1":
        return {}
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # LOCALHOST would still bind every interface.
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "loopback.xml"),
        "SKIP_DEFAULT_XML_FILE": "1",
        **dict.fromkeys(
            ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "FASTDDS_ENVIRONMENT_FILE"), ""
        ),
    }


def confine_to_loopback() -> None:
    """Call before rclpy starts."""
    for name, value in loopback_environment().items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def claim_domain(resources: ExitStack, namespace: str = "", roles: Sequence[str] = (MISSION, SIMULATOR)) -> int:
    """ROS_DOMAIN_ID, or else the first domain in which these roles are free. They are held until `resources` close.

    One role alone has to meet the other, so it does not look beyond domain 0.
    """
    given = os.environ.get("ROS_DOMAIN_ID", "") or ("0" if len(roles) == 1 else "")
    if given and not (given.isdecimal() and int(given) <= 232):
        raise BadInput(f"ROS_DOMAIN_ID must be a number from 0 to 232, not {given!r}.")
    for domain in [int(given)] if given else _DOMAINS:
        with ExitStack() as claims, suppress(OSError):
            for role in roles:  # An abstract name: the kernel frees it with the process.
                claims.enter_context(socket.socket(socket.AF_UNIX)).bind(
                    f"\0acres_ros/{domain}/{role}/{digest(namespace)}"
                )
            resources.enter_context(claims.pop_all())
            return domain
    raise BadInput(f"Another {role} is running in ROS domain {domain}. Choose another ROS_DOMAIN_ID or namespace.")


_VENV = Path(sys.prefix)


def has_ros() -> bool:
    return find_spec("rclpy") is not None


def require_rclpy() -> None:
    """The nodes run on the EventsExecutor, which came to Jazzy with rclpy 7.1.4."""
    if (found := find_spec("rclpy")) is None:
        raise BadInput(
            "The graph needs rclpy, which has wheels for Linux x86-64 only. Source a ROS 2 Jazzy, or use `acres run`."
        )
    folder = Path(found.origin or "").parent
    if not (folder / "experimental" / "events_executor.py").exists():
        raise BadInput(
            f"The graph needs rclpy 7.1.4 or newer, and the one in {folder} is older: it has no EventsExecutor. "
            "Update ROS 2 Jazzy (on Ubuntu: sudo apt update && sudo apt upgrade), or use `acres run`."
        )


def _has_messages() -> bool:
    """From a checkout's root, `acres_msgs` alone would import as an empty namespace package."""
    try:
        return getattr(find_spec("acres_msgs.msg"), "origin", None) is not None
    except ImportError:
        return False


def _paths(**firsts: list[Path]) -> dict[str, str]:
    """Search paths, with these folders before what they hold now."""
    return {
        name: os.pathsep.join(
            dict.fromkeys(filter(None, [*map(str, first), *os.environ.get(name, "").split(os.pathsep)]))
        )
        for name, first in firsts.items()
    }


def _require_build_tools() -> None:
    tools = {
        "CMake": "cmake",
        "a C compiler": os.environ.get("CC", "cc"),
        "a C++ compiler": os.environ.get("CXX", "c++"),
    }
    if missing := [f"{name} ({command})" for name, command in tools.items() if not shutil.which(command.split()[0])]:
        raise BadInput(
            f"Building the ROS messages needs {' and '.join(missing)}, not found on PATH. "
            "On Debian or Ubuntu: sudo apt install build-essential cmake"
        )


def _mend_wheels() -> None:
    """They name the include folders of the machine that built them."""
    import numpy

    includes = f'INTERFACE_INCLUDE_DIRECTORIES "{sysconfig.get_path("include")};{numpy.get_include()}"'
    for export in _VENV.glob("share/*/cmake/*generator_pyExport.cmake"):
        text = export.read_text()
        if (mended := re.sub(r'INTERFACE_INCLUDE_DIRECTORIES "[^"]*"', lambda _: includes, text)) != text:
            export.unlink()  # An installer may have linked it to its cache.
            export.write_text(mended)


def build_messages(prefix: Path) -> None:
    _require_build_tools()
    environment = os.environ | _paths(AMENT_PREFIX_PATH=[_VENV], CMAKE_PREFIX_PATH=[_VENV], PATH=[_VENV / "bin"])
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # The generators start Python many times.
    options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    options.append("-DCMAKE_RULE_MESSAGES=OFF")  # Each would start a process.
    try:
        _mend_wheels()
        with tempfile.TemporaryDirectory(prefix="acres_msgs-") as build:
            for words in (
                ["-S", INTERFACES.resolve(), "-B", build, *options],
                ["--build", build, "--target", "install", "--parallel", os.cpu_count() or 1],
            ):
                command = ["cmake", *map(str, words)]
                subprocess.run(command, env=environment, cwd=build, capture_output=True, text=True, check=True)
    except subprocess.CalledProcessError as error:
        raise BadInput(f"acres_msgs does not build:\n{error.stdout[-2000:]}{error.stderr[-4000:]}") from error
    except OSError as error:
        raise BadInput(f"Cannot build acres_msgs: {error}") from error


def _cached_messages() -> Path:
    sources = [path.read_bytes() for path in sorted(INTERFACES.resolve().rglob("*")) if path.is_file()]
    libraries = sorted(f"{one.name} {one.version}" for one in distributions() if one.name.startswith(("ros", "numpy")))
    prefix = cache_folder() / "messages" / digest(*sources, *libraries, sys.prefix, sys.version)
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "whole").exists():
            say("compiling acres_msgs, once (about a minute)")
            build_messages(prefix)
            (prefix / "whole").touch()
    return prefix


def ros_environment() -> dict[str, str]:
    """The variables with which a process finds ROS and our messages."""
    require_rclpy()
    built = [] if _has_messages() else [_cached_messages()]
    packages = [folder.parent for prefix in built for folder in prefix.glob("**/*-packages/acres_msgs")]
    prefixes = [*built, _VENV]
    found = _paths(AMENT_PREFIX_PATH=prefixes, LD_LIBRARY_PATH=[prefix / "lib" for prefix in prefixes])
    return found | (_paths(PYTHONPATH=packages) if built else {})


if __name__ == "__main__":
    try:
        build_messages(_VENV)
    except BadInput as refusal:
        sys.exit(str(refusal))
