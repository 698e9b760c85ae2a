"""A grid's runs as one JSON document: means over the seeds, their spread, and paired intervals.

A run's `test_spread` and `prior_spread` are standard deviations over the seeds, and `seeds` has
each seed's own figures. `largest_share` is the busiest person's part of all the answers. In
`curve`, `entropy_too_high` and `entropy_too_low` are the shares of labelled items that look more or
less split than their full labels show, in bands cut at a third and two thirds of the most entropy.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any

from scipy.special import stdtrit

from acal.routing.simulation.experiment import DEFAULT, PASSIVE, Combination, Protocol, Subset
from acal.routing.simulation.measures import ENTROPY_BANDS
from acal.routing.simulation.replay import Record

FORMAT = 1
FEWEST_SEEDS = 3

Runs = dict[Combination, list[Record]]


def summarise(runs: Runs, data: Subset, protocol: Protocol) -> Record:
    """Every run is compared with random routing if that is in the grid, or else with the first."""
    random = Combination("random", "random")
    baseline = random if random in runs else next(iter(runs))
    return {
        "format": FORMAT,
        "data": described(data),
        "settings": asdict(protocol)
        | {
            "batch_size": round(fmean(record["batch_size"] for record in runs[baseline])),
            "seeds": [record["seed"] for record in runs[baseline]],
            "entropy_bands": ENTROPY_BANDS,
        },
        "baseline": baseline.name,
        "runs": [
            _run(combination, records, None if combination == baseline else runs[baseline])
            for combination, records in runs.items()
        ],
    }


def described(data: Subset) -> Record:
    return {
        "question": data.votes.question.name,
        "labels": list(data.votes.question.labels),
        "items": len(data.texts),
        "annotators": len(set(data.votes.annotator.tolist())),
        "annotations": len(data.votes),
        "history": len(data.history or ()),
        "judges": list(data.judges.names if data.judges else ()),
    }


def paired(values: Sequence[float], baseline: Sequence[float]) -> Record:
    """The mean difference on the same seeds, with its interval."""
    return mean_with_interval([one - other for one, other in zip(values, baseline, strict=True)])


def mean_with_interval(by_seed: Iterable[float]) -> Record:
    """The mean, and its 95% t interval if there are enough seeds."""
    values = list(map(float, by_seed))
    mean, count = fmean(values), len(values)
    if count < FEWEST_SEEDS:
        return {"value": mean, "ci": None}
    half = float(stdtrit(count - 1, 0.975)) * stdev(values) / count**0.5
    return {"value": mean, "ci": [mean - half, mean + half]}


def _run(combination: Combination, records: list[Record], baseline: list[Record] | None) -> Record:
    mean = _across([{key: r[key] for key in r if key != "curve"} for r in records], fmean)
    # Seeds can run out of annotations in different rounds; the curve is the part that all share.
    curve = [_across(points, fmean) for points in zip(*(r["curve"] for r in records), strict=False)]
    saved = fmean(r["annotations_used"] / r["annotations_available"] - 1 for r in records)
    return {
        "name": combination.name,
        "samples": combination.samples,
        "annotators": combination.annotators,
        "default": combination == DEFAULT,
        "annotations_used": mean["annotations_used"],
        "annotations_collected": mean["annotations_collected"],
        "delta_percent": None if combination == PASSIVE else 100 * saved,
        "best_round": mean["best_round"],
        "largest_share": mean["largest_share"],
        "test": mean["test"],
        "test_spread": _across([record["test"] for record in records], _spread),
        "prior": mean["prior"],
        "prior_spread": _across([record["prior"] for record in records], _spread),
        "validation_prior": mean["validation_prior"],
        "js_against_baseline": baseline
        and paired(*([record["test"]["js"] for record in run] for run in (records, baseline))),
        "curve": [point | {"round": number} for number, point in enumerate(curve)],
        "seeds": records,
    }


def _across(values: Sequence[Any], combine: Callable[[Sequence[float]], float | None]) -> Any:
    """Combine like-shaped records number by number."""
    if isinstance(values[0], dict):
        return {key: _across([value[key] for value in values], combine) for key in values[0]}
    return None if None in values else combine(values)


def _spread(values: Sequence[float]) -> float | None:
    return stdev(values) if len(values) > 1 else None
