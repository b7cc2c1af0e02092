"""The names and message packages of an external simulator."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field

from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG
from acres_ros.core.settings import Count, Section, checked, overlay, read_yaml

_OURS = "acres_msgs"
_Package = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
_Name = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


class Packages(Section):
    drive_by_wire: _Package
    simulation: _Package


class Contract(Section):
    packages: Packages
    steps: Count
    names: dict[str, _Name]

    def remappings(self) -> list[str]:
        return [word for ours, its in self.names.items() if ours != its for word in ("-r", f"{ours}:={its}")]


def read_contract(path: str) -> Contract:
    given = read_yaml(Path(path).expanduser()) if path else {}
    contract = checked(Contract, overlay(read_yaml(CONFIG / "bridge.yaml"), given), "bridge value")
    for _, package in contract.packages:
        if package != _OURS and find_spec(package) is None:
            raise BadInput(f"{path} names the package {package}, which is not installed. Source its workspace.")
    return contract
