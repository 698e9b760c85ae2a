"""Agreement between annotators, and how well a model represents them."""
