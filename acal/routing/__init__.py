"""The loop that runs a campaign. Every step can be repeated, or killed at any point."""
