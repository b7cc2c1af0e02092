"""The example simulator, with the fault that FAULT or the topic `fault` names."""

import math
import os
import sys
from pathlib import Path

from std_msgs.msg import String

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from toy_simulator import ToySimulator, main


class FaultySimulator(ToySimulator):
    def __init__(self, *arguments):
        self.fault = os.environ.get("FAULT", "")
        super().__init__(*arguments)
        self.create_subscription(String, "fault", lambda message: setattr(self, "fault", message.data), 10)

    def park(self):
        super().park()
        self.x_m += 30 * (self.fault == "elsewhere")

    def move(self, dt_s):
        yaw_rad = self.yaw_rad
        super().move(dt_s)
        if self.fault == "mirrored":
            self.yaw_rad = 2 * yaw_rad - self.yaw_rad

    def messages(self):
        messages = super().messages()
        messages[self.reports["steering"]].fault = self.fault == "fault"
        messages[self.reports["ulc"]].override_active = self.fault == "override"
        if self.fault == "nan":
            messages[self.odometry].pose.pose.position.x = math.nan
        if self.fault == "stale":
            del messages[self.odometry]
        return messages


main(FaultySimulator)
