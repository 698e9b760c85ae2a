"""Which tasks can be left to a judge, and whether that still holds. docs/judges.md has the method.

The *gap* is how often a colleague gives a person's label, less how often the judge does. Tasks are
ranked without their own answers, so the random sample bounds the gap on each top share of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from acal.analysis.camps import camp_name
from acal.analysis.cuts import SMALLEST_SIDE
from acal.analysis.distances import judge_labels, nearness
from acal.analysis.division import FEWEST_ANNOTATORS, split_team
from acal.analysis.estimates import Estimator
from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.analysis.judges import comparable_groups, matches
from acal.analysis.samples import on_shared_items
from acal.data.annotations import Floats, Indices, Judges, Mask, Votes
from acal.numbers import percent

ALLOWANCE = 0.05
RISK = 0.05
TEAM = "the team"
SMALLEST_GROUP = 0.05
"""No sample could vouch for a smaller share of the team."""

_SHARES = np.arange(20, 101, 2) / 100
# The shares and the sample's stages are nested, so trying all is like trying this many apart.
_LOOKS = 13
_AUDIT_RISK = 0.002
_AUDIT_WINDOWS = 8 * 2 ** np.arange(12)


class Group(NamedTuple):
    name: str
    members: Mask
    share: float
    kind: Literal["bound", "end", "small"] = "bound"
    """The promise is made for those that are bound. The others can only stand in its way."""


def team_groups(votes: Votes, attributes: pd.DataFrame) -> list[Group]:
    """The team, its camps, and its groups by `attributes`, which has a row for each annotator.

    Camps take many answers to show. So the quarters at the two ends of the line along which the
    team differs most are groups too, as a camp that is yet to be found would stand there.
    """
    voters, split = np.asarray(votes.annotator_counts().any(axis=1)), split_team(votes)

    def group(name: str, members: Mask) -> Group:
        return Group(name, members, members.sum() / max(voters.sum(), 1))

    groups = [group(TEAM, voters)]
    if split.camps > 1:
        groups += [group(camp_name(at), split.camp == at) for at in range(split.camps)]
    for attribute, values in comparable_groups(attributes).items():
        for value in values.categories:
            one = group(f"{attribute}: {value}", np.asarray(values == value) & voters)
            groups.append(one if one.share >= SMALLEST_GROUP else one._replace(kind="small"))
    line = np.argsort(split.map[:, 0])[: np.isfinite(split.map[:, 0]).sum()]
    if len(line) >= FEWEST_ANNOTATORS:
        size, everyone = max(round(len(line) / 4), SMALLEST_SIDE), np.arange(len(voters))
        for end in (line[:size], line[-size:]):
            name = f"the {size} people at one end of the team"
            groups.append(group(name, np.isin(everyone, end))._replace(kind="end"))
    return [one for one in groups if one.share]


def smallest_share(groups: Iterable[Group]) -> float:
    """Of those that are bound."""
    return min((group.share for group in groups if group.kind == "bound"), default=1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of one question. All of it is over the same items and annotators."""

    sample: Votes
    """The answers of people drawn at random, to tasks drawn at random."""
    judges: Judges
    groups: Sequence[Group]


def trust(evidence: Evidence, estimator: Estimator) -> dict[str, Floats]:
    """By judge and item: the share who should give its label, in the group where that is least.

    It is less 1 where most of some group should answer otherwise, or on a scale higher or lower.
    Such a task is never left to the judge. It is NaN where the judge gave no label.
    """
    labels = {judge: judge_labels(evidence.judges, judge) for judge in evidence.judges.names}
    found = {judge: np.where(given < 0, np.nan, 1.0) for judge, given in labels.items()}
    groups = [group.members for group in evidence.groups if group.kind != "small"]
    for items, shares in estimator.foreseen(groups):
        for judge, given in labels.items():
            own, upto = (
                part[:, np.arange(len(items)), given[items]]
                for part in (shares, shares.cumsum(axis=2))
            )
            is_nominal = evidence.sample.question.scale == "nominal"
            against = 1 - own if is_nominal else np.maximum(upto - own, 1 - upto)
            found[judge][items] *= own.min(axis=0) - (against > 0.5).any(axis=0)
    return found


@dataclass(frozen=True)
class Gap:
    """Of one group on one question, on some tasks of the random sample."""

    group: Group
    question: str
    by_nearness: bool
    tasks: int
    match: float
    colleagues_match: float
    low: float
    high: float

    @property
    def measured(self) -> float:
        return self.colleagues_match - self.match

    @property
    def excess(self) -> float:
        """What must be within the allowance."""
        return {"bound": self.high, "end": self.measured, "small": self.low}[self.group.kind]

    @property
    def whom(self) -> str:
        return f"{self.group.name} on {self.question!r}"

    def __str__(self) -> str:
        judged, others = percent(self.match), percent(self.colleagues_match)
        if self.by_nearness:
            return f"its nearness to {self.whom} is {judged}, and a colleague's is {others}"
        return f"it matches {self.whom} in {judged} of answers, and a colleague does in {others}"


