"""How many annotators an item needs, and what a budget can show before anyone has answered."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.coefficients import krippendorff_alpha
from acal.analysis.division import FEWEST_ANNOTATORS, SURE_ANSWERS
from acal.analysis.figure import Z
from acal.analysis.judges import FEWEST_ITEMS
from acal.analysis.precision import (
    FEWEST_SHARED_ITEMS,
    MOST_FITTED_ANSWERS,
    AnsweredItems,
    EqualOverlap,
    as_counted_votes,
    counted_overlap,
    points,
    voters,
)
from acal.analysis.samples import count_shared, thinned
from acal.analysis.tables import Cell, Column, ResultTable, fields_as_json
from acal.data.annotations import LONGEST_MINUTES, Annotations, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Note
from acal.model.perspective import fit_perspectives
from acal.numbers import count, decimal

OVERLAPS = (*range(1, 11), 12, 15, 20, 25, 30, 40, 50)
SAMPLED_ITEMS = 1_000
SOUND_PILOT_ITEMS = 50
SAMPLED_PEOPLE = 5_000
"""They stand for a larger team, whose margins are all but the same."""

TYPICAL_ALPHA = 0.4
YES_NO_PENALTY = 1.2
"""Alpha varies so much more on a yes/no question than the intraclass correlation does."""
WIDE_ALPHA_MARGIN = 0.1


@dataclass(frozen=True)
class Brief:
    """What is to be planned. Whatever is None is taken from the answers, or left out."""

    tasks: int | None = None
    team: int | None = None
    margin: float = 20
    """The precision that is wanted, in percentage points."""
    seconds: float | None = None
    pay_per_hour: float | None = None
    pay_per_answer: float | None = None
    currency: str = ""

    def __post_init__(self) -> None:
        limits = {"tasks": (1, 1e9), "team": (2, 1e9), "margin": (0.5, 50)}
        for name, value in asdict(self).items():
            low, high = limits.get(name, (0, 1e9))
            if isinstance(value, int | float) and not low <= value <= high:
                raise AcalError(
                    f"{name.replace('_', ' ').capitalize()} cannot be {value:g}. "
                    f"Give a number from {low:g} to {high:,.0f}."
                )


@dataclass(frozen=True)
class PlanOption:
    """Equal overlap with so many answers an item."""

    answers_per_item: int
    answers: int
    margin: float
    """How far a label's share on an item may be from the whole team's: half a 90% interval."""
    expected_js: float
    alpha_interval_width: float | None
    """Of the 95% interval of Krippendorff's alpha, were it measured on all the items."""
    hours: float | None
    cost: float | None
    counted_votes: int
    """How many it would take to be as precise with no model."""


