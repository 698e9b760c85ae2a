"""The parts of an export that several formats share: masking, splits, groups and the card."""
