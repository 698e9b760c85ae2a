"""Whether outside models can stand in for annotators, and for which of them.

The test is the alternative annotator test (Calderon, Reichart and Dror, ACL 2025). Each annotator
is left out in turn, and they and the judge are scored against the remaining annotators, item by
item. The judge can replace the annotator if a one-sided t-test finds the annotator's share of wins
less than epsilon above the judge's.

Beating an annotator in it only means being nearer to the majority. So a judge is said to speak for
someone if it matches their answers as well as their colleagues do.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from acal.analysis.camps import find_camps
from acal.analysis.distances import hard_labels, label_values, nearness
from acal.analysis.evaluation import ENOUGH_ANSWERS, Scores, evaluate_votes
from acal.analysis.figure import Z
from acal.analysis.groups import MOST_GROUPS, attribute_groups
from acal.analysis.samples import Sample, headline_rows, on_shared_items
from acal.analysis.tables import (
    Cell,
    Column,
    Record,
    ResultTable,
    Tone,
    fields_as_json,
    records,
)
from acal.data.annotations import Annotations, Floats, Indices, Judges, Mask, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Note
from acal.numbers import count, decimal, percent

Basis = Sample | Literal["unrouted"]
"""The answers of a test. The unrouted are the random sample, and those from before routing."""

DEFAULT_EPSILON = 0.1
ADVISED_ANNOTATORS = 3
GROWTHS = (1.1, 1.25, 1.5, 2, 3, 4, 5)
GROUP_COLUMNS = ["group", "annotators", "answers", "match", "colleagues_match", "verdict"]
_UNASKED = "unasked"
"""The `strategy` of an answer that nobody was assigned."""
_BIASED = Note("Routing chooses hard items and dissenters, so all answers are a biased test.")
FEWEST_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
PASSING_RATE = 0.5
SPEAKS_FOR, FAILS, UNCLEAR, TOO_FEW = "speaks for", "fails", "unclear", "too few answers"


@dataclass(frozen=True, eq=False)
class JudgeResult:
    """The three results of the test are None while nobody has enough items."""

    name: str
    winning_rate: float | None
    """The share of the tested annotators whom it can replace."""
    advantage_probability: float | None
    """How often it is at least as near to the others as an annotator is. It ranks judges."""
    passes: bool | None
    items: int
    """Those with its label and two or more answers."""
    annotators: int
    """Those who were tested."""
    items_needed: int | None
    """About how many such items in all it takes to test it, or to pass if it is on course to."""
    verdict: str
    scores: Scores | None = field(repr=False)
    by_annotator: pd.DataFrame = field(repr=False)
    """The test, the match and the paper's metrics for each annotator, the worst served first."""
    by_camp: pd.DataFrame = field(repr=False)
    by_group: pd.DataFrame = field(repr=False)

    def named(self, verdict: str) -> list[str]:
        people = self.by_annotator
        return [str(name) for name in people.loc[people["verdict"] == verdict, "annotator_id"]]

    def group_table(self) -> ResultTable[Record]:
        def name(row: Record) -> str:
            return f"{row['attribute']}: {row['group']}" if "attribute" in row else row["group"]

        size: Column[Record] = Column(
            "Annotators", lambda row: count(row["annotators"]), "number", True
        )
        rows = records(self.by_camp) + records(self.by_group)
        return ResultTable(rows, [_whom("Camp or group", name), size, *_MATCHES])

    def annotator_table(self) -> ResultTable[Record]:
        words = {True: "yes", False: "no", None: "not tested"}
        return ResultTable(
            records(self.by_annotator),
            [
                _whom("Annotator", lambda row: row["annotator_id"]),
                *_MATCHES,
                Column("Can replace", lambda row: words[row["replaceable"]], "words", True),
            ],
        )

    def to_dict(self) -> dict[str, Any]:
        return fields_as_json(self) | {
            "speaks_for": self.named(SPEAKS_FOR),
            "fails": self.named(FAILS),
        }


_MATCHES: list[Column[Record]] = [
    Column("Answers", lambda row: count(row["answers"]), is_minor=True),
    Column("Model matches", lambda row: percent(row["match"])),
    Column("Colleagues match", lambda row: percent(row["colleagues_match"])),
    Column("F1", lambda row: decimal(row["f1"], 3), is_minor=True),
    Column("JS", lambda row: decimal(row["js"], 3), is_minor=True),
]


def _whom(title: str, name: Callable[[Record], str]) -> Column[Record]:
    tones: dict[str, Tone] = {SPEAKS_FOR: "good", FAILS: "caution"}
    return Column(
        title,
        lambda row: Cell(name(row), tag=row["verdict"], tone=tones.get(row["verdict"], "plain")),
    )


