"""Which strategies pay: `python -m benchmarks.strategies DATA_DIR`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acal.model.spec import ModelSpec
from acal.simulation import measures
from acal.simulation.experiment import Combination, Part, Protocol, split
from acal.simulation.replay import rounds
from acal.strategies.policy import Policy
from benchmarks.datasets import DATA_SETS
from benchmarks.replays import DICES_NOTE, Bench, mean_and_spread, relative_change, run_tables
from benchmarks.tables import hardware, publish, table

SEEDS = range(6)
POOL, HELD_OUT = 400, 500
# With all 123 raters, the first inboxes alone would hold the whole budget.
TEAM_WITH_INBOXES = 15
RANDOM = Combination("random", "random")
PAPERS = Combination("entropy", "semantic-diversity")
INFORMED = Combination("information", "panel")
CANDIDATES = (
    PAPERS,
    *(
        Combination(name, PAPERS.annotators)
        for name in ("margin", "least-confident", "information")
    ),
    *(Combination("information", name) for name in ("label-minority", "representation-diversity")),
    Combination("information", "random"),
    INFORMED,
    RANDOM,
)

Results = dict[Combination, dict[str, list[float]]]


def small_team(data: Part, seed: int) -> Part:
    votes, rng = data.votes, np.random.default_rng(seed)
    team = np.sort(rng.permutation(len(votes.annotator_ids))[:TEAM_WITH_INBOXES])
    votes = votes.select(np.isin(votes.annotator, team))
    ids = tuple(votes.annotator_ids[person] for person in team)
    positions = np.searchsorted(team, votes.annotator)
    return Part(data.texts, replace(votes, annotator_ids=ids, annotator=positions))


def campaign(
    bench: Bench,
    name: str,
    data: Part,
    combination: Combination,
    speeds: tuple[float, ...],
    seed: int,
) -> dict[str, float]:
    """One campaign under the default policy, scored once its budget is spent."""
    data = small_team(data, seed) if speeds else data
    order = np.random.default_rng(seed).permutation(len(data.texts))
    size = min(POOL, int(0.8 * len(order)))
    pool, others = data.subset(np.sort(order[:size])), order[size : size + 2 * HELD_OUT]
    people = DATA_SETS[name].has_people
    each = min(3, len(pool.votes) / size / 2)
    protocol = Protocol(
        rounds=round(10 * each) - 1,
        batch_size=size // 10,
        model=ModelSpec("embeddings", annotator_aware=people),
        min_annotations=Policy.min_annotations,
        max_annotations=Policy.max_annotations,
        speeds=speeds,
    )
    combination = combination if people else combination._replace(annotators="random")
    *_, (votes, model) = rounds(pool, combination, protocol, seed, bench.embedder)
    result = {"largest_share": measures.largest_share(votes.annotator)}
    for part, items in zip(("validation", "test"), np.array_split(others, 2), strict=True):
        held_out = data.subset(np.sort(items))
        result[part] = measures.scores(model, held_out, "shares", personal=False)["js"]
        result[f"prior {part}"] = measures.prior_scores(pool, held_out, "shares")["js"]
    team = measures.team_estimate(model, votes, pool)
    return result | {key: value for key, value in team.items() if value is not None}


def compare(
    bench: Bench,
    title: str,
    names: Sequence[str],
    grid: Sequence[Combination],
    speeds: tuple[float, ...],
) -> None:
    results: Results = {combination: defaultdict(list) for combination in grid}
    for name in names:
        data = bench.data(name)
        for seed in SEEDS:
            done: dict[object, dict[str, float]] = {}
            for combination in grid:
                same = combination if DATA_SETS[name].has_people else combination.samples
                if same not in done:
                    done[same] = campaign(bench, name, data, combination, speeds, seed)
                for key, value in done[same].items():
                    results[combination][key].append(value)
                    results[combination][f"{key} {name}"].append(value)

    def change(combination: Combination, key: str) -> str:
        values = results[combination][key]
        return "" if combination == PAPERS else relative_change(values, results[PAPERS][key])

    levels = [
        [c.name, *(mean_and_spread(results[c][f"test {name}"]) for name in names)] for c in grid
    ]
    prior = [mean_and_spread(results[PAPERS][f"prior test {name}"]) for name in names]
    changes = [
        [
            c.name,
            change(c, "validation"),
            change(c, "test"),
            change(c, "estimate_js dices-350"),
            mean_and_spread(results[c]["votes_js dices-350"], 3),
            f"{np.mean(results[c]['largest_share dices-350']):.1%}",
        ]
        for c in grid
    ]
    header = [f"Against {PAPERS.name}", "Validation JS, all data", "Test JS, all data"]
    header += [
        "Full-team estimate, dices-350",
        "JS of raw votes, dices-350",
        "Largest share, dices-350",
    ]
    pace = "answer at once"
    if speeds:
        pace = f"(at most {TEAM_WITH_INBOXES}, drawn for each seed) work through inboxes at speeds "
        pace += ":".join(map(str, speeds))
    publish(
        title,
        table(["Test JS", *names], [*levels, ["constant prior", *prior]])
        + f"\n\n{table(header, changes)}\n\n"
        f"`python -m benchmarks.strategies DATA_DIR --only {title}`. "
        f"{len(SEEDS)} seeds; ± is the standard deviation. A pool of up to {POOL} items gets 3 "
        "answers an item (at most half of those on offer), from 1 to 5 each, in rounds of a tenth "
        f"of the pool, with the load limit on. Annotators {pace}. The `embeddings` model is "
        f"scored at the end, on up to {HELD_OUT} other items for validation and as many for the "
        "test. Changes are paired, with 95% intervals, and bold where those exclude zero. "
        f"Where ids are slots, annotators are random. {DICES_NOTE} {hardware()}.",
    )


def equal_speeds(bench: Bench) -> None:
    compare(bench, "strategies", list(DATA_SETS), CANDIDATES, ())


def unequal_speeds(bench: Bench) -> None:
    grid = PAPERS, Combination("information", PAPERS.annotators), INFORMED, RANDOM
    compare(bench, "unequal-speeds", ["dices-350", "convabuse"], grid, (1, 1, 2, 4, 8))


def labels_needed(bench: Bench) -> None:
    """How soon each run's full-team estimate is as good as random routing's at 10 an item."""
    data = bench.data("dices-350")
    protocol = Protocol(rounds=99, batch_size=28, model=ModelSpec("embeddings"))
    grid = RANDOM, PAPERS, Combination("information", "random"), INFORMED
    curves: dict[Combination, list[list[float]]] = defaultdict(list)
    shares: dict[Combination, list[float]] = defaultdict(list)
    marks, prior = np.arange(5, 101, 5), []
    for seed in SEEDS:
        pool = split(data, seed).training
        prior.append(measures.prior_scores(pool, pool, "shares")["js"])
        for combination in grid:
            curve = []
            run = rounds(pool, combination, protocol, seed, bench.embedder)
            for number, (votes, model) in enumerate(run, start=1):
                if number in marks:
                    curve.append(measures.team_estimate(model, votes, pool)["estimate_js"] or 0)
            curves[combination].append(curve)
            shares[combination].append(measures.largest_share(votes.annotator))
    goal = np.array(curves[RANDOM])[:, -1].tolist()
    rows = []
    for combination in grid:
        by_seed = np.array(curves[combination])
        best_yet = np.minimum.accumulate(by_seed.mean(axis=0))
        needed = np.interp(-np.mean(goal), -best_yet, marks)
        reached = best_yet[-1] <= np.mean(goal) + 1e-12
        rows.append(
            [
                combination.name,
                *(mean_and_spread(by_seed[:, at].tolist()) for at in (5, -1)),
                "" if combination == RANDOM else relative_change(by_seed[:, -1].tolist(), goal),
                f"{needed:.0f}%" if reached else "over 100%",
                f"{np.mean(shares[combination]):.1%}",
            ]
        )
    rows.append(["constant prior", *[mean_and_spread(prior)] * 2, "", "", ""])
    header = [
        "Run",
        "JS at 3 labels an item",
        "JS at 10",
        "Against random at 10",
        "Labels needed",
        "Largest share",
    ]
    publish(
        "labels-needed",
        table(header, rows)
        + "\n\n`python -m benchmarks.strategies DATA_DIR --only labels-needed`. JS between the "
        "`embeddings` model's estimate and all 123 raters' votes, on the 280 training items of "
        f"dices-350, in rounds of 28 with the load limit on; {len(SEEDS)} seeds. Labels needed are "
        "those at which the mean curve reaches random routing's final JS (stretch target: 80%). "
        f"{DICES_NOTE} {hardware()}.",
    )


def label_minority(bench: Bench) -> None:
    """Whether the model withstands routing that skews the votes."""
    data = bench.data("dices-350")
    protocol = Protocol(rounds=9, batch_size=280, max_load=None)
    splits = [split(data, seed) for seed in SEEDS]
    prior = [measures.prior_scores(part.training, part.test, "shares")["js"] for part in splits]
    rows = []
    for aware in (False, True):
        protocol = replace(protocol, model=ModelSpec(annotator_aware=aware))
        js: dict[str, list[float]] = defaultdict(list)
        for name in ("random", "label-minority"):
            shares = []
            for seed, part in zip(SEEDS, splits, strict=True):
                run = rounds(
                    part.training, Combination("random", name), protocol, seed, bench.embedder
                )
                *_, (votes, model) = run
                js[name].append(measures.scores(model, part.test, "shares", personal=False)["js"])
                shares.append(measures.largest_share(votes.annotator))
            rows.append(
                [
                    f"{'aware' if aware else 'plain'}, {name}",
                    mean_and_spread(js[name]),
                    "" if name == "random" else relative_change(js[name], js["random"]),
                    relative_change(js[name], prior),
                    f"{np.mean(shares):.1%}",
                ]
            )
    rows.append(["constant prior", mean_and_spread(prior), "", "", ""])
    header = [
        "Model and routing",
        "Test JS",
        "Against random routing",
        "Against the prior",
        "Largest share",
    ]
    publish(
        "label-minority",
        table(header, rows)
        + f"\n\n`python -m benchmarks.strategies DATA_DIR --only label-minority`. "
        f"The `{ModelSpec.kind}` model on dices-350 at 10 labels an item, with no load limit; "
        f"{len(SEEDS)} splits. Target: "
        "within 10% of random routing; stretch: both 15% below the prior. "
        f"{DICES_NOTE} {hardware()}.",
    )


if __name__ == "__main__":
    run_tables(
        __doc__,
        {
            "strategies": equal_speeds,
            "unequal-speeds": unequal_speeds,
            "labels-needed": labels_needed,
            "label-minority": label_minority,
        },
    )
