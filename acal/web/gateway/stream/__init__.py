"""Label Studio's labelling stream, confined to one inbox. `rules` is the place to start."""
