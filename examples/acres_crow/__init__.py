"""crow-nav: a body for the turn-budget harness, and the pattern for your own.

The task follows Tera's crow-nav-v1. The flight model and the scenarios are ours, so the scores are not comparable.

    acres agent crow-nav --model scripted
    acres agent body acres_crow:CrowNav --model scripted   # the same, as any class is named
"""

import math
import random
from dataclasses import asdict

from acres_crow.flight import CLIMB_MPS, FASTEST_MPS, GLIDE_MPS, PITCH_RAD, SLOWEST_MPS, TURN_RADPS, Crow, Thermal
from acres_ros.agents.turns import ARRIVED, Body, Budget, Control

REACH_M, FLOOR_M, CEILING_M, BOUND_M = 2.5, 2.0, 40.0, 120.0
PROGRESS, ARRIVAL, FAILURE, STEP, EFFORT, ASTRAY = 3.0, 3.0, -4.0, -0.004, -0.002, -0.006
SCENARIOS = {  # The start's height and energy; the waypoint's distance, bearing in degrees and height
    "meadow": (15.0, 1.0, 88.0, 75.0, 17.0),
    "high_perch": (8.0, 1.0, 80.0, 85.0, 30.0),
    "about_turn": (20.0, 0.9, 76.0, 160.0, 14.0),
    "tired_descent": (30.0, 0.35, 68.0, 80.0, 7.0),
}


def _to_goal(seen):
    """Its distance, its bearing to the left, and the height to gain."""
    east_m, north_m, up_m = (seen[f"goal_{axis}_m"] - seen[f"{axis}_m"] for axis in "xyz")
    return (
        math.hypot(east_m, north_m, up_m),
        math.remainder(math.atan2(north_m, east_m) - seen["yaw_rad"], math.tau),
        up_m,
    )


class CrowNav(Body):
    reward_name, scenarios, max_steps = "flight", tuple(SCENARIOS), 300
    budget = Budget(turns=16, max_hold=12, default_hold=8)
    briefing = (
        f"You are a crow on its way to a waypoint in the air. Coming within {REACH_M:g} m of it ends the flight with a "
        f"bonus, and getting nearer pays too. Stay above {FLOOR_M:g} m, below {CEILING_M:g} m and within {BOUND_M:g} m "
        "of 0 in x and y: touching a bound ends the flight with no reward. Time, effort and facing away from the "
        "waypoint each cost a little. Thermals may lift you."
    )
    controls = {  # noqa: RUF012
        "forward": Control(
            f"airspeed, from {SLOWEST_MPS:g} to {FASTEST_MPS:g} m/s. Speed and climbing use energy, and with little "
            "energy you get less of both.",
            idle=-1.0,
        ),
        "turn": Control(f"1 turns left at about {TURN_RADPS:g} rad/s at top speed, and more slowly below it."),
        "pitch": Control(f"1 raises the nose by {PITCH_RAD:g} rad, which gains height and loses speed."),
        "climb": Control(f"1 flaps upwards at {CLIMB_MPS:g} m/s."),
        "glide": Control(f"regains energy at {GLIDE_MPS:g} m/s while you sink. Forward and climb do nothing.", False),
    }

    def __init__(self, scenario, seed):
        draw = random.Random(f"{scenario} {seed}").uniform
        height_m, energy, distance_m, bearing_deg, goal_height_m = SCENARIOS[scenario]
        way_rad, self._whole_m = draw(-math.pi, math.pi), distance_m * draw(0.92, 1.08)
        self.goal = x_m, y_m = self._whole_m / 2 * math.cos(way_rad), self._whole_m / 2 * math.sin(way_rad)
        yaw_rad = way_rad + (-1) ** seed * math.radians(bearing_deg + draw(-10, 10))
        self._crow, self._goal_z_m = Crow(-x_m, -y_m, height_m, yaw_rad, GLIDE_MPS, energy), goal_height_m + draw(-2, 2)
        self._thermals = [Thermal(draw(-25, 25), draw(-25, 25), draw(10, 16), draw(1, 2.5)) for _ in range(2)]
        self._left_m = _to_goal(self.observe())[0]

    @property
    def position(self):
        return self._crow.x_m, self._crow.y_m

    def observe(self):
        return asdict(self._crow) | {"goal_x_m": self.goal[0], "goal_y_m": self.goal[1], "goal_z_m": self._goal_z_m}

    def step(self, controls):
        crow, before_m = self._crow, self._left_m
        crow.fly(self._thermals, **controls)
        self._left_m, bearing_rad, _ = _to_goal(self.observe())
        effort = (controls["forward"] + 1) / 2 + sum(abs(controls[name]) for name in ("turn", "pitch", "climb"))
        reward = PROGRESS * (before_m - self._left_m) / self._whole_m
        reward += STEP + EFFORT * effort + ASTRAY * (1 - math.cos(bearing_rad))
        if not (FLOOR_M < crow.z_m < CEILING_M and max(abs(crow.x_m), abs(crow.y_m)) < BOUND_M):
            return reward + FAILURE, "out_of_bounds"
        return (reward + ARRIVAL, ARRIVED) if self._left_m <= REACH_M else (reward, "")

    @staticmethod
    def panel(seen):
        distance_m, bearing_rad, up_m = _to_goal(seen)
        return (
            f"Waypoint: {distance_m:.1f} m away at {math.degrees(bearing_rad):+.0f} degrees (+ is left), "
            f"{abs(up_m):.1f} m {'above' if up_m > 0 else 'below'} you.\n"
            f"You: x {seen['x_m']:.0f}, y {seen['y_m']:.0f}, height {seen['z_m']:.1f} m; "
            f"speed {seen['speed_mps']:.1f} m/s, {seen['vertical_mps']:+.1f} m/s vertically; "
            f"pitch {math.degrees(seen['pitch_rad']):+.0f} degrees; energy {seen['energy']:.0%}."
        )

    @staticmethod
    def scripted(seen):
        _, bearing_rad, up_m = _to_goal(seen)
        return {"forward": 0.9, "turn": 1.0 * bearing_rad, "pitch": 0.0, "climb": 0.25 * up_m, "glide": False}

    def draw(self, axes):
        from matplotlib.patches import Circle

        for thermal in self._thermals:
            axes.add_patch(Circle(thermal[:2], thermal.radius_m, color="#fff1e5"))
            axes.text(*thermal[:2], "thermal", ha="center", color="#bc4c00", size=7, clip_on=True)
