"""Live replays as one JSON document, with what each baseline needs to match them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from statistics import fmean
from typing import Any

import numpy as np

from acal.analysis.baselines import counted_error, overlap_needed, smoothed_shares, squared_error
from acal.data.annotations import Floats
from acal.model.embeddings import Embedder
from acal.routing.simulation.experiment import Subset
from acal.routing.simulation.live import WORST_OFF, LiveReplay, LiveSettings
from acal.routing.simulation.replay import Record
from acal.routing.simulation.summary import FORMAT, described, mean_with_interval, paired

Runner = Callable[[Mapping[str, Callable[[], Record]]], list[Record]]
"""Gives the results of some named runs in order, and may have them from before."""

_SMOOTHED_ITEMS = 4_000
"""The items of a smaller data set are drawn for again, until there are so many."""


def compare(
    data: Subset, settings: LiveSettings, seeds: Sequence[int], embedder: Embedder, run: Runner
) -> Record:
    replays = [LiveReplay(data, settings, seed, embedder) for seed in seeds]
    records = run({f"live, seed {one.seed}": one.record for one in replays})

    def same_model(overlap: int) -> Floats:
        wanted = [_answers(one, overlap) for one in replays]
        if wanted == [record["answers"] for record in records]:
            return _column(records, "equal_overlap_error")
        runs = {
            f"equal overlap of {overlap}, seed {one.seed}": partial(one.same_model, answers)
            for one, answers in zip(replays, wanted, strict=True)
        }
        return _column(run(runs), "error")

    errors = {
        "counted": lambda overlap: np.array([_counted(one, overlap) for one in replays]),
        "smoothed": lambda overlap: np.array([_smoothed(one, overlap) for one in replays]),
        "same_model": same_model,
    }
    baselines = {name: _matched(replays, records, at) for name, at in errors.items()}
    items, coverage = _column(records, "items"), [record["coverage"] for record in records]
    return {
        "format": FORMAT,
        "live": True,
        "data": described(data),
        "settings": asdict(settings)
        | {"policy": settings.policy.model_dump(exclude={"seed"}), "seeds": list(seeds)},
        "answers": _column(records, "answers").mean(),
        "answers_per_task": (_column(records, "answers") / items).mean(),
        "raters_per_task": (_column(records, "answers_available") / items).mean(),
        "error": mean_with_interval(_column(records, "error")),
        "against_equal_overlap": _change(records, "error", float),
        "baselines": baselines,
        "coverage": None if None in coverage else mean_with_interval(coverage),
        "worst_off": _worst_off(records),
        "shown": _shown(records, baselines),
        "seeds": records,
    }


def _column(records: Sequence[Record], key: str) -> Floats:
    return np.array([record[key] for record in records], dtype=float)


def _answers(replay: LiveReplay, overlap: int) -> int:
    return int(np.minimum(replay.team_sizes, overlap).sum())


def _counted(replay: LiveReplay, overlap: int) -> float:
    return counted_error(1 - (replay.truth**2).sum(axis=1), replay.team_sizes, overlap)


def _smoothed(replay: LiveReplay, overlap: int) -> float:
    draws = range(1 + _SMOOTHED_ITEMS // len(replay.truth))
    counts = (replay.equal_overlap(_answers(replay, overlap), n).item_counts() for n in draws)
    return fmean(squared_error(smoothed_shares(c, replay.team_sizes), replay.truth) for c in counts)


def _matched(
    replays: list[LiveReplay], records: list[Record], errors_at: Callable[[int], Floats]
) -> Record:
    """Where a baseline's mean error meets ours. One seed's curve is too rough to be read alone.

    The interval is by the delta method: each seed's gap there, over the mean curve's slope.
    """
    errors_at, ours = cache(errors_at), _column(records, "error")
    items, most = _column(records, "items"), max(int(one.team_sizes.max()) for one in replays)
    spent = float((_column(records, "answers") / items).mean())

    def cost(overlap: int) -> float:
        return float(([_answers(one, overlap) for one in replays] / items).mean())

    if ours.any():
        overlap = overlap_needed(lambda at: errors_at(at).mean(), ours.mean(), spent, most)
    else:
        overlap = most
    low, part = int(overlap), overlap % 1
    needed = np.full(len(ours), cost(low))
    if part:
        slope = (errors_at(low) - errors_at(low + 1)).mean()
        gaps = (1 - part) * errors_at(low) + part * errors_at(low + 1) - ours
        needed += (part + gaps / slope) * (cost(low + 1) - cost(low))
    found = mean_with_interval(needed)
    if found["ci"]:
        found["ci"] = np.clip(found["ci"], cost(1), cost(most)).tolist()
    return {
        "answers_per_task": found,
        "saving": 1 - spent / needed.mean(),
        "needs_everyone": bool(needed.mean() > 0.99 * cost(most)),
    }


def _shown(records: list[Record], baselines: Record) -> Record | None:
    """The savings that the campaigns' own figures claim, beside the true ones."""
    shown = [record["shown"] for record in records]
    if not all(shown):
        return None

    def beside(name: str, key: str) -> Record:
        savings = 1 - _column(shown, "answers") / _column(shown, key)
        claims = {"mean": savings.mean(), "lowest": savings.min(), "highest": savings.max()}
        return claims | {"true": baselines[name]["saving"]}

    return {
        "counted": beside("counted", "counted_votes"),
        "same_model": beside("same_model", "equal_overlap_answers"),
    }


def _change(records: list[Record], key: str, figure: Callable[[Any], float]) -> Record:
    """A figure of the campaigns and of equal overlap with as many answers, and the difference."""
    ours, equal = ([figure(r[name]) for r in records] for name in (key, f"equal_overlap_{key}"))
    return {"live": fmean(ours), "equal_overlap": fmean(equal), "difference": paired(ours, equal)}


def _worst_off(records: list[Record]) -> Record | None:
    if not all(record["worst_off"] for record in records):
        return None

    def change(kind: str, key: str) -> Record:
        return _change(records, "worst_off", lambda scores: scores[kind][key])

    return {kind: {key: change(kind, key) for key in WORST_OFF} for kind in records[0]["worst_off"]}