@dataclass(frozen=True, eq=False)
class Judging:
    question: Question
    sample: Basis
    epsilon: float
    judges: tuple[JudgeResult, ...]
    """The highest advantage probability first."""
    notes: tuple[Note, ...]

    @property
    def score(self) -> str:
        return "accuracy" if self.question.scale == "nominal" else "rmse"

    @property
    def basis(self) -> str:
        return {
            "all": "all answers",
            "random": "the random sample",
            "unrouted": "the answers that routing did not choose",
        }[self.sample]

    def table(self) -> ResultTable[JudgeResult]:
        def name(one: JudgeResult) -> Cell:
            if one.passes is None:
                return Cell(one.name, tag="too early", tone="plain")
            if one.passes:
                return Cell(one.name, tag="passes")
            return Cell(one.name, tag="does not pass", tone="caution")

        def worst_off(title: str, key: str) -> Column[JudgeResult]:
            def score(one: JudgeResult) -> str:
                return decimal(None if one.passes is None else getattr(one.scores, key), 3)

            return Column(title, score, is_minor=True)

        return ResultTable(
            self.judges,
            [
                Column("Model", name),
                Column("Winning rate", lambda one: percent(one.winning_rate)),
                Column("Advantage", lambda one: percent(one.advantage_probability)),
                Column("Items", lambda one: count(one.items), is_minor=True),
                worst_off("Worst-off F1", "f1_worst"),
                worst_off("Worst-off JS", "js_worst"),
            ],
        )

    def to_dict(self) -> dict[str, Any]:
        parts = fields_as_json(self, "score", "sample", "epsilon", "judges", "notes")
        return {"question": self.question.name} | parts


def assess_judges(
    annotations: Annotations,
    judges: Judges,
    *,
    epsilon: float = DEFAULT_EPSILON,
    sample: Basis | None = None,
) -> Judging:
    """`sample` defaults to the unrouted answers, or to all if there are none."""
    if not 0 <= epsilon <= 1:
        raise AcalError(
            f"Epsilon is a share from 0 to 1, not {epsilon:g}. Usual values are 0.2 for experts, "
            "0.15 for trained staff and 0.1 for a crowd."
        )
    name, notes = judges.question.name, list(judges.notes)
    rows = annotations.rows(name)
    # A random sample with no answers yet is too little data, and no mistake.
    marked = headline_rows(rows, None if sample in ("random", "unrouted") else sample)
    random = np.zeros(len(rows), dtype=bool) if marked is None else marked
    earlier = _before_routing(rows, random)
    kept: Mask
    if sample == "all" or not (sample or random.any() or earlier.any()):
        sample, kept = "all", np.ones(len(rows), dtype=bool)
        if annotations.routing:
            notes.append(_BIASED)
    elif sample == "random" or not earlier.any():
        sample, kept = "random", random
    else:
        sample, kept = "all" if earlier.all() else "unrouted", random | earlier
    votes = on_shared_items(annotations.votes(name).select(kept))
    camps = find_camps(annotations, name)
    camp = pd.Categorical(camps.membership.reindex(annotations.annotators.index))
    groups = comparable_groups(annotations.annotators)
    results = [
        _assess(judge, votes, labels, epsilon, camp if len(camps.camps) > 1 else None, groups)
        for judge, labels in zip(
            judges.names, judges.for_items(votes.item_ids).probabilities, strict=True
        )
    ]
    results.sort(key=lambda result: -(result.advantage_probability or 0))
    notes.extend(_cautions(results, len(np.unique(votes.item))))
    return Judging(votes.question, sample, epsilon, tuple(results), tuple(notes))


def _before_routing(rows: pd.DataFrame, random: Mask) -> Mask:
    """A later answer that nobody asked for may have been picked by the model's scores."""
    if not {"random", "strategy", "created_at"} <= set(rows):
        return np.zeros(len(rows), dtype=bool)
    asked = random | (rows["strategy"].notna() & (rows["strategy"] != _UNASKED)).to_numpy(bool)
    if not asked.any():
        return np.ones(len(rows), dtype=bool)
    return np.asarray(rows["created_at"] < rows["created_at"][asked].min(), dtype=bool)


def comparable_groups(attributes: pd.DataFrame) -> dict[str, pd.Categorical[Any]]:
    groups = {str(name): attribute_groups(attributes[name]) for name in attributes}
    return {
        name: group
        for name, group in groups.items()
        if 1 < len(group.categories) <= min(MOST_GROUPS, len(group) - 1)
    }