@dataclass(frozen=True, eq=False)
class OverlapPlan:
    question: Question
    brief: Brief
    """With `tasks`, `team` and, where they are known, `seconds` filled in."""
    based_on: int
    """So many answers."""
    options: tuple[PlanOption, ...] = field(repr=False)
    notes: tuple[Note, ...]

    @property
    def recommended(self) -> PlanOption | None:
        """The cheapest option that is as precise as was asked."""
        return next((o for o in self.options if round(100 * o.margin) <= self.brief.margin), None)

    @property
    def margins_in_points(self) -> list[float]:
        return [100 * option.margin for option in self.options]

    @property
    def verdict(self) -> str:
        wanted = f"each label's share of the team to within {points(self.brief.margin / 100)}"
        if (option := self.recommended) is None:
            last = self.options[-1]
            return (
                f"Even {last.answers_per_item} answers an item do not give {wanted}: they give "
                f"{points(last.margin)}."
            )
        each = f"{option.answers_per_item} answer{'s' * (option.answers_per_item > 1)} an item"
        found = f"It takes {each} to know {wanted}: {option.answers:,} answers in all."
        if option.answers_per_item != self.brief.team:
            return found
        return f"{found} That is the whole team; if it stands for more people, plan a larger one."

    @property
    def worth(self) -> str:
        """Of the advice; empty if there is none, or if it is to ask everyone."""
        option, most = self.recommended, (self.brief.tasks or 0) * (self.brief.team or 0)
        if option is None or option.answers == most:
            return ""
        return as_counted_votes(option.answers, option.counted_votes, most)

    @property
    def settings(self) -> dict[str, int | str]:
        """Those under which a campaign follows the advice; none if no option is enough."""
        if (option := self.recommended) is None:
            return {}
        # A budget of "auto" covers every task's minimum, that of a later import too.
        each = option.answers_per_item
        return {"min_annotations": each, "max_annotations": each, "budget": "auto"}

    def table(self) -> ResultTable[PlanOption]:
        def name(option: PlanOption) -> Cell:
            each = str(option.answers_per_item)
            return Cell(each, tag="enough", weight="strong") if option is enough else Cell(each)

        def amount(value: float | None, places: int) -> str:
            return count(value) if value and value >= 100 else decimal(value, places)

        enough, first = self.recommended, self.options[0]
        columns: list[Column[PlanOption]] = [
            Column("Answers an item", name),
            Column("In all", lambda one: count(one.answers)),
            Column("Margin", lambda one: f"\N{PLUS-MINUS SIGN}{count(100 * one.margin)}"),
            Column("Alpha's interval", lambda one: decimal(one.alpha_interval_width)),
        ]
        if first.hours is not None:
            columns += [Column("Hours", lambda one: amount(one.hours, 1))]
        if first.cost is not None:
            title = f"Cost {self.brief.currency}".strip()
            columns += [Column(title, lambda one: amount(one.cost, 2))]
        return ResultTable(self.options, columns)

    def to_dict(self) -> dict[str, Any]:
        brief = asdict(self.brief)
        brief["wanted_margin"] = brief.pop("margin") / 100
        return {
            "question": self.question.name,
            **brief,
            **fields_as_json(self, "based_on", "verdict"),
            "recommended": self.recommended.answers_per_item if self.recommended else None,
            **fields_as_json(self, "options", "notes"),
        }


def make_plan(annotations: Annotations, brief: Brief, question: str | None = None) -> OverlapPlan:
    votes = annotations.votes(question)
    if (shared := count_shared(votes)) < FEWEST_SHARED_ITEMS:
        raise AcalError(
            f"A plan needs at least {FEWEST_SHARED_ITEMS} items with two or more answers, to see "
            f"how far people differ, and this has {shared}. Run a "
            f"pilot first, in which everyone answers the same {SOUND_PILOT_ITEMS} items."
        )
    if len(np.unique(votes.label)) < 2:
        raise AcalError(
            "Every answer so far is the same label, so nothing is known of how far people "
            "differ. Label more items first, including some that deserve another label."
        )
    model = fit_perspectives(thinned(votes, MOST_FITTED_ANSWERS), team=voters(votes))
    tasks, size = brief.tasks or len(votes.item_ids), brief.team or len(model.members)
    seconds = _seconds(annotations.rows(question)) if brief.seconds is None else brief.seconds
    brief = replace(brief, tasks=tasks, team=size, seconds=seconds)
    # By the end, the model will have seen all the tasks, and not only these.
    model = replace(model, items=max(model.items, tasks))
    sample = AnsweredItems.of(model, votes, SAMPLED_ITEMS, team=_team(votes, size))
    equal = EqualOverlap(sample, OVERLAPS[-1])
    overlaps = [*(overlap for overlap in OVERLAPS if overlap < equal.most), equal.most]
    options = tuple(_option(equal.at(overlap), overlap, tasks, brief) for overlap in overlaps)
    return OverlapPlan(votes.question, brief, len(votes), options, tuple(_cautions(votes, size)))


