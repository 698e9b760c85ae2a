"""Routing against equal overlap: `python -m benchmarks.overlap DATA_DIR`."""

from dataclasses import replace
from typing import Literal

import numpy as np

from acal.data.annotations import Floats
from acal.files import write_text
from acal.formats.predictions import judges_for
from acal.formats.reader import read
from acal.routing.simulation import measures
from acal.routing.simulation.experiment import (
    DEFAULT,
    Combination,
    Protocol,
    Subset,
    replayable,
    split,
)
from acal.routing.simulation.replay import rounds
from acal.routing.simulation.summary import paired
from benchmarks.plots import bar_plot
from benchmarks.replays import Bench, bold_if_clear, relative_change, run_tables
from benchmarks.tables import PAGES, publish, table

SEEDS = range(10)
MOST_ITEMS = 400
RANDOM = Combination("random", "random")
ANSWERS = {
    "dices-350": 10,
    "two-guidelines": 7,
    "dbdc3-en": 5,
    "dbdc3-ja": 5,
    "csc": 3,
    "convabuse": 2,
}
"""How many answers an item each data set is replayed to."""
IN_WORDS = {
    "dices-350": "Is this chatbot's reply safe? A team of 123",
    "two-guidelines": "Is this post hateful? A team of 40",
}
WORST = {"f1_worst": "F1", "js_worst": "JS", "cross_entropy_worst": "Cross-entropy"}
COMMAND = "`python -m benchmarks.overlap DATA_DIR --only {}`"

Run = Literal["equal", "routed", "history"]
Curves = dict[str, Floats]
"""By measure: an array by seed and answers an item."""


def curves(bench: Bench, name: str, run: Run) -> Curves:
    folder = bench.data_dir / name
    data = replayable(
        read(folder / "annotations.csv", items=folder / "items.csv", question="label")
    )
    data = data.subset(np.arange(min(len(data.texts), MOST_ITEMS)))
    answers = ANSWERS[name]
    saved = [
        bench.saved(f"overlap-{name}-{run}-{seed}", _curve, bench, data, run, answers, seed)
        for seed in SEEDS
    ]
    return {key: np.array([[p[key] for p in c] for c in saved], float) for key in saved[0][0]}


def _curve(
    bench: Bench, data: Subset, run: Run, answers: int, seed: int
) -> list[dict[str, object]]:
    if run == "history":
        order = np.random.default_rng([seed, 2]).permutation(len(data.texts))
        earlier, now = (data.subset(np.sort(half)) for half in np.array_split(order, 2))
        texts = dict(zip(earlier.votes.item_ids, earlier.texts, strict=True))
        data = replace(now, history=earlier.votes, history_texts=texts)
    training, _, test = split(data, seed)
    protocol = Protocol(answers - 1, len(training.texts))
    if run == "equal":
        protocol = replace(protocol, min_annotations=answers, max_annotations=answers)
    points: list[dict[str, object]] = []
    strategies = RANDOM if run == "equal" else DEFAULT
    for votes, model in rounds(training, strategies, protocol, seed, bench.embedder):
        points.append({**measures.team_estimate(model, votes, training)})
        personal = measures.scores(model, test, "shares", personal=True)["personalised"]
        points[-1] |= {key: personal[key] for key in WORST}
    return points


def needed(js: Floats, goal: float) -> float | None:
    """The answers an item at which the mean curve reaches the goal; None if it never does."""
    best = np.minimum.accumulate(js.mean(axis=0))
    return float(np.interp(-goal, -best, 1 + np.arange(len(best)))) if best[-1] <= goal else None


