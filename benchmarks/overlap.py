"""Live campaigns against equal overlap: `python -m benchmarks.overlap DATA_DIR`.

Start it once for each core: processes with the same `--cache` share out the replays.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from acal.cli.simulation import run_live
from acal.files import write_text
from acal.formats.predictions import judges_for
from acal.formats.reader import read
from acal.model.embeddings import Embedder
from acal.model.language import in_english
from acal.model.spec import AUTO, ModelSpec
from acal.routing.policy import Policy
from acal.routing.simulation import measures
from acal.routing.simulation.experiment import Combination, Protocol, Subset, replayable, split
from acal.routing.simulation.live import WORST_OFF, LiveSettings
from acal.routing.simulation.replay import Record, rounds
from acal.web.report.comparison import BASELINES, with_interval
from benchmarks.plots import bar_plot
from benchmarks.replays import Bench, bold_if_clear, relative_change, run_tables
from benchmarks.tables import PAGES, publish, table

SEEDS = range(10)
MOST_ITEMS = 400
RANDOM = Combination("random", "random")


class Replayed(NamedTuple):
    data: str
    team: int | None = None
    answers: int | None = None
    """A task, where the default budget would buy all or most of the data."""
    history: bool = False
    """Half of the items are replayed, and all the answers to the other half are known."""

    def __str__(self) -> str:
        team = f", {self.team} people" if self.team else ""
        return f"{self.data}{team}{', with a history' * self.history}"


HEADLINE = {
    Replayed("two-guidelines", 20): "Is this post hateful? A team of 20",
    Replayed("dices-350", 24): "Is this chatbot's reply safe? A team of 24",
    Replayed("dices-350", 123): "The same, with a team of 123",
}
OTHERS = (
    Replayed("two-guidelines", 20, history=True),
    Replayed("dices-350", 24, history=True),
    Replayed("dbdc3-en"),
    Replayed("dbdc3-ja"),
    Replayed("csc"),
    Replayed("politeness"),
    Replayed("convabuse", answers=2),
)


@cache
def replayed(bench: Bench, case: Replayed) -> Record:
    """What `acal simulate --live` gives on the defaults."""
    folder = bench.data_dir / case.data
    data = replayable(
        read(folder / "annotations.csv", items=folder / "items.csv", question="label")
    )
    data = data.subset(np.arange(min(len(data.texts), MOST_ITEMS)))
    if case.history:
        order = np.random.default_rng(0).permutation(len(data.texts))
        earlier, now = (data.subset(np.sort(half)) for half in np.array_split(order, 2))
        texts = dict(zip(earlier.votes.item_ids, earlier.texts, strict=True))
        data = replace(now, history=earlier.votes, history_texts=texts)
    spec = ModelSpec(encoder=AUTO, embedder=AUTO).for_language(english=in_english(data.texts))
    policy = Policy(budget=case.answers and case.answers * len(data.texts))
    settings = LiveSettings(policy, spec, team=case.team)
    embedder = Embedder(spec.embedder, bench.cache)
    return run_live(data, settings, SEEDS, embedder, bench.cache / "live")


def saving(bench: Bench) -> None:
    found = {case: replayed(bench, case) for case in (*HEADLINE, *OTHERS)}
    _print_in_full(found)
    rows = [
        [
            case,
            *(_needed(one["baselines"][name], interval=False) for name in ("counted", "smoothed")),
            bold_if_clear(
                _needed(one["baselines"]["same_model"]),
                *one["against_equal_overlap"]["difference"]["ci"],
            ),
            f"{one['coverage']['value']:.1%}",
            _moved(one["worst_off"]["personalised"]["js_worst"], 3),
        ]
        for case, one in found.items()
        if not case.history
    ]
    header = ["Data", *BASELINES.values(), "Coverage", "Worst-off JS"]
    publish("overlap-saving", table(header, rows))
    names = (
        "Random people, votes counted",
        "Random people, votes smoothed",
        "Random people, acal's model",
    )
    bars = {
        words: {
            name: baseline["answers_per_task"]["value"]
            for name, baseline in zip(names, found[case]["baselines"].values(), strict=True)
        }
        | {"acal chooses who labels what": found[case]["answers_per_task"]}
        for case, words in HEADLINE.items()
    }
    title = "Answers a task for an equally good picture of the whole team"
    write_text(PAGES / "images" / "labels-saved.svg", bar_plot(title, bars))
    claims = [[case, *map(_claim, found[case]["shown"].values())] for case in HEADLINE]
    header = ["Data", "Against counted votes", "Owed to routing"]
    publish("overlap-shown", table(header, claims))


def _print_in_full(found: dict[Replayed, Record]) -> None:
    rows = [
        [
            case,
            f"{one['answers_per_task']:.1f}",
            *map(_needed, one["baselines"].values()),
            _moved(one["against_equal_overlap"], 4),
            f"{one['coverage']['value']:.1%}",
        ]
        for case, one in found.items()
    ]
    worst = [
        [case, *(_moved(one["worst_off"]["personalised"][key], 3) for key in WORST_OFF)]
        for case, one in found.items()
    ]
    header = "Data", "Answers a task", *BASELINES.values(), "Squared error", "Coverage"
    print(table(header, rows), end="\n\n")
    print(table(["Worst-off tenth", "F1", "JS", "Cross-entropy"], worst), end="\n\n")


def _needed(baseline: Record, interval: bool = True) -> str:
    if baseline["needs_everyone"]:
        return "Every rater"
    answers = baseline["answers_per_task"]
    return with_interval(answers, ".1f") if interval else f"{answers['value']:.1f}"


def _moved(change: Record, places: int) -> str:
    text = f"{change['equal_overlap']:.{places}f} → {change['live']:.{places}f}"
    return bold_if_clear(text, *change["difference"]["ci"])


def _claim(saving: Record) -> str:
    return "{true:z.0%}; {mean:z.0%} ({lowest:z.0%} to {highest:z.0%})".format(**saving)


def judges(bench: Bench) -> None:
    rows, changes = [], []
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
        changes.append([name, *(f"{np.mean(np.divide(own, js[0])) - 1:+.1%}" for own in js[1:])])
    kinds = ["gpt-4o", "All the models", "Random", "Contrary"]
    print(table(["Data", "No model", *kinds], rows), end="\n\n")
    publish("judges", table(["Data", *kinds], changes))


def _one_each(bench: Bench, data: Subset) -> list[float | None]:
    js = []
    for seed in SEEDS:
        training = split(data, seed).training
        protocol = Protocol(0, len(training.texts), min_annotations=1, max_annotations=1)
        [(votes, model)] = rounds(training, RANDOM, protocol, seed, bench.embedder)
        js.append(measures.team_estimate(model, votes, training)["unheard_js"])
    return js


if __name__ == "__main__":
    run_tables(__doc__, {"saving": saving, "judges": judges})
