"""A campaign's team: who is on it, and their work. Erasing someone is in erasure.py."""
