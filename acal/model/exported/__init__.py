"""A model that leaves the campaign: one folder, with all that it needs and nobody's identity."""
