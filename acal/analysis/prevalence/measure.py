"""One question's prevalence: over the pool, by part, and between two campaigns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from acal.analysis.figure import Z
from acal.analysis.prevalence.design import frame_of, records_design, stratified_by
from acal.analysis.prevalence.frame import Frame
from acal.analysis.prevalence.population import Margin, margin_groups, raked
from acal.analysis.prevalence.result import (
    CAMPAIGN,
    FEWEST_ITEMS,
    Difference,
    Figures,
    Interval,
    Part,
    Prevalence,
    TeamChange,
    Weighting,
)
from acal.analysis.prevalence.survey import Estimates, Survey
from acal.analysis.prevalence.two_campaigns import SAME_ITEM, Compared, together
from acal.analysis.samples import count_shared, version_rows
from acal.analysis.slices import CAMP, INSTRUCTIONS, Slicing, slicing
from acal.data.annotations import Annotations, Floats, Indices, Judges, Mask
from acal.data.privacy import smallest_group
from acal.errors import Note, Use
from acal.numbers import count, listing

_FEWEST_SHARED, _FEW_ANSWERS = 20, 10
_FEW_LEFT = 0.02

Measured = dict[str, tuple[Part, Estimates | None]]


def measure_prevalence(
    annotations: Annotations,
    question: str | None = None,
    *,
    by: str | Sequence[str] = (),
    population: Sequence[Margin] = (),
    judges: Judges | None = None,
    cluster: str | None = None,
    identify: bool = False,
    to_publish: bool = False,
    against: Compared | None = None,
) -> Prevalence:
    """Of the named question, or the first. Small groups of people are shown only to `identify`.

    What is `to_publish` must not let such a group be worked out from the others either.
    With `against`, an earlier campaign, the two are one pool whose parts are compared.
    """
    name, names = annotations.question(question).name, [by] if isinstance(by, str) else list(by)
    if against:
        annotations, judges = together(against, annotations, name, judges, cluster)
        names.insert(0, CAMPAIGN)
    slicings = {one.name: one for one in (slicing(annotations, each, name) for each in names)}
    side = slicings[CAMPAIGN].part if against else None
    framed = frame_of(annotations, name, judges, SAME_ITEM if against else cluster, side)
    pool = _Pool(annotations, *framed, population)
    notes, found = list(annotations.left_out_notes()), {}
    for one in slicings.values():
        is_campaigns = against is not None and one.name == CAMPAIGN
        found[one.name] = pool.campaigns(one) if is_campaigns else pool.parts(one)
        if one.kind == "annotators":
            team = pool.team_size if to_publish else None
            notes += _withhold(found[one.name], one.name, smallest_group(identify), team)
        notes += _part_notes(found[one.name], one)
    overall = pool.overall(list(slicings.values()))
    notes += pool.notes(overall, list(slicings))
    is_judged = judges is not None and overall.answers and not pool.frame.answers.all()
    return Prevalence(
        question=pool.frame.votes.question,
        overall=overall,
        by={key: {name: part for name, (part, _) in parts.items()} for key, parts in found.items()},
        differences=tuple(row for key, parts in found.items() for row in _differences(key, parts)),
        team_change=pool.team_change if against else None,
        population=pool.weighting(),
        judges=judges.names if judges and is_judged else (),
        cluster=cluster,
        notes=tuple(dict.fromkeys(notes)),
        kinds={one.name: one.kind for one in slicings.values()},
    )


class _Pool:
    def __init__(
        self, annotations: Annotations, frame: Frame, order: Indices, population: Sequence[Margin]
    ) -> None:
        self._annotations, self._rows = annotations, annotations.rows(frame.votes.question.name)
        self.frame, self._order = frame, order
        self._everyone = self._voters(np.ones(len(self._rows), dtype=bool))
        self._population = population if self._everyone.any() else ()
        self._team = self._weighted(self._everyone)
        self._groups = self._margin_groups(self._everyone)
        self.team_size = int(self._everyone.sum())
        self.team_change: TeamChange | None = None

    def overall(self, slicings: Sequence[Slicing]) -> Part:
        """Parts that were labelled at different rates count as much as the pool has of each."""
        frame = self.frame
        for cut in (one for one in slicings if one.kind == "items"):
            frame = frame.stratified(cut.part)
        return Survey(frame, self._groups).measure(0, self._team)[0]

    def parts(self, cut: Slicing) -> Measured:
        if cut.kind == "annotators":
            survey = Survey(self.frame, [*self._groups, cut.part + 1])
            teams = (self._team * (cut.part == at) for at in range(len(cut.parts)))
            measured = [
                survey.measure(0, team / team.sum()) if team.any() else None for team in teams
            ]
            return {name: one for name, one in zip(cut.parts, measured, strict=True) if one}
        if cut.kind == "items":
            frame = self.frame.cut(cut.part, len(cut.parts))
        else:
            frame = self.frame.by_votes(cut.part[self._order], len(cut.parts))
        survey = Survey(frame, self._groups)
        return {name: survey.measure(at, self._team) for at, name in enumerate(cut.parts)}

    def campaigns(self, cut: Slicing) -> Measured:
        """Each is judged by its own team. It also works out `team_change`."""
        survey = Survey(self.frame.cut(cut.part, 2), self._groups)
        teams = [self._voters(cut.part[self.frame.votes.item] == at) for at in (0, 1)]
        own = [survey.measure(at, self._weighted(teams[at])) for at in (0, 1)]
        was, now = (found for _, found in own if found)
        both, same = self._team * teams[0] * teams[1], None
        if both.any():
            was_alike, now_alike = (survey.estimates(at, both / both.sum()) for at in (0, 1))
            same = now_alike.comparable.less(was_alike.comparable).figures(_family(now, 1))
            effect = now.less(was).less(now_alike.less(was_alike)).figures()
        else:
            sizes = sum(float(self._weighted(team) @ self._weighted(team)) for team in teams)
            effect = _by_chance(now, Z * np.sqrt(survey.weights.leaning_variance * sizes))
        is_same = bool((teams[0] == teams[1]).all())
        self.team_change = TeamChange(int((teams[0] & teams[1]).sum()), is_same, same, effect)
        return dict(zip(cut.parts, own, strict=True))

    def weighting(self) -> Weighting | None:
        names = tuple(margin.name for margin in self._population)
        return Weighting(names, float(1 / (self._team @ self._team))) if names else None

    def notes(self, overall: Part, by: Sequence[str]) -> Iterator[Note]:
        frame, annotations = self.frame, self._annotations
        if not overall.answers:
            return
        if overall.thin:
            yield Note(
                f"Under {FEWEST_ITEMS} independent items have an answer: too few to conclude much."
            )
        yield from _unanswered_notes(frame, records_design(self._rows))
        strata = stratified_by(annotations)
        if strata and frame.answers.all():
            yield Note(
                f"Each value of {strata!r} was sampled apart, and counts overall as much as it has "
                "items here.",
                Use("If these are not the whole pool, name it", items=...),
            )
        loads = np.bincount(frame.votes.annotator)
        few = min(_FEW_ANSWERS, overall.answers / overall.annotators / _FEW_ANSWERS)
        if brief := int(((loads > 0) & (loads < few)).sum()):
            yield Note(
                f"Of the team, {brief:,} gave only a few answers. Everyone counts equally, so that "
                "widens the intervals."
            )
        if unasked := int((frame.weight == 0).sum()):
            yield Note(
                f"Left out: {count(unasked, 'item')} whose answers give no label for this question."
            )
        if overall.annotators > 1 and count_shared(frame.votes) < _FEWEST_SHARED:
            yield Note(
                "Few items have two or more answers, so the majority's share is a rough guess."
            )
        if INSTRUCTIONS not in by and len(version_rows(self._rows, annotations.versions)) > 1:
            yield Note(
                "The instructions changed, and answers under every version count.",
                Use("Compare the versions", by=INSTRUCTIONS),
            )
        for margin, group in zip(self._population, self._groups, strict=True):
            if unknown := int((self._everyone & (group == len(margin.shares))).sum()):
                yield Note(
                    f"The {margin.name} of {count(unknown, 'annotator')} is not known. They keep "
                    "their part of the team, and the others are weighted to the stated shares."
                )

    def _voters(self, among: Mask) -> Mask:
        return np.asarray(self.frame.votes.select(among).annotator_counts().any(axis=1))

    def _margin_groups(self, team: Mask) -> list[Indices]:
        return [margin_groups(one, self._annotations.annotators, team) for one in self._population]

    def _weighted(self, team: Mask) -> Floats:
        if not team.any():
            return np.zeros(len(team))
        return raked(team, self._population, self._margin_groups(team))


def _unanswered_notes(frame: Frame, is_recorded: bool) -> Iterator[Note]:
    left = (frame.answers == 0) & (frame.weight > 0)
    if left.mean() < _FEW_LEFT:
        return
    drawn = int(((frame.answers > 0) & ~frame.chosen).sum())
    lacking = f"{left.sum():,} of the items {'has' if left.sum() == 1 else 'have'} no answer"
    if not is_recorded:
        yield Note(
            f"{lacking}. The figures hold for them only if the answered items were drawn at random."
        )
    elif not drawn:
        yield Note(
            f"{lacking}, and none of the others was drawn at "
            "random. They may be unlike each other, so the intervals are wide."
        )
    elif (
        frame.sample_share[frame.chosen].sum() < frame.chosen.sum() / (frame.answers > 0).sum() / 2
    ):
        yield Note(
            f"{lacking} yet, and not all the others were picked "
            f"by chance. So the figures rest mostly on the {drawn:,} that were."
        )


def _withhold(parts: Measured, by: str, smallest: int, team: int | None) -> Iterator[Note]:
    """Given the size of the `team`, those who are in no part that is shown are no small group."""
    sizes = {name: part.annotators for name, (part, _) in parts.items()}
    shown = sorted((name for name in sizes if sizes[name] >= smallest), key=sizes.__getitem__)
    if team and 0 < team - sum(sizes[name] for name in shown) < smallest:
        shown = shown[1:]
    for name in sizes.keys() - shown:
        del parts[name]
    if withheld := len(sizes) - len(shown):
        yield Note(
            f"By {by}, {count(withheld, 'group')} {'is' if withheld == 1 else 'are'} withheld, so "
            f"that no figure tells of fewer than {smallest} people.",
            Use("Show every group", identify=True),
        )


def _part_notes(parts: Measured, cut: Slicing) -> Iterator[Note]:
    if thin := [name for name, (part, _) in parts.items() if part.thin]:
        yield Note(
            f"By {cut.name}, these parts have fewer than {FEWEST_ITEMS} independent items with an "
            f"answer, which is too thin to conclude much: {listing(thin)}."
        )
    if cut.kind == "annotators" and cut.name == CAMP:
        yield Note(
            "Camps were found from these same answers, which can overstate the gap between them."
            if len(cut.parts) > 1
            else "No camps were found, so there is nothing to compare."
        )
    elif cut.kind == "annotators" and len(parts) > 1:
        yield Note(
            f"By {cut.name}, the figures speak of these annotators, not of others like them."
        )
    if cut.kind == "answers":
        yield Note(
            f"By {cut.name}, each part speaks of the items that were answered in it, which need "
            "not be alike."
        )


def _differences(name: str, parts: Measured) -> Iterator[Difference]:
    known = {part: found.comparable for part, (_, found) in parts.items() if found}
    pairs = list(combinations(known, 2))
    for second, first in pairs:
        gap = known[first].less(known[second]).figures(_family(known[first], len(pairs)))
        differs = any(one and one.excludes_zero for one in (*gap.shares.values(), gap.mean))
        yield Difference(**vars(gap), by=name, first=first, second=second, differs=differs)


def _family(found: Estimates, pairs: int) -> int:
    """How many comparisons are made. Of two labels, one says what the other does."""
    return pairs * (len(found.labels) + len(found.mean.value) if len(found.labels) > 2 else 1)


def _by_chance(found: Estimates, most: Floats) -> Figures:
    ranges = [Interval(0.0, (-gap, gap)) for gap in most.tolist()]
    return Figures(
        shares=dict(zip(found.labels, ranges, strict=False)),
        majority={},
        mean=ranges[-1] if len(found.mean.value) else None,
    )