def _assess(
    name: str,
    votes: Votes,
    probabilities: Floats,
    epsilon: float,
    camp: pd.Categorical[Any] | None,
    groups: dict[str, pd.Categorical[Any]],
) -> JudgeResult:
    votes = votes.select(probabilities.sum(axis=1)[votes.item] > 0)
    items, contest = len(np.unique(votes.item)), _contests(votes, probabilities)
    p_values, rate = contest.p_values(epsilon), contest.winning_rate(epsilon)
    tested = np.isfinite(p_values)
    scores = evaluate_votes(votes, probabilities) if items else None

    everyone = len(votes.annotator_ids)
    people = _representation(votes, probabilities, np.arange(everyone), everyone).assign(
        advantage_probability=contest.judge_wins,
        p_value=p_values,
        replaceable=pd.Series(_rejected(p_values), dtype=object).where(tested, None),
    )
    people.insert(0, "annotator_id", list(votes.annotator_ids))
    if scores:
        own = scores.by_annotator[["annotator_id", "f1", "js", "worst_off"]]
        people = people.merge(own, how="left", on="annotator_id")

    def by(group: pd.Categorical[Any] | None) -> pd.DataFrame:
        if group is None or scores is None:
            return pd.DataFrame(columns=GROUP_COLUMNS)
        size, code = len(group.categories), group.codes.astype(np.int64)
        means = people.groupby(code).agg(
            annotators=("js", "count"), f1=("f1", "mean"), js=("js", "mean")
        )
        table = _representation(votes, probabilities, code, size).join(means)
        table = table.assign(group=list(map(str, group.categories)))[table["answers"] > 0]
        return table[[*GROUP_COLUMNS, "f1", "js"]].astype({"annotators": int})

    by_group = [by(group).assign(attribute=attribute) for attribute, group in groups.items()]
    worst_first = (people["match"] - people["colleagues_match"]).dropna().sort_values(kind="stable")
    needed, by_camp = _items_needed(contest, items, epsilon), by(camp)
    failed = by_camp.loc[by_camp["verdict"] == FAILS, "group"].tolist()
    return JudgeResult(
        name=name,
        winning_rate=rate,
        advantage_probability=float(contest.judge_wins[tested].mean()) if tested.any() else None,
        passes=None if rate is None else rate >= PASSING_RATE,
        items=items,
        annotators=int(tested.sum()),
        items_needed=needed,
        verdict=_verdict(rate, int(tested.sum()), items, needed, failed),
        scores=scores,
        by_annotator=people.loc[worst_first.index].reset_index(drop=True),
        by_camp=by_camp,
        by_group=pd.concat(by_group or [by(None).assign(attribute="")], ignore_index=True),
    )


def _items_needed(contest: Contests, items: int, epsilon: float) -> int | None:
    """It supposes that further items are shared out, and answered, as those so far were."""
    if not items:
        return FEWEST_ITEMS
    busiest = np.sort(contest.items[contest.items > 0])[-ADVISED_ANNOTATORS:]
    if busiest[0] < FEWEST_ITEMS:
        return math.ceil(items * FEWEST_ITEMS / int(busiest[0]))
    for growth in (1, *GROWTHS):
        if (contest.winning_rate(epsilon, growth) or 0) >= PASSING_RATE:
            return math.ceil(items * growth) if growth > 1 else None
    return None


def _verdict(
    rate: float | None, tested: int, items: int, needed: int | None, failed_camps: list[str]
) -> str:
    more = f"about {(needed or 0) - items:,} more items with its label and two or more answers"
    if rate is None:
        return (
            f"Too little data: an annotator is tested on {FEWEST_ITEMS} items or more, and nobody "
            f"has so many. It takes {more}."
        )
    replaced = f"it can replace {round(rate * tested):,} of the {tested:,} annotators tested"
    found = f"Passes: {replaced}." if rate >= PASSING_RATE else f"Does not pass: {replaced}."
    if failed_camps:
        found += f" It fails {' and '.join(failed_camps)}, whose view would be lost."
    if needed is None:
        return found
    if tested < ADVISED_ANNOTATORS:
        return f"{found} A sound test has {ADVISED_ANNOTATORS} annotators, which takes {more}."
    return f"{found} If it keeps doing as well, it would pass with {more}."


def _cautions(results: list[JudgeResult], overlapping: int) -> Iterator[Note]:
    for result in results:
        if result.items < overlapping:
            yield Note(
                f"{result.name} has no label for {overlapping - result.items:,} of the "
                f"{overlapping:,} items with two or more answers. It is tested on the rest."
            )
    if any(0 < len(result.by_annotator) < ADVISED_ANNOTATORS for result in results):
        yield Note(
            "With two annotators, each is scored against the other alone. The test's authors "
            f"advise at least {ADVISED_ANNOTATORS}."
        )


