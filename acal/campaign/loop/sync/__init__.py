"""Reading what changed in Label Studio into the store."""
