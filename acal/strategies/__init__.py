"""Which task is labelled next, and by whom. These names are all that a user's strategy needs."""

from acal.strategies.base import AnnotatorStrategy, Choice, SampleStrategy

__all__ = ["AnnotatorStrategy", "Choice", "SampleStrategy"]
