"""The loop that runs a campaign, and a manager's actions on it."""
