"""The state of every campaign, in SQLite or PostgreSQL."""
