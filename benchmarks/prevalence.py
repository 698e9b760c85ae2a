"""Whether prevalence holds in routed campaigns, and what a goal for the pool saves."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from acal.analysis.figure import Z
from acal.analysis.prevalence.margins import measure_margins
from acal.analysis.prevalence.measure import measure_prevalence
from acal.analysis.prevalence.result import Interval
from acal.data.annotations import Floats
from acal.data.questions import as_number
from acal.model.perspective import Posterior, fit_perspectives
from acal.numbers import percent
from acal.routing.policy import Policy
from acal.routing.pool_goal import with_pool_goal
from acal.routing.simulation.crowd import Crowd
from acal.routing.simulation.live import SPEEDS
from acal.routing.snapshot import Knowledge, Snapshot
from benchmarks.pools import Source, collected, source
from benchmarks.replays import Bench, Figures, replayed, run_tables
from benchmarks.tables import excerpt, publish

ROUTED = {"dices-350": 24, "two-guidelines": 16, "dbdc3-en": 20, "dbdc3-ja": 20}
AIMED = {
    "two-guidelines": 16,
    "dices-350": 24,
    "judges/cebab-aspects": None,
    "judges/cebab-stars": None,
    "judges/lesion": None,
}
REPLAYS, AIMED_REPLAYS, TASKS, POOL = 200, 40, 300, 10_000


def _covered(found: dict[str, Interval], truth: Floats) -> float:
    """The share of the labels whose interval holds the truth, of those that are not always 0."""
    held = [
        one.ci is not None and one.ci[0] <= true <= one.ci[1]
        for one, true in zip(found.values(), truth, strict=True)
        if true > 0
    ]
    return float(np.mean(held))


def _routed(data_dir: Path, name: str, seed: int) -> Figures:
    """The default policy, with the perspective model fitted again whenever answers grow by half."""
    rng = np.random.default_rng([seed, 7])
    team = source(data_dir, name).with_team(ROUTED[name], rng)
    votes, items = team.pool(TASKS, rng)
    crowd, fitted_on, model = Crowd(votes, SPEEDS, rng), 20, None

    def informed(snapshot: Snapshot) -> Snapshot:
        nonlocal fitted_on, model
        known = snapshot.votes
        if len(known) >= 1.5 * fitted_on:
            fitted_on, model = len(known), fit_perspectives(known, team=votes.annotator_ids)
        posterior = model and Posterior(model, known, team=votes.annotator_ids)
        return replace(snapshot, knowledge=Knowledge(None, None, posterior) if posterior else None)

    done = crowd.work_through_inboxes(crowd.opening(), Policy(seed=seed), len(votes), informed)
    found = measure_prevalence(
        collected(done, items, "precision/perspective"),
        by=["gap", "equal"],
        cluster="dialogue" if "dbdc" in name else None,
    )
    shares, whole, last = team.shares, found.overall, votes.question.labels[-1]
    parts = [shares[team.is_high == side].mean(axis=0) for side in (0, 1)]
    truth, majority = shares.mean(axis=0), (shares > 0.5).mean(axis=0)
    counts, (gap, equal) = done.votes.item_counts(), found.differences
    return {
        "shares": _covered(whole.shares, truth),
        "parts": np.mean([_covered(found.by["gap"][str(at)].shares, parts[at]) for at in (0, 1)]),
        "majority": _covered(whole.majority, majority),
        "gap": parts[1][-1] - parts[0][-1],
        "gap_error": (gap.shares[last].value or 0) - parts[1][-1] + parts[0][-1],
        "false": equal.differs,
        "error": (whole.shares[last].value or 0) - truth[-1],
        "counted_error": counts[:, -1].sum() / counts.sum() - truth[-1],
        "majority_error": (whole.majority[last].value or 0) - majority[-1],
        "voted_error": (2 * counts[:, -1] > counts.sum(axis=1)).mean() - majority[-1],
    }


def _aimed(data_dir: Path, name: str, seed: int) -> Figures:
    """The default margin. It is projected again whenever the answers grow by a fiftieth."""
    rng, policy = np.random.default_rng([seed, 8]), Policy(goal="pool", seed=seed)
    team = source(data_dir, name)
    team = team.with_team(size, rng) if (size := AIMED[name]) else team
    votes, items = team.pool(POOL, rng)
    judges = team.judges and replace(
        team.judges,
        item_ids=votes.item_ids,
        probabilities=team.judges.probabilities[:, items["source"]],
    )
    crowd, measured_on, margins = Crowd(votes, SPEEDS, rng), -1, None

    def aimed(snapshot: Snapshot) -> Snapshot:
        nonlocal measured_on, margins
        if margins is None or len(snapshot.votes) > 1.02 * measured_on or not snapshot.open.any():
            so_far, measured_on = collected(snapshot, items, "random/random"), len(snapshot.votes)
            margins = measure_margins(so_far, votes.question.name, judges, None, votes.item_ids)
        return with_pool_goal(snapshot, policy, margins, None)

    done = crowd.opening()
    while len((more := crowd.work_through_inboxes(done, policy, POOL, aimed)).votes) > len(
        done.votes
    ):
        done = more
    found = measure_prevalence(collected(done, items, "random/random"), judges=judges).overall
    numbers = np.array([as_number(label) or 0 for label in found.shares])
    return {
        "answers": len(done.votes),
        "usual": _three_people(team, np.eye(len(found.shares)), policy.margin / 100),
        "usual_for_mean": _three_people(team, numbers[:, None], found.mean.margin)
        if found.mean
        else np.nan,
        "covered": _covered(found.shares, team.shares.mean(axis=0)),
        "margin": max(one.margin for one in found.shares.values()),
    }


def _three_people(team: Source, scores: Floats, margin: float) -> float:
    """The answers that a margin takes with three people on random items. `scores` is by label."""
    means, size = team.shares @ scores, len(team.votes.annotator_ids)
    within = (team.shares @ scores**2 - means**2).mean(axis=0) / 3 * (size - 3) / (size - 1)
    return 3 * math.ceil(float((means.var(axis=0) + within).max()) * (Z / margin) ** 2)


def coverage(bench: Bench) -> None:
    rows = []
    for name, team in ROUTED.items():
        runs = replayed(partial(_routed, bench.data_dir, name), REPLAYS)
        mean, typical = 100 * runs.mean(), 100 * (runs**2).mean() ** 0.5
        covered = (f"{mean[key]:.1f}%" for key in ("shares", "parts", "majority"))
        gap = f"{mean['gap_error']:+.1f} of {mean['gap']:.0f}"
        keys = "error", "counted_error", "majority_error", "voted_error"
        errors = (f"{typical[key]:.1f} ({mean[key]:+.1f})" for key in keys)
        rows.append([f"{name}, {team} people", *covered, gap, f"{mean['false']:.1f}%", *errors])
    kinds = ["Share: acal", "Share of all answers", "Majority: acal", "Majority of the votes"]
    header = ["Data", "Shares covered", "In slices", "Majority covered", "Bias of a gap, in points"]
    header += ["Equal slices called different", *kinds]
    shown = ["Shares covered", "Majority covered", *header[-5:]]
    publish("prevalence-coverage", excerpt(header, rows, shown))


def goal(bench: Bench) -> None:
    rows = []
    for name in AIMED:
        mean = replayed(partial(_aimed, bench.data_dir, name), AIMED_REPLAYS).mean()
        title = name.replace("judges/", "") + ", with gpt-4o's labels" * ("judges" in name)
        answers = (f"{mean[key]:,.0f}" for key in ("answers", "usual"))
        saved = (percent(1 - mean["answers"] / mean[key]) for key in ("usual", "usual_for_mean"))
        rows.append(
            [title, *answers, *saved, f"{100 * mean['margin']:.2f}", f"{mean['covered']:.1%}"]
        )
    header = [
        "Data",
        "Answers",
        "Three people on random items",
        "Saved",
        "On the mean",
        "Margin",
        "Covered",
    ]
    publish("prevalence-goal", excerpt(header, rows, ["Answers", "Saved", "Covered"]))


if __name__ == "__main__":
    run_tables(__doc__, {"coverage": coverage, "goal": goal})
