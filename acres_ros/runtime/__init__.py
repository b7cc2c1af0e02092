"""What every task shares: the Task interface, the mission, and the one loop that steps it."""
