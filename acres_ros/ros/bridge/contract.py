"""The names and message packages of an external simulator."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field

from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG
from acres_ros.core.settings import Count, Section, checked, overlay, read_yaml
from acres_ros.runtime import topics

_OURS = "acres_msgs"
_Package = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
_Name = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


class Packages(Section):
    drive_by_wire: _Package
    simulation: _Package


class Mount(Section):
    ahead_m: float
    left_m: float = 0.0
    yaw_rad: float = 0.0
    upside_down: bool = False


class BridgeContract(Section):
    packages: Packages
    steps: Count
    scan_mount: Mount | None
    names: dict[str, _Name]

    def remappings(self) -> list[str]:
        """A kit's brake report lies beside its ULC report, unless the file names it."""
        names, brake = dict(self.names), topics.BRAKE_REPORT.name
        if names[brake] == brake and (ulc := names[topics.ULC_REPORT.name]).endswith("ulc/report"):
            names[brake] = ulc.removesuffix("ulc/report") + "brake/report"
        return [word for ours, its in names.items() if ours != its for word in ("-r", f"{ours}:={its}")]


def read_contract(path: str) -> BridgeContract:
    given = read_yaml(Path(path).expanduser()) if path else {}
    contract = checked(BridgeContract, overlay(read_yaml(CONFIG / "bridge.yaml"), given), "bridge value")
    for _, package in contract.packages:
        if package != _OURS and find_spec(package) is None:
            raise BadInput(f"{path} names the package {package}, which is not installed. Source its workspace.")
    return contract
