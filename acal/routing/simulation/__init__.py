"""Replay of a labelled data set through the planner."""