@dataclass(frozen=True, eq=False)
class Contests:
    """A row for each annotator. A tie is a win for both."""

    items: Indices
    judge_wins: Floats
    """As a share of their items."""
    annotator_wins: Floats
    variance: Floats
    """Of the annotator's win less the judge's, over their items."""

    def p_values(self, epsilon: float, growth: float = 1) -> Floats:
        """NaN for those with too few items. `growth` supposes so many times the items."""
        items = np.where(self.items * growth >= FEWEST_ITEMS, self.items * growth, np.nan)
        error = np.sqrt(np.maximum(self.variance, 1e-18) / items)
        return np.asarray(
            stdtr(items - 1, (self.annotator_wins - self.judge_wins - epsilon) / error)
        )

    def winning_rate(self, epsilon: float, growth: float = 1) -> float | None:
        p_values = self.p_values(epsilon, growth)
        tested = np.isfinite(p_values)
        return float(_rejected(p_values)[tested].mean()) if tested.any() else None


def _contests(votes: Votes, probabilities: Floats) -> Contests:
    """`votes` are those on items that have two or more, and a row of the judge's probabilities."""
    guess = hard_labels(probabilities, votes.question)[votes.item]
    counts = votes.item_counts()
    if votes.question.scale == "nominal":
        own = counts[votes.item, votes.label] - 1.0
        judged = counts[votes.item, guess] - 1.0 * (guess == votes.label)
    else:
        # The lower RMSE to the others is that of the label nearer to their mean.
        value = label_values(votes.question)
        others = ((counts @ value)[votes.item] - value[votes.label]) / (
            counts.sum(axis=1)[votes.item] - 1
        )
        own, judged = (-np.abs(value[label] - others) for label in (votes.label, guess))
    tie = np.isclose(own, judged, rtol=0, atol=1e-9)
    annotator_won, judge_won = tie | (own > judged), tie | (judged > own)

    items = np.bincount(votes.annotator, minlength=len(votes.annotator_ids))
    judge_wins, annotator_wins, decided = (
        np.bincount(votes.annotator, won, len(items)) / np.maximum(items, 1)
        for won in (judge_won, annotator_won, ~tie)
    )
    variance = (decided - (annotator_wins - judge_wins) ** 2) * items / np.maximum(items - 1, 1)
    return Contests(items, judge_wins, annotator_wins, variance)


def _rejected(p_values: Floats) -> Mask:
    """Benjamini and Yekutieli's correction, over those that are not NaN."""
    ordered = np.sort(p_values[np.isfinite(p_values)])
    rank = np.arange(1, len(ordered) + 1)
    passed = ordered[ordered * len(ordered) * (1 / rank).sum() <= rank * FALSE_DISCOVERY_RATE]
    return np.asarray(p_values <= passed.max(initial=-1))


def matches(votes: Votes, guess: Indices, near: Floats) -> tuple[Floats, Floats]:
    """By vote: how near the judge's `guess` for its item comes, and how near the other votes do.

    Each item has two or more votes. A guess of -1 is no label, and is near to nothing.
    """
    counts, guessed = votes.item_counts(), guess[votes.item]
    others = ((counts @ near)[votes.item, votes.label] - 1) / (counts.sum(axis=1) - 1)[votes.item]
    return near[guessed, votes.label] * (guessed >= 0), others


def _representation(
    votes: Votes, probabilities: Floats, group: Indices, groups: int
) -> pd.DataFrame:
    """A row for each group. `group` has each annotator's, or -1.

    `match` is how often the judge gives their label, or on a scale how near it comes, from 0 to
    1. `colleagues_match` is the same for another annotator of the item, from any group.
    """
    question, grouped = votes.question, group[votes.annotator] >= 0
    both = matches(votes, hard_labels(probabilities, question), nearness(question))
    votes, (by_judge, by_others) = votes.select(grouped), (part[grouped] for part in both)
    own = group[votes.annotator]
    answers = np.bincount(own, minlength=groups)
    match, colleagues = (
        np.bincount(own, values, groups) / np.where(answers > 0, answers, np.nan)
        for values in (by_judge, by_others)
    )
    lead = match - colleagues
    # A group's answers to one item rise and fall together, so they count as one observation.
    cells, cell = np.unique(own * len(probabilities) + votes.item, return_inverse=True)
    strays = np.bincount(cell, by_judge - by_others - lead[own])
    whose = cells // len(probabilities)
    error = np.sqrt(np.bincount(whose, strays**2, groups)) / np.maximum(answers, 1)
    items = np.bincount(whose, minlength=groups)
    verdict = np.select(
        [items < ENOUGH_ANSWERS, lead > -1e-9, lead < -Z * error],
        [TOO_FEW, SPEAKS_FOR, FAILS],
        UNCLEAR,
    )
    return pd.DataFrame(
        {"answers": answers, "match": match, "colleagues_match": colleagues, "verdict": verdict}
    )
