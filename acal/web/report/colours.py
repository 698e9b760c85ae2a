"""Colours that do not depend on telling red from green."""

import math

import numpy as np

from acal.data.questions import Question

# Okabe and Ito's palette, ordered so that neighbours also differ in lightness.
CATEGORIES = (
    "#0072b2",
    "#e69f00",
    "#56b4e9",
    "#3d3d4d",
    "#cc79a7",
    "#009e73",
    "#f0e442",
    "#d55e00",
)
_SCALE = ("#f2d15c", "#8fbf9f", "#3f93b8", "#2a5599", "#1b2450")
_ABOVE_ZERO = ("#f4f8fc", "#b5d3ec", "#5b9fd4", "#1c66ab", "#0b3a6e")
_BELOW_ZERO = ("#fdf8f1", "#f5c77e", "#e69f00")


def label_colours(question: Question) -> list[str]:
    """A colour per label: light to dark along a scale, and distinct hues otherwise."""
    labels = len(question.labels)
    if question.scale == "nominal":
        return [CATEGORIES[at % len(CATEGORIES)] for at in range(labels)]
    return [_blend(_SCALE, at / max(labels - 1, 1)) for at in range(labels)]


def shade(value: float | None) -> str:
    """The CSS of a heat map's cell: blue up to 1, orange down to -1, with readable text."""
    if value is None or not math.isfinite(value):
        return ""
    background = _blend(_ABOVE_ZERO if value >= 0 else _BELOW_ZERO, abs(value))
    return f"background:{background};color:{'#fff' if value > 0.663 else '#000'}"


def _blend(stops: tuple[str, ...], position: float) -> str:
    channels = zip(*(bytes.fromhex(stop[1:]) for stop in stops), strict=True)
    at = np.linspace(0, 1, len(stops))
    return "#" + bytes(round(np.interp(position, at, channel)) for channel in channels).hex()
