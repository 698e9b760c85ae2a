"""A campaign's team: who is on it, their limits and attributes, who could join, and their work.

A change that names an unknown person changes nothing. Erasing someone is in erasure.py.
"""
