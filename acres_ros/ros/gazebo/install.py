"""Where Gazebo is installed."""

import os
import sys
from pathlib import Path

from acres_ros.core.errors import BadInput


def require_gazebo() -> Path:
    """Returns Gazebo's own Python. It only looks at files, so a launcher can call it before it starts anything."""
    folder = Path(os.environ.get("ACRES_GAZEBO") or Path(sys.prefix).parent / ".gazebo").expanduser().absolute()
    python = folder / "bin" / "python"
    if not python.is_file() or not any(folder.glob("lib/python3*/site-packages/gz/sim.*")):
        raise BadInput(
            f"Gazebo is not installed in {folder}. Run `make gazebo`, or set ACRES_GAZEBO to the folder of a conda "
            "environment that has it."
        )
    return python
