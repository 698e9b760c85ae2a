"""The planner: a pure function from a snapshot to picks and take-backs."""
