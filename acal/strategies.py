"""The names that a strategy of your own needs."""

from acal.routing.strategies.base import AnnotatorStrategy, Choice, SampleStrategy

__all__ = ["AnnotatorStrategy", "Choice", "SampleStrategy"]
