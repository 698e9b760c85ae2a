"""The ways in which annotations are laid out in a file. Each reader yields an `Extract`."""
