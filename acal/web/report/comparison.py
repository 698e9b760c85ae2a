"""A live replay's summary as tables, a verdict and an HTML page."""

from acal.analysis.evaluation import METRICS
from acal.analysis.tables import Cell, Column, ResultTable
from acal.numbers import DASH, count, percent
from acal.routing.simulation.replay import Record
from acal.routing.simulation.summary import FEWEST_SEEDS
from acal.web.report.environment import environment

BASELINES = {
    "counted": "Counted votes",
    "smoothed": "Smoothed votes",
    "same_model": "The same model",
}
_PREDICTIONS = {"team": "The team's estimate", "personalised": "Their own predicted answer"}


def render(summary: Record, title: str) -> str:
    """One self-contained page."""
    page = environment().get_template("comparison.html")
    return page.render(
        title=title,
        summary=summary,
        verdict=verdict(summary),
        baselines=baselines(summary),
        worst_off=summary["worst_off"] and _worst_off(summary["worst_off"]),
    )


def baselines(summary: Record) -> ResultTable[str]:
    def needed(name: str) -> Cell:
        found = summary["baselines"][name]
        reason = "It cannot match short of asking everyone." if found["needs_everyone"] else None
        return Cell(with_interval(found["answers_per_task"], ".1f"), reason=reason)

    columns: list[Column[str]] = [
        Column("Equal overlap with", BASELINES.__getitem__, "words"),
        Column("Answers a task to match", needed),
        Column("Saving", lambda name: f"{summary['baselines'][name]['saving']:z.0%}"),
    ]
    if shown := summary["shown"]:
        claims = {name: f"{figure['mean']:z.0%}" for name, figure in shown.items()}
        columns.append(Column("The Overview would say", lambda name: claims.get(name, DASH)))
    return ResultTable(list(BASELINES), columns)


def verdict(summary: Record) -> list[str]:
    """What a manager may conclude, in sentences."""
    answers, spent = summary["answers"], summary["answers_per_task"]
    if spent == summary["raters_per_task"]:
        return [
            f"The campaign collected every answer in the data, {spent:.1f} a task, so there is "
            "nothing to compare. Replay it with a smaller budget."
        ]
    counted = summary["baselines"]["counted"]["answers_per_task"]["value"] * answers / spent
    sentences = [
        f"The campaign's {count(answers, 'answer')}, {spent:.1f} a task, tell as much as "
        f"{count(counted, 'counted vote')}.",
        f"The squared error of a task's shares is {with_interval(summary['error'], '.4f')}. "
        f"With as many answers and the same model, {_beside(summary['against_equal_overlap'], 4)}",
    ]
    if coverage := summary["coverage"]:
        sentences.append(
            f"The 90% intervals hold the truth {percent(coverage['value'])} of the time."
        )
    if worst := summary["worst_off"]:
        js = worst["personalised"]["js_worst"]
        sentences.append(
            f"The worst-off tenth's own answers are predicted with a JS of {js['live']:.3f}; "
            + _beside(js, 3)
        )
    if summary["raters_per_task"] < (summary["settings"]["team"] or summary["data"]["annotators"]):
        sentences.append(
            f"A task's team is those who rated it: {summary['raters_per_task']:.1f} on average."
        )
    if len(summary["seeds"]) < FEWEST_SEEDS:
        sentences.append(f"Intervals take at least --seeds {FEWEST_SEEDS}.")
    return sentences


def with_interval(figure: Record, style: str) -> str:
    """`7.5 (7.1 to 7.9)`."""
    ends = " to ".join(format(end, style) for end in figure["ci"] or ())
    return format(figure["value"], style) + (f" ({ends})" if ends else "")


def _beside(change: Record, places: int) -> str:
    """Of a figure for which lower is better."""
    equal = f"equal overlap has {change['equal_overlap']:.{places}f}"
    if not change["difference"]["ci"]:
        return f"{equal}."
    low, high = change["difference"]["ci"]
    if low <= 0 <= high:
        return f"{equal}, which is not clearly different."
    return f"{equal}, which is clearly {'worse' if high < 0 else 'better'}."


def _worst_off(figures: Record) -> ResultTable[Record]:
    rows = [
        change | {"name": f"{words}: {METRICS[key].name}"}
        for kind, words in _PREDICTIONS.items()
        for key, change in figures[kind].items()
    ]
    columns: list[Column[Record]] = [
        Column("Prediction and score", lambda row: row["name"], "words"),
        Column("Campaign", lambda row: f"{row['live']:.3f}"),
        Column("Equal overlap", lambda row: f"{row['equal_overlap']:.3f}"),
        Column("Difference", lambda row: with_interval(row["difference"], "+.3f")),
    ]
    return ResultTable(rows, columns)