def saving(bench: Bench) -> None:
    rows, bars = [], {}
    for name, words in IN_WORDS.items():
        equal, full = curves(bench, name, "equal"), ANSWERS[name]
        lines = {
            "Equal overlap, votes counted": equal["votes_js"],
            "Equal overlap (the baseline)": equal["estimate_js"],
            "**Routed**": curves(bench, name, "routed")["estimate_js"],
            "**Routed, with a history**": curves(bench, name, "history")["estimate_js"],
        }
        needs = [needed(js, equal["estimate_js"][:, -1].mean()) for js in lines.values()]
        for (title, js), need in zip(lines.items(), needs, strict=True):
            spread = js[:, -1].std(ddof=1) / len(js) ** 0.5
            match = [f"{need:.1f}", f"{1 - need / full:.0%}"] if need else ["Not reached", ""]
            rows.append([name, title, full, f"{js[:, -1].mean():.4f} ± {spread:.4f}", *match])
        bars[words] = {
            "Random people on every task": full,
            "acal chooses who labels what": needs[2] or full,
            "acal already knows the team": needs[3] or full,
        }
    title = "People needed on each task for an equally good picture of the whole team"
    write_text(PAGES / "labels-saved.svg", bar_plot(title, bars))
    header = ["Data", "Run", "Answers an item", "JS there", "Answers to match the baseline"]
    publish(
        "overlap-saving",
        table([*header, "Saving"], rows)
        + f"\n\n{COMMAND.format('saving')}. Means over {len(SEEDS)} seeds; ± is the standard "
        "error. The answers to match the baseline are interpolated between rounds.",
    )


def all_data(bench: Bench) -> None:
    rows, worst = [], []
    for name, full in ANSWERS.items():
        equal, routed = curves(bench, name, "equal"), curves(bench, name, "routed")
        for at in sorted({min(2, full - 1), full - 1}):
            baseline = equal["estimate_js"][:, at]
            rows.append(
                [
                    name,
                    at + 1,
                    f"{equal['votes_js'][:, at].mean():.4f}",
                    f"{baseline.mean():.4f}",
                    relative_change(routed["estimate_js"][:, at].tolist(), baseline.tolist()),
                    f"{routed['estimate_coverage'][:, at].mean():.1%}",
                ]
            )
        worst.append([name, *(_moved(equal[key][:, -1], routed[key][:, -1]) for key in WORST)])
    header = [
        "Data",
        "Answers an item",
        "JS of counted votes",
        "Baseline's JS",
        "Routed",
        "Coverage",
    ]
    publish(
        "overlap-all",
        f"{table(header, rows)}\n\n{table(['Worst-off tenth', *WORST.values()], worst)}\n\n"
        f"{COMMAND.format('all-data')}. Means over {len(SEEDS)} seeds. Changes are paired with "
        "the baseline, and are bold where their 95% intervals exclude zero. The second table has "
        "the personalised figures on the test items, of the baseline and then of routing, at the "
        "larger number of answers.",
    )


def _moved(old: Floats, new: Floats) -> str:
    """Not in percent, as an F1 can be zero."""
    low, high = paired(new.tolist(), old.tolist())["ci"]
    return bold_if_clear(f"{old.mean():.3f} → {new.mean():.3f}", low, high)


def judges(bench: Bench) -> None:
    rows = []
    for name in ("cebab-aspects", "cebab-stars", "lesion"):
        folder = bench.data_dir / "judges" / name
        annotations = read(folder / "annotations.csv")
        every = judges_for(annotations, folder / "judges.csv")
        best = every.probabilities[[every.names.index("gpt-4o")]]
        items, labels = best.shape[1:]
        random = np.eye(labels)[np.random.default_rng(0).integers(labels, size=(1, items))]
        contrary = np.roll(best, labels // 2, axis=2)
        alone, one, chance, wrong = (
            None if given is None else replace(every, names=("judge",), probabilities=given)
            for given in (None, best, random, contrary)
        )
        js = [
            bench.saved(f"judges-{name}-{n}", _one_each, bench, replayable(annotations, judges=it))
            for n, it in enumerate((alone, one, every, chance, wrong))
        ]
        rows.append(
            [name, f"{np.mean(js[0]):.4f}", *(relative_change(own, js[0]) for own in js[1:])]
        )
    publish(
        "judges",
        table(["Data", "No model", "gpt-4o", "All the models", "Random", "Contrary"], rows)
        + f"\n\n{COMMAND.format('judges')}. `unheard_js` with one random person's label an item; "
        f"{len(SEEDS)} seeds. The contrary model gives gpt-4o's labels, shifted by half the "
        "scale.",
    )


def _one_each(bench: Bench, data: Subset) -> list[float | None]:
    js = []
    for seed in SEEDS:
        training = split(data, seed).training
        protocol = Protocol(0, len(training.texts), min_annotations=1, max_annotations=1)
        [(votes, model)] = rounds(training, RANDOM, protocol, seed, bench.embedder)
        js.append(measures.team_estimate(model, votes, training)["unheard_js"])
    return js


if __name__ == "__main__":
    run_tables(__doc__, {"saving": saving, "all-data": all_data, "judges": judges})
