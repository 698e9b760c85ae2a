"""Camps, the test of outside models, and the plan, against known answers.

python -m benchmarks.analysis DATA_DIR
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import acal
from acal.analysis.coefficients import krippendorff_alpha
from acal.data.annotations import Annotations, Indices, Votes
from acal.data.distributions import js_divergence, soft_labels
from acal.model.perspective import Posterior, fit_perspectives
from benchmarks.replays import Bench, run_tables
from benchmarks.tables import excerpt, publish, table
from tests.analysis.teams import Flaggers, Planted, Team

FIRST_SEED = 1_000
"""The thresholds were set on seeds below it."""
TEAMS = 70
Kind = Team | Planted | Flaggers
WITHOUT_CAMPS: dict[str, Kind] = {
    "Small campaign: alike": Planted(split=0),
    "Small campaign: 2% to 40% of a person's answers are blind": Planted(
        split=0, noise=(0.02, 0.4)
    ),
    "Small campaign: 9 of varying strictness": Team((9,), 180, 3, strictness=0.6),
    "Small campaign: 9 along a spectrum of opinion": Team((9,), 180, 3, opinion=0.6),
    "Small campaign: 9 with a long tail of opinion": Team(
        (9,), 180, 3, opinion=0.6, shape="lopsided"
    ),
    "6 alike, all answer all": Team((6,)),
    "20 alike, all answer all": Team((20,)),
    "30 alike, 3 answers an item on 600": Team((30,), 600, 3),
    "12 alike, and 1 who clicks blindly": Team((12,), blind=1),
    "12 alike, 3 blind and 2 fixed": Team((12,), blind=3, fixed=2),
    "12 alike, and 3 who guess half the time": Team((12,), noisy=3),
    "8 of varying strictness": Team((8,), strictness=0.6),
    "20 of varying strictness": Team((20,), strictness=0.6),
    "20 of varying strictness, a scale of 5": Team(
        (20,), labels=5, scale="ordinal", strictness=0.6
    ),
    "20, with a long tail of strictness": Team((20,), strictness=0.6, shape="lopsided"),
    "30 of varying strictness, 3 answers an item on 600": Team((30,), 600, 3, strictness=0.6),
    "20 along a spectrum of opinion": Team((20,), strictness=0.5, opinion=0.6),
    "40 of extremely varying strictness": Team((40,), strictness=1.2),
    "20, with a long tail of opinion": Team((20,), opinion=0.6, shape="lopsided"),
    "12, with long tails of opinion both ways": Team((12,), opinion=0.8, shape="tailed"),
}
PLANNED = {
    "Simulated: 20 along a spectrum": Team((20,), 400, strictness=0.5, opinion=0.6),
    "Simulated: camps of 20 and 20": Team((20, 20), 400),
}
WITH_CAMPS: dict[str, Kind] = {
    "Small campaign": Planted(),
    "Small campaign: 2 labels": Planted(labels=2),
    "Small campaign: 6 labels": Planted(labels=6),
    "Small campaign: 5% blind answers": Planted(noise=0.05),
    "Small campaign: 15% blind answers": Planted(noise=0.15),
    "Small campaign: a third against the rest": Planted(second=1 / 3),
    "Small campaign: uneven workloads": Planted(pace=3),
    "Small campaign: 30 answers a person": Planted(each=30),
    "3 and 3, who flag 5% and 20% of 1,000 items": Flaggers(),
    "2 and 2": Team((2, 2)),
    "3 and 3": Team((3, 3)),
    "6 and 6, on 60 items": Team((6, 6), 60),
    "16 and 4": Team((16, 4)),
    "6, 6 and 6": Team((6, 6, 6)),
    "10 and 10, of varying strictness": Team((10, 10), strictness=0.6),
    "8 and 8, who differ only in strictness": Team((8, 8), contested=0, camp_strictness=1),
    "10 and 10, 5 answers an item on 300": Team((10, 10), 300, 5),
    "10 and 10, 3 answers an item on 600": Team((10, 10), 600, 3),
    "6 and 6, 3 answers an item on 150": Team((6, 6), 150, 3),
}
IN_THE_MANUAL = (
    "Small campaign",
    "Small campaign: 30 answers a person",
    "6 and 6, 3 answers an item on 150",
    "Small campaign: alike",
    "Small campaign: 9 with a long tail of opinion",
)
"""The usual team with camps and without, and the hardest ones."""
PUBLIC = ("two-guidelines", "dices-350", "convabuse", "csc", "politeness", "dbdc3-en", "dbdc3-ja")
PUBLISHED = (
    ("cebab-aspects", 0.1, "gpt-4o", 0.90, 0.93),
    ("cebab-aspects", 0.1, "mistral-v03", 0.10, 0.81),
    ("cebab-stars", 0.1, "gpt-4o", 0.90, 0.90),
    ("cebab-stars", 0.1, "gemini_flash", 0.60, 0.82),
    ("lesion", 0.15, "gpt-4o", 0.00, 0.62),
    ("lesion", 0.15, "gemini_pro", 1.00, 0.81),
    ("mtbench", 0.2, "gpt-4o", 0.00, 0.77),
)
REPLAYED = ("dices-350", "two-guidelines")
SEEDS = 20
PILOT_ITEMS, PILOT_OVERLAP = 50, 5


def simulated_camps(bench: Bench) -> None:
    def outcomes(kind: Kind) -> list[float]:
        found = []
        for seed in range(FIRST_SEED, FIRST_SEED + TEAMS):
            annotations, truth = kind.draw(seed)
            camps, ids = acal.camps(annotations), annotations.annotators.index
            real = {frozenset(ids[truth == camp]) for camp in range(truth.max() + 1)}
            right = {frozenset(camp.annotators) for camp in camps.camps} == real
            unsure = camps.finding != "camps" and bool(camps.notes)
            found.append((camps.finding == "camps", right, unsure))
        return [float(rate) for rate in np.mean(found, axis=0)]

    rows = []
    for name, kind in (WITH_CAMPS | WITHOUT_CAMPS).items():
        split, right, unsure = (f"{r:.0%}" for r in bench.saved(f"camps-{name}", outcomes, kind))
        has_camps = name in WITH_CAMPS
        rows.append([name, "yes" if has_camps else "no", split, right if has_camps else "", unsure])
    header = ["Team", "Has camps", "Split", "With everyone in the right camp", "Cannot tell yet"]
    shown = excerpt(header, rows, header[1:3], keep=lambda row: row[0] in IN_THE_MANUAL)
    publish("camps-simulated", shown)


def public_camps(bench: Bench) -> None:
    rows = []
    for name in PUBLIC:
        found = acal.camps(_read(bench.data_dir / name))
        sizes = " and ".join(f"{len(camp.annotators):,}" for camp in found.camps)
        groups = [
            f"{group}: {' and '.join(map(str, by_camp.values()))}"
            for attribute in found.attributes
            for group, by_camp in attribute.groups.items()
            if attribute.lines_up
        ]
        rows.append((name, found.finding, sizes, "; ".join(groups)))
    header = "Data", "Finding", "Annotators by camp", "Groups by camp"
    publish("camps-public", excerpt(header, rows, header[2:], keep=lambda row: row[1] == "camps"))


def judges(bench: Bench) -> None:
    rows, same = [], 0
    for name, epsilon, model, rate, advantage in PUBLISHED:
        folder = bench.data_dir / "judges" / name
        found = acal.judge(folder / "annotations.csv", folder / "judges.csv", epsilon=epsilon)
        (ours,) = (judge for judge in found.judges if judge.name == model)
        rates = f"{ours.winning_rate:.2f} ({rate:.2f})"
        advantages = f"{ours.advantage_probability:.2f} ({advantage:.2f})"
        same += rates == f"{rate:.2f} ({rate:.2f})"
        same += advantages == f"{advantage:.2f} ({advantage:.2f})"
        rows.append((name, f"{found.score}, {epsilon}", model, rates, advantages))
    header = "Data", "Score, epsilon", "Model", "Winning rate", "Advantage probability"
    print(table(header, rows), end="\n\n")
    publish("judge", f"Of {2 * len(rows)} published values, it gives {same} to two decimal places.")


def plan(bench: Bench) -> None:
    public = {name: _read(bench.data_dir / name) for name in REPLAYED}
    simulated = {name: team.draw(FIRST_SEED)[0] for name, team in PLANNED.items()}
    rows, margins, errors = [], [], []
    for name, annotations in (public | simulated).items():
        everyone, planned = annotations.votes(), _planned(annotations)
        for overlap in (3, 5, 10):
            counts = everyone.select(_drawn(everyone, overlap, 0)).item_counts().astype(float)
            low, high = krippendorff_alpha(counts, everyone.question).ci or (np.nan, np.nan)
            margin, error, width = planned.loc[[overlap]].to_numpy()[0]
            real = _equal_overlap(everyone, overlap)
            compared = (
                f"{margin * 100:.0f} ({real.margin * 100:.0f})",
                f"{real.coverage:.0%}",
                f"{error:.4f} ({real.error:.4f})",
                f"{width:.2f} ({high - low:.2f})",
            )
            rows.append((name, overlap, *compared))
            margins.append(round(margin * 100) - round(real.margin * 100))
            errors.append(error / real.error - 1)
    figures = "Margin in points", "Coverage", "JS to the whole team", "Width of alpha's interval"
    print(table(("Data", "Answers an item", *figures), rows), end="\n\n")
    publish(
        "plan",
        f"The planned margin was off by {min(margins):+} to {max(margins):+} points, and the "
        f"planned JS by {min(errors):+.0%} to {max(errors):+.0%}.",
    )


def _planned(annotations: Annotations) -> pd.DataFrame:
    """By answers an item: the mean of the plans from three pilots."""
    everyone, plans = annotations.votes(), []
    for seed in range(3):
        items = np.random.default_rng(seed).permutation(len(everyone.item_ids))[:PILOT_ITEMS]
        rows = _drawn(everyone, PILOT_OVERLAP, seed)
        pilot = annotations.table.iloc[rows[np.isin(everyone.item[rows], items)]]
        made = acal.plan(replace(annotations, table=pilot), team=len(everyone.annotator_ids))
        plans.append(pd.DataFrame(made.options).set_index("answers_per_item"))
    figures = ["margin", "expected_js", "alpha_interval_width"]
    return pd.concat(plans).groupby(level=0)[figures].mean()


@cache
def _read(folder: Path) -> Annotations:
    known = folder / "annotators.csv"
    return acal.read(folder / "annotations.csv", annotator_info=known if known.exists() else None)


def _drawn(votes: Votes, overlap: int, seed: int) -> Indices:
    """So many of each item's votes, at random. Every item has the same number."""
    order = np.lexsort((np.random.default_rng(seed).random(len(votes)), votes.item))
    return np.sort(order.reshape(len(votes.item_ids), -1)[:, :overlap].ravel())


class _Outcome(NamedTuple):
    error: float
    margin: float
    coverage: float


def _equal_overlap(everyone: Votes, overlap: int) -> _Outcome:
    """Against the whole team's votes, as the mean over seeds."""
    truth, outcomes = soft_labels(everyone.item_counts()), []
    for seed in range(SEEDS):
        votes = everyone.select(_drawn(everyone, overlap, seed))
        found = Posterior(fit_perspectives(votes), votes).estimate()
        error = js_divergence(found.mean, truth).mean()
        outcomes.append((error, found.margin(), found.covers(truth).mean()))
    return _Outcome(*np.mean(outcomes, axis=0))


if __name__ == "__main__":
    tables = {"camps-simulated": simulated_camps, "camps-public": public_camps, "judge": judges}
    run_tables(__doc__, tables | {"plan": plan})
