"""A recovery plugin: a local planner that judges the crop under each option, and a mode that heeds it.

ACRES_HARNESS_PLUGINS=crop_saver ACRES_HARNESS_PLUGIN_PATH=examples \\
    acres run scouting --scenario examples/crop_saver.yaml
"""

from acres_ros.recovery import plugins
from acres_ros.recovery.modes import ClassicalMode, register


class CropJudge:
    """Plans with our lattice, and adds to its risk the share of the next metres that lies in crop."""

    def __init__(self, base):
        self.base = base

    def judge(self, scene, option, route):
        self.base.judge(scene, option, route)
        if route is not None:
            option.risk = max(option.risk, round(scene.share_in_crop(route.points[:100]), 2))
            option.judged_by = "crop_judge"


plugins.local_planner("crop_judge", source=CropJudge)


@register("crop_saver")
class CropSaver(ClassicalMode):
    """As the classical mode, but it goes round by the lanes where a pass would be risky."""

    class Params(ClassicalMode.Params):
        max_risk: float = 0.2

    def decide(self, situation):
        usual = super().decide(situation)
        is_risky_pass = usual.side is not None and usual.risk > self.params.max_risk
        can_reroute = any(option.id == "reroute" for option in situation.menu.options)
        return "reroute" if is_risky_pass and can_reroute and "reroute" not in situation.report.tried.ways else usual
