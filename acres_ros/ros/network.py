"""Keeps the graph on this machine, and apart from other missions on it."""

import os
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG, digest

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
