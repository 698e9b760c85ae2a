"""Settings: `acal.toml`, overridden by `.env`, overridden by the environment."""
