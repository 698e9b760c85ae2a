"""Who labels what: the planner, which is a pure function, its strategies, and its replay."""
