"""Annotator-centric active learning for Label Studio."""
