"""Where the dots of the map of annotators go, in the units of its drawing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

WIDTH, HEIGHT, BORDER = 400, 290, 40
LEAST_SPAN = 1.2
"""A team that hardly differs is not stretched to fill the frame."""
MOST_NUMBERED, DOT_WIDTH = 60, 17

_TURNS = np.arange(400)
_SPIRAL = 2 * np.sqrt(_TURNS) * np.exp(2.4j * _TURNS)


class Dot(NamedTuple):
    annotator_id: str
    camp: str
    answers: int
    number: int | None
    """None in a team too large for numbers."""
    left: float
    top: float


def dots(positions: pd.DataFrame) -> list[Dot]:
    """From `Camps.map`. Numbered dots move aside until each can be read."""
    if positions.empty:
        return []
    points = positions[["x", "y"]].to_numpy(np.float64)
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.array([WIDTH, HEIGHT]) - 2 * BORDER
    zoom = (room / np.maximum(high - low, LEAST_SPAN * room / room[0])).min()
    spots = zoom * (points - (low + high) / 2) @ np.array([1, -1j]) + complex(WIDTH, HEIGHT) / 2
    numbered = len(spots) <= MOST_NUMBERED
    for at in range(1, len(spots) if numbered else 0):
        nearest = np.abs((spots[at] + _SPIRAL)[:, None] - spots[:at]).min(axis=1)
        spots[at] += _SPIRAL[np.minimum(nearest, DOT_WIDTH).argmax()]
    people = positions[["annotator_id", "camp", "answers"]].itertuples(index=False)
    return [
        Dot(name, camp, answers, at + 1 if numbered else None, round(spot.real), round(spot.imag))
        for at, ((name, camp, answers), spot) in enumerate(zip(people, spots.tolist(), strict=True))
    ]