class Gaps:
    """One judge beside the random sample, for every question and group."""

    def __init__(self, evidence: Sequence[Evidence], judge: str) -> None:
        own = [one for one in evidence if judge in one.judges.names]
        self.items = np.unique(np.concatenate([on_shared_items(one.sample).item for one in own]))
        self._about, sums = [], []
        for one in own:
            votes, guess = on_shared_items(one.sample), judge_labels(one.judges, judge)
            question, place = votes.question, np.searchsorted(self.items, votes.item)
            exact = np.eye(len(question.labels))
            # On a scale, a judge that often hits the label could be far off when it does not.
            for near in (exact,) if question.scale == "nominal" else (exact, nearness(question)):
                by_judge, by_others = matches(votes, guess, near)
                for group in one.groups:
                    theirs = group.members[votes.annotator]
                    self._about.append((group, question.name, near is not exact))
                    parts = theirs, theirs * by_judge, theirs * by_others
                    sums.append([np.bincount(place, part, len(self.items)) for part in parts])
        self._sums = np.array(sums, dtype=float).reshape(len(sums), 3, len(self.items))

    def on(self, tasks: Mask, risk: float, unseen: float = np.inf) -> list[Gap]:
        """`tasks` is by item. Each end errs with this risk, for so many `unseen` like them."""
        answers, by_judge, by_others = self._sums[:, :, tasks[self.items]].transpose(1, 0, 2)
        counts, totals = (answers > 0).sum(axis=1), np.maximum(answers.sum(axis=1), 1)
        reach = stdtrit(np.maximum(counts, 1), 1 - risk) * np.sqrt(1 + counts / max(unseen, 1))

        def end(imagined: float, sign: int) -> Floats:
            # One more task is imagined, or a run of agreement would leave no doubt at all.
            weight = (totals / np.maximum(counts, 1))[:, None]
            size = np.hstack([answers, weight])
            gaps = np.hstack([by_others - by_judge, imagined * weight])
            mean = gaps.sum(axis=1) / size.sum(axis=1)
            error = np.linalg.norm(gaps - mean[:, None] * size, axis=1) / size.sum(axis=1)
            return np.asarray(mean + sign * reach * error)

        high = np.where(counts < ENOUGH_ANSWERS, np.inf, end(1, 1))
        figures = counts, by_judge.sum(axis=1) / totals, by_others.sum(axis=1) / totals
        rows = zip(*(column.tolist() for column in (*figures, end(0, -1), high)), strict=True)
        return [Gap(*about, *row) for about, row in zip(self._about, rows, strict=True)]

    def drift(self, tasks: Mask, latest_first: Indices) -> Gap | None:
        """A gap that is clearly beyond the allowance: on all these tasks, or on the latest."""
        latest = latest_first[tasks[latest_first] & np.isin(latest_first, self.items)]
        sizes = np.unique(np.minimum(_AUDIT_WINDOWS, len(latest)))
        windows = (np.isin(np.arange(len(tasks)), latest[:size]) for size in sizes)
        for window in (tasks, *windows):
            gaps = self.on(window, _AUDIT_RISK / len(self._about))
            if failed := [gap for gap in gaps if gap.low > ALLOWANCE]:
                return failed[0]
        return None


@dataclass(frozen=True)
class Point:
    """What would follow from leaving the most trusted share of its tasks to a judge."""

    share: float
    gaps: list[Gap] = field(repr=False)
    """The team's, on the question that drives routing, comes first."""

    @cached_property
    def worst(self) -> Gap:
        return max(self.gaps, key=lambda gap: gap.excess)

    @property
    def holds(self) -> bool:
        return self.worst.excess <= ALLOWANCE


@dataclass(frozen=True, eq=False)
class Curve:
    judge: str
    ranking: Indices
    """The items that it labelled, the most trusted first."""
    trusted: float
    """The share of those that may be left to it at all."""
    points: tuple[Point, ...]

    @cached_property
    def best(self) -> Point | None:
        """The largest share for which the promise can be made."""
        fitting = [one for one in self.points if one.holds and one.share <= self.trusted]
        return max(fitting, key=lambda point: point.share, default=None)

    @property
    def nearest(self) -> Point:
        return self.best or min(self.points, key=lambda point: point.worst.excess)

    @property
    def left(self) -> Indices:
        return top(self.ranking, self.best.share if self.best else 0)


def top(ranking: Indices, share: float) -> Indices:
    return ranking[: round(share * len(ranking))]


def overall_trust(by_question: Sequence[Mapping[str, Floats]], judge: str, lots: Floats) -> Floats:
    """By item: the least over the questions. `lots` are from 0 to 100, and settle ties."""
    first, *others = (one[judge] for one in by_question if judge in one)
    least = np.fmin.reduce([first, *others])
    return np.where(np.isnan(first), np.nan, least.round(6) + lots * 1e-9)


def curves(evidence: Sequence[Evidence], trusts: Mapping[str, Floats]) -> list[Curve]:
    """The best first. `trusts` is by judge and item, and NaN outside a judge's pool."""
    risk = RISK / _LOOKS / max(len(trusts), 1)
    found = []
    for judge, trusted in trusts.items():
        ranking = np.argsort(-trusted, kind="stable")[: np.isfinite(trusted).sum()]
        most = float((trusted[ranking] >= 0).mean())
        shares = np.union1d(_SHARES, [most] if most > _SHARES[0] else [])
        points = _points(Gaps(evidence, judge), ranking, shares, len(trusted), risk)
        found.append(Curve(judge, ranking, most, tuple(points)))
    return sorted(found, key=lambda curve: (-len(curve.left), curve.nearest.worst.excess))


def _points(
    gaps: Gaps, ranking: Indices, shares: Floats, items: int, risk: float
) -> Iterator[Point]:
    for share in shares.tolist():
        tasks = np.zeros(items, dtype=bool)
        tasks[top(ranking, share)] = True
        yield Point(share, gaps.on(tasks, risk, tasks.sum() - tasks[gaps.items].sum()))
