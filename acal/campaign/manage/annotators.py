"""Merged into the team."""