def _team(votes: Votes, size: int) -> list[str]:
    """The busiest of those who voted, and then newcomers; of a large team, an even sample."""
    answers = votes.annotator_counts().sum(axis=1)
    known = [votes.annotator_ids[at] for at in np.argsort(-answers, kind="stable") if answers[at]]
    seats = np.linspace(0, size - 1, min(size, SAMPLED_PEOPLE)).round().astype(int).tolist()
    return [known[seat] if seat < len(known) else f"\0newcomer {seat}" for seat in seats]


def _seconds(rows: pd.DataFrame) -> float | None:
    times = rows["lead_time"].astype(float) if "lead_time" in rows else pd.Series(dtype=float)
    times = times[times > 0]
    return float(times.clip(upper=LONGEST_MINUTES * 60).mean()) if len(times) else None


def _option(sample: AnsweredItems, overlap: int, tasks: int, brief: Brief) -> PlanOption:
    votes, answers = sample.votes, overlap * tasks
    alpha = krippendorff_alpha(votes.item_counts().astype(np.float64), votes.question)
    width = (alpha.ci[1] - alpha.ci[0]) * math.sqrt(alpha.n / tasks) if alpha.ci else None
    hours = None if brief.seconds is None else answers * brief.seconds / 3600
    parts = [
        None if amount is None else rate * amount
        for rate, amount in ((brief.pay_per_answer, answers), (brief.pay_per_hour, hours))
        if rate is not None
    ]
    cost = sum(filter(None, parts)) if parts and None not in parts else None
    counted = round(counted_overlap([sample]) * tasks)
    return PlanOption(overlap, answers, sample.margin(), sample.js(), width, hours, cost, counted)


def _cautions(votes: Votes, size: int) -> Iterator[Note]:
    shared, known = count_shared(votes), len(voters(votes))
    if shared < SOUND_PILOT_ITEMS:
        yield Note(
            f"Only {shared} items have two or more answers, so this plan is rough. "
            f"Plan again at {SOUND_PILOT_ITEMS}."
        )
    if size > known:
        yield Note(
            f"Only {known:,} of the {size:,} annotators have answered so far. The rest of the "
            "team is taken to differ as much as they do."
        )


def alpha_margin(items: int, overlap: int) -> float:
    """Half the width of alpha's 95% interval on a typical question, by Fisher's formula."""
    if items < 2 or overlap < 2:
        return math.inf
    spread = (1 - TYPICAL_ALPHA) * (1 + (overlap - 1) * TYPICAL_ALPHA)
    return Z * spread * math.sqrt(2 * YES_NO_PENALTY / (overlap * (overlap - 1) * (items - 1)))


def budget_cautions(
    *, tasks: int, answers: int, team: int, sample_tasks: int, sample_overlap: int
) -> list[Note]:
    """Notes on the figures that this campaign is too small for; none if it is large enough.

    `answers` is the whole budget. A `team` of 0 is not known yet.
    """
    if not tasks:
        return []
    said = []
    overlap = min(sample_overlap, team or sample_overlap)
    margin = alpha_margin(sample_tasks, overlap)
    if margin >= 0.5:
        said.append("The random sample is too small to say how far people agree.")
    elif margin > WIDE_ALPHA_MARGIN:
        said.append(
            f"The random sample of {sample_tasks:,} tasks will give agreement to about "
            f"\N{PLUS-MINUS SIGN}{margin:.2f}: enough to tell low from high, but not to compare "
            "two close figures."
        )
    if answers < 2 * tasks:
        said.append(
            f"With {answers:,} answers for {tasks:,} tasks, many tasks get one answer or none, "
            "so they will not show how the team splits."
        )
    if team >= FEWEST_ANNOTATORS and answers < SURE_ANSWERS * team:
        said.append(
            f"Each person gives about {answers // team:,} answers. Camps of opinion may not show "
            f"below {SURE_ANSWERS} a person."
        )
    if team > 1 and (each := sample_tasks * overlap // team) < FEWEST_ITEMS:
        said.append(
            f"Each person answers about {each:,} tasks of the random sample. Testing whether a "
            f"model can replace them takes {FEWEST_ITEMS}."
        )
    return list(map(Note, said))
