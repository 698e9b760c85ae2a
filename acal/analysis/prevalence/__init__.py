"""How much of a pool the team would give each label. `measure.py` is where to begin."""
