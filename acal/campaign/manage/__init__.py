"""What a manager can do to a campaign, from the command line or the dashboard."""
