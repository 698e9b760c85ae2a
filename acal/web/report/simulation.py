"""A simulation's summary as a table, a verdict and an HTML page."""

from functools import partial

import numpy as np

from acal.analysis.evaluation import METRICS
from acal.analysis.tables import Cell, Column, ResultTable
from acal.numbers import DASH, count, decimal, percent
from acal.routing.simulation.experiment import DEFAULT, PASSIVE
from acal.routing.simulation.replay import Record
from acal.routing.simulation.summary import FEWEST_SEEDS
from acal.web.report.charts import Series
from acal.web.report.comparison import with_interval
from acal.web.report.environment import environment

_SCORES = ("f1", "js", "f1_annotator", "js_annotator", "f1_worst", "js_worst")
_EXACT = 1e-9


def render(summary: Record, title: str) -> str:
    """One self-contained page."""
    active = [run for run in summary["runs"] if run["samples"] != PASSIVE.samples]
    page = environment().get_template("simulation.html")
    return page.render(
        title=title,
        summary=summary,
        verdict=verdict(summary),
        quality=_quality(summary, spread_below=True),
        differences=_differences(summary),
        curves={key: _learning_curves(summary, active, key) for key in _SCORES},
        by_round=lambda key: [_series(run, [p[key] for p in run["curve"]]) for run in active],
    )


def quality_table(summary: Record) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, for a terminal."""
    return _quality(summary, spread_below=False).as_text()


def verdict(summary: Record) -> list[str]:
    """What a manager may conclude, in sentences."""
    runs = [run for run in summary["runs"] if run["samples"] != PASSIVE.samples]
    best, baseline = min(runs, key=lambda run: run["test"]["js"]), summary["baseline"]
    compared = [run for run in runs if run["js_against_baseline"]]
    sentences = []
    if compared and len(summary["settings"]["seeds"]) < FEWEST_SEEDS:
        sentences.append(
            f"It takes at least --seeds {FEWEST_SEEDS} to show that strategies differ."
        )
    elif compared:
        better = [run["name"] for run in compared if run["js_against_baseline"]["ci"][1] < 0]
        worse = [run["name"] for run in compared if run["js_against_baseline"]["ci"][0] > 0]
        sentences.append(
            f"Better than {baseline} on held-out JS: {', '.join(better)}."
            if better
            else f"No strategy is clearly better than {baseline} on held-out JS."
        )
        if worse:
            sentences.append(f"Clearly worse: {', '.join(worse)}.")
    sentences.append(
        f"The lowest JS is {best['test']['js']:.4f}, from {best['name']} with "
        f"{count(round(best['annotations_used']), 'annotation')}; always guessing the usual label "
        f"mix gives {best['prior']['js']:.4f}."
    )
    settings = summary["settings"]
    every_item = settings["batch_size"] >= 0.8 * summary["data"]["items"]
    even = every_item or settings["min_annotations"] == settings["max_annotations"]
    sentences += _saving(runs, baseline, even=even)
    if every_item and len({run["samples"] for run in runs} - {DEFAULT.samples}) > 1:
        sentences.append(
            "Every round took every item, which leaves a sample strategy nothing to choose. "
            "Compare them with a --batch-size of at most a tenth of the items."
        )
    return sentences


def _saving(runs: list[Record], baseline: str, *, even: bool) -> list[str]:
    """How soon the default's estimate is as good as the baseline's last.

    `even` says that the baseline gave every item the same number of annotations.
    """
    curves = {run["name"]: run["curve"] for run in runs}
    if baseline == DEFAULT.name or not {baseline, DEFAULT.name} <= curves.keys():
        return []
    goal, spent = curves[baseline][-1]["estimate_js"], curves[baseline][-1]["annotations"]
    if goal < _EXACT:
        return [
            "The rounds used up every answer, which leaves no saving to measure. "
            "Give fewer --rounds, or use data with more answers an item."
        ]
    js = np.minimum.accumulate([point["estimate_js"] for point in curves[DEFAULT.name]])
    needed = float(np.interp(-goal, -js, [point["annotations"] for point in curves[DEFAULT.name]]))
    if js[-1] > goal or needed > 0.99 * spent:
        return [f"For knowing what the whole team thinks, the default saves nothing on {baseline}."]
    sentences = [
        f"For knowing what the whole team thinks, the default matches {baseline} with "
        f"{percent(1 - needed / spent)} fewer annotations: "
        f"{round(needed):,} against {round(spent):,}."
    ]
    if not even:
        sentences.append(
            "That baseline gives some items more annotations than others, so the saving against "
            "equal overlap may be smaller."
        )
    return sentences


def _quality(summary: Record, *, spread_below: bool) -> ResultTable[Record]:
    """The paper's Table 1, with the spread over seeds, the load and the constant prior."""

    def score(key: str, run: Record) -> Cell:
        places = 4 if key == "js" else 3
        mean, spread = decimal(run["test"][key], places), run["test_spread"][key]
        if spread is None:
            return Cell(mean)
        detail = f"± {decimal(spread, places)}"
        return Cell(mean, detail) if spread_below else Cell(f"{mean} {detail}")

    first = summary["runs"][0]
    prior = {"name": "constant prior", "test": first["prior"], "test_spread": first["prior_spread"]}
    columns: list[Column[Record]] = [
        Column("Run", lambda run: run["name"], "words"),
        *(Column(METRICS[key].name, partial(score, key)) for key in _SCORES),
        Column("Annotations", lambda run: DASH if run is prior else count(run["annotations_used"])),
        Column("Δ%", lambda run: decimal(run.get("delta_percent"), 1)),
        Column("Largest share", lambda run: percent(run.get("largest_share"))),
    ]
    return ResultTable([*summary["runs"], prior], columns)


def _differences(summary: Record) -> ResultTable[Record]:
    columns: list[Column[Record]] = [
        Column("Run", lambda run: run["name"], "words"),
        Column("Difference", lambda run: with_interval(run["js_against_baseline"], "+z.4f")),
        Column("Finding", lambda run: _finding(run["js_against_baseline"])),
    ]
    return ResultTable([run for run in summary["runs"] if run["js_against_baseline"]], columns)


def _finding(paired: Record) -> Cell:
    low, high = paired["ci"] or (0, 0)
    if high < 0:
        return Cell("", tag="better")
    return Cell("", tag="worse", tone="caution") if low > 0 else Cell("unclear", weight="faint")


def _series(run: Record, values: list[float | None]) -> Series:
    return Series(run["name"], [round(point["annotations"]) for point in run["curve"]], values)


def _learning_curves(summary: Record, active: list[Record], key: str) -> list[Series]:
    lines = [_series(run, [p["validation"][key] for p in run["curve"]]) for run in active]
    ends = [min(line.x[0] for line in lines), max(line.x[-1] for line in lines)]
    for run in summary["runs"]:
        if run["samples"] == PASSIVE.samples:
            lines.append(Series("passive", ends, [run["curve"][0]["validation"][key]] * 2))
    prior = active[0]["validation_prior"][key]
    return [*lines, Series("constant prior", ends, [prior] * 2, reference=True)]
