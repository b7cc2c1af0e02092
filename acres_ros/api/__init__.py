"""The functions that `import acres_ros` offers, and their results."""
