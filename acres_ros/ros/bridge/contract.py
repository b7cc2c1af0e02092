"""The bridge file: the interface, names, message packages and sensor mounts of an outside vehicle."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from acres_ros.core.errors import BadInput
from acres_ros.core.settings import Count, Section, checked, overlay, read_shipped, read_yaml
from acres_ros.ros.bridge.mounts import AntennaMount, ImuMount, ScanMount, antenna_of
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import GAZEBO, Arguments
from acres_ros.runtime.settings import Settings

_OURS, _TWIST = "acres_msgs", "twist"
_Package = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
_Name = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


class Packages(Section):
    drive_by_wire: _Package
    simulation: _Package


class BridgeContract(Section):
    interface: Literal["drive_by_wire", "twist"]
    packages: Packages
    steps: Count
    scan_mount: ScanMount | None
    antenna_mount: AntennaMount | None
    imu_mount: ImuMount | None
    imu_has_heading: bool
    names: dict[str, _Name]

    @property
    def takes_twist(self) -> bool:
        return self.interface == _TWIST

    def remappings(self) -> list[str]:
        """A kit's brake report lies beside its ULC report, unless the file names it."""
        names, brake = dict(self.names), topics.BRAKE_REPORT.name
        if names[brake] == brake and (ulc := names[topics.ULC_REPORT.name]).endswith("ulc/report"):
            names[brake] = ulc.removesuffix("ulc/report") + "brake/report"
        return [word for ours, its in names.items() if ours != its for word in ("-r", f"{ours}:={its}")]


def _contract(given: dict[str, Any]) -> BridgeContract:
    usual = read_shipped("bridge")
    if given.get("interface") == _TWIST:
        usual["names"][topics.ODOMETRY.name] = "odom"
    return checked(BridgeContract, overlay(usual, given, what="bridge"), "bridge value")


def read_contract(path: str) -> BridgeContract:
    contract = _contract(read_yaml(Path(path).expanduser(), "bridge file") if path else {})
    for _, package in contract.packages:
        if package != _OURS and find_spec(package) is None:
            raise BadInput(f"{path} names the package {package}, which is not installed. Source its workspace.")
    return contract


def contract_of(arguments: Arguments, settings: Settings) -> BridgeContract:
    """Gazebo's follows from the vehicle."""
    if arguments.sim != GAZEBO:
        return read_contract(arguments.bridge)
    mounts = {
        "scan_mount": ScanMount(ahead_m=settings.sensors.lidar_ahead_m),
        "antenna_mount": antenna_of(settings.sensors),
    }
    return _contract(mounts | ({"interface": _TWIST} if settings.vehicle.skid_steered else {}))
