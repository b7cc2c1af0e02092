"""How to install an optional part. This package is on no index, so a command must not ask for it by name."""

import shlex
import sys
from importlib.metadata import PackageNotFoundError, requires
from importlib.util import find_spec

from acres_ros.core.files import PACKAGE


def install_command(extra: str) -> str:
    """The shell command that adds the libraries of an extra in setup.py to the Python that is running."""
    try:
        requirements = [line.partition(";") for line in requires("acres_ros") or []]
        wanted = [library.strip() for library, _, marker in requirements if f'extra == "{extra}"' in marker]
    except PackageNotFoundError:  # A checkout on PYTHONPATH
        wanted = ["-e", f"{PACKAGE.parent}[{extra}]"]
    if (pins := PACKAGE.parent / "constraints.txt").exists():  # A checkout has the tested versions.
        wanted = ["-c", str(pins), *wanted]
    if find_spec("pip") is None:  # As in a venv that uv has made
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *wanted])
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])
