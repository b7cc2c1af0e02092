"""Waypoint tasks for language models, on a budget of replies. docs/language-models.md shows how to add a body."""

from acres_ros.agents.turns.body import ARRIVED, Body, Budget, Control

__all__ = ["ARRIVED", "Body", "Budget", "Control"]
