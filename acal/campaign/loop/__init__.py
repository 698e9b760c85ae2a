"""The loop of a live campaign. Read passes.py first."""
