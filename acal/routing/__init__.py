"""Which task is labelled next, and by whom: the planner, its strategies and its replay."""
