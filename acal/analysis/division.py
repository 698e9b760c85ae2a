"""The division of a team into camps, where its answers show any.

The perspective model places the annotators, and so suggests where to cut the team. A cut stands if
its sides differ beyond noise, and are two groups and not the halves of one spread. Each side may
then be cut again.

Cuts are tried along the model's two widest axes, and along the main pattern of dissent. People move
to the nearer side until a cut settles, and neither side may be a noisier copy of the other. Few
answers seldom prove a gap, so it then also counts how well people agree within the sides, how much
less across them, and whether the sides differ in more than strictness.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from acal.analysis.cuts import SMALLEST_SIDE, Answers, Cut, settled_cuts
from acal.analysis.samples import on_shared_items, thinned
from acal.data.annotations import Floats, Indices, Mask, Votes
from acal.data.questions import Question
from acal.model.perspective import Perspectives, Posterior, fit_perspectives

FEWEST_ANSWERS = 10
"""To be placed, an annotator needs so many answers to items that others answered too."""
FEWEST_ANNOTATORS = 2 * SMALLEST_SIDE
PLAIN_SHARE = 0.25
"""Camps count as ruled out when none can differ on this share of the items."""
SURE_ANSWERS = 60
"""So many shared answers a person usually show such camps."""
_SLIGHT_SHARE, _FEWEST_TO_RULE_OUT = 0.1, 40
_MOST_ANSWERS, _MOST_LABELS = 300_000, 8

# Evidence is in nats. These were set on simulated teams, with and without camps.
_LEAST_SURPRISE, _CLEAR_SURPRISE, _LATER_CAUTION = 1.0, 5.0, 4.0
_GAP_IN_FEW, _GAP_IN_MANY, _NO_GAP = 4.2, 2.8, -2.0
_SHARP = 2.5
_CLOSE = 0.7
"""On the map, people who are alike stand at most so far from the team's middle."""


@dataclass(frozen=True, eq=False)
class Division:
    """The arrays have a row for each of the votes' annotators."""

    camp: Indices
    """From 0, the largest camp first. With several camps, -1 for those who are not placed."""
    blind: Mask
    """Their answers do not follow the items, so they show no point of view."""
    map: Floats
    """Their position on two axes, which show any camps; NaN if they are not placed."""
    differs: bool = False
    """Whether the annotators of one camp clearly differ by degree."""
    two_sides: bool = False
    """Whether two sides differ, and may or may not have a gap between them."""
    shared: int = 0
    """A typical annotator's answers to items that others answered too."""
    needed: int = 0
    """About how many of those would rule camps out; 0 if they are ruled out, or found."""

    @property
    def camps(self) -> int:
        return int(self.camp.max(initial=0)) + 1


def split_team(votes: Votes) -> Division:
    everyone = len(votes.annotator_ids)
    camp = np.where(np.bincount(votes.annotator, minlength=everyone) > 0, 0, -1)
    whole = Division(camp, np.zeros(everyone, dtype=bool), np.full((everyone, 2), np.nan))
    mixes = votes.annotator_counts()[:, np.argsort(votes.question.labels)]
    votes = on_shared_items(votes)
    if len(np.unique(votes.label)) < 2:
        return whole
    votes, people = _in_own_order(votes)
    if len(votes) > _MOST_ANSWERS:
        votes, kept = _in_own_order(thinned(votes, _MOST_ANSWERS))
        people = people[kept]
    enough = np.bincount(votes.annotator) >= FEWEST_ANSWERS
    if enough.sum() < 2:
        return whole

    model = fit_perspectives(votes)
    answers = Answers(votes.item, votes.annotator, votes.label, label_features(votes.question))
    slopes, places = _slopes(model, answers.by_label), Posterior(model, votes).left_out_positions()
    whole.blind[people] = enough & _blind(answers, slopes, places)
    placed = enough & ~whole.blind[people]
    if placed.sum() < 2:
        return whole
    positions, people = _positions(slopes[placed]), people[placed]
    whole.map[people] = _widest(positions)
    if placed.sum() < FEWEST_ANNOTATORS:
        return whole
    answers = answers.of(placed)
    if not answers.follow_items():  # Then no side can be a noisier copy of another.
        answers = replace(answers, by_label=answers.by_label - answers.features.mean(axis=0))

    cuts = _cuts(answers, positions)
    camps, lines = _divide(cuts, positions, 0)
    if not lines:
        return _undivided(whole, answers, cuts)
    # Of two that are as large, the first is chosen by their answers, and so under any names.
    mixes = mixes[people]
    camps.sort(key=lambda own: (-len(own), *(-mixes[own].sum(axis=0) / mixes[own].sum())))
    camp[:] = -1
    for number, members in enumerate(camps):
        camp[people[members]] = number
    # The model may not hold all that the camps part on, so the map shows the cuts themselves.
    rest = positions - np.outer(lines[0], lines[0] @ positions / (lines[0] @ lines[0]))
    flat = _widest(np.column_stack(lines)) if lines[1:] else np.c_[lines[0], _widest(rest)[:, 0]]
    whole.map[people] = flat if flat[camps[0], 0].mean() < 0 else -flat
    return whole


def _cuts(answers: Answers, positions: Floats) -> list[Cut]:
    if len(positions) < FEWEST_ANNOTATORS:
        return []
    return settled_cuts(answers, np.vstack([_widest(positions).T, answers.dissent()]))


def _divide(
    cuts: list[Cut], positions: Floats, caution: float
) -> tuple[list[Indices], list[Floats]]:
    """Each camp's rows of `positions`, and everyone's place on the line of each cut that stands."""
    standing = [cut for cut in cuts if _stands(cut, caution)]
    if not standing:
        return [np.arange(len(positions))], []
    cut = max(standing, key=lambda cut: cut.surprise + cut.gap)
    camps, lines = [], [(cut.line[0] - cut.line[0].mean()) * 2 * math.sqrt(min(cut.share, 1))]
    for side in (cut.side, ~cut.side):
        later = _cuts(cut.answers.of(side), positions[side])
        parts, further = _divide(later, positions[side], _LATER_CAUTION)
        camps += [np.flatnonzero(side)[part] for part in parts]
        lines += [np.bincount(np.flatnonzero(side), line, len(side)) for line in further]
    return camps, lines


def _differ(cut: Cut, surprise: float) -> bool:
    """Whether the sides differ beyond chance, and not only in how noisy they are."""
    if cut.share < _SLIGHT_SHARE:  # Such are the best cuts of a team of one mind.
        surprise = max(surprise, _CLEAR_SURPRISE)
    return cut.share > 2.5 * cut.error and cut.surprise > surprise


def _stands(cut: Cut, caution: float) -> bool:
    if not _differ(cut, _LEAST_SURPRISE + caution):
        return False
    # Few answers seldom prove a gap, and few people cannot. So it also counts that the halves of a
    # mere spread are seldom each of one mind, sharply at odds, and at odds in both directions.
    signs = 10 * np.clip(cut.unity - 0.5, 0, 0.25) + 1.5 * np.log(np.clip(cut.contrast, 1, _SHARP))
    few = min(_GAP_IN_FEW - signs - cut.crossed, _GAP_IN_MANY) - 1.3 * (len(cut.side) < 6)
    many = _GAP_IN_MANY - cut.crossed * (0.9 + 5 * math.log(np.clip(cut.contrast / _SHARP, 1, 1.8)))
    bar = np.interp(cut.surprise, (0, 6, 15, 80), (few + 0.5, few, few, many))
    return bool(cut.gap > bar)


def _undivided(whole: Division, answers: Answers, cuts: list[Cut]) -> Division:
    """What else can be said of a team in which no cut stands."""
    given, left = np.bincount(answers.annotator), [cut for cut in cuts if cut.gap > _NO_GAP]
    doubtful = [c for c in left if _differ(c, _LEAST_SURPRISE) and np.median(c.line[1]) < 0.25]
    # How many times the answers it would take for plain camps to stand out among all divisions.
    error = min(cut.error for cut in [Cut(answers, np.arange(len(given)) % 2 == 1), *doubtful])
    times = 3 * (len(given) * math.log(2) + _LEAST_SURPRISE) * (error / PLAIN_SHARE) ** 2
    shared = int(np.median(given))
    times = max(times, _FEWEST_TO_RULE_OUT / shared)
    is_open = times > 1 or doubtful or any(c.share + 4 * c.error > PLAIN_SHARE for c in left)
    needed = max(shared * np.clip(times, 1.5, 10), SURE_ANSWERS) if is_open else 0
    far = np.nanmax(np.hypot(*(whole.map - np.nanmedian(whole.map, axis=0)).T)) > _CLOSE
    differs = answers.lean() or any(_differ(cut, _CLEAR_SURPRISE) for cut in cuts)
    return replace(
        whole,
        differs=bool(differs or (far and not is_open))
        and not any(cut.crossed or cut.gap > 1 for cut in doubtful),
        two_sides=bool(doubtful),
        shared=shared,
        needed=10 * math.ceil(needed / 10),
    )


def label_features(question: Question) -> Floats:
    """By label: a point, such that labels that are further apart on a scale differ more."""
    labels = len(question.labels)
    points = np.eye(labels) if question.scale == "nominal" else np.tri(labels, k=-1)
    points -= points.mean(axis=0)
    return np.asarray(points / (np.sqrt(np.square(points).sum() / labels) or 1))


def _in_own_order(votes: Votes) -> tuple[Votes, Indices]:
    """The votes with few labels, in an order that neither names nor the order of rows affect.

    With them come the old positions of the annotators who have any.
    """
    names = votes.question.labels
    counts = np.bincount(votes.label, minlength=len(names))
    if votes.question.scale == "nominal":
        width = min(np.count_nonzero(counts), _MOST_LABELS)
        label = np.minimum(np.argsort(np.lexsort((np.array(names), -counts))), width - 1)[
            votes.label
        ]
    else:
        width = min(len(names), _MOST_LABELS)
        label = votes.label * width // len(names)
    seen, annotator = np.unique(votes.annotator, return_inverse=True)
    groups = [np.unique(votes.item, return_inverse=True)[1], annotator]
    # Each item gets a hash of who said what of it, and each person of what they said of which.
    hashes = [np.zeros(group.max() + 1, dtype=np.uint64) for group in groups]
    for own, other in [(0, 1), (1, 0)] * 4:
        marks = pd.util.hash_array(hashes[other][groups[other]] + label.astype(np.uint64) + 1)
        np.add.at(hashes[own], groups[own], marks)
    orders = [np.argsort(values, kind="stable") for values in hashes]
    item, annotator = (
        np.argsort(order)[group] for order, group in zip(orders, groups, strict=True)
    )
    labels, items, people = (tuple(map(str, range(size))) for size in (width, *map(len, orders)))
    question = Question("", labels, "nominal" if votes.question.scale == "nominal" else "ordinal")
    ordered = Votes(question, items, people, item, annotator, label)
    return ordered.select(np.lexsort((annotator, item))), seen[orders[1]]


def _slopes(model: Perspectives, by_label: Floats) -> Floats:
    """By annotator, feature and (1 + dimension): how their answers depend on the item's place."""
    design = model.space.design
    return np.asarray(by_label.T @ (model.table(model.annotator_ids) @ design.T / design.shape[1]))


def _blind(answers: Answers, slopes: Floats, places: Floats) -> Mask:
    """Who always gives one answer, or follows the items far less than the team and barely at all.

    `places` says where each answer's item lies, going by the other answers.
    """
    foreseen = np.einsum("vkd,vd->vk", slopes[answers.annotator, :, 1:], places)
    given, foreseen = answers.less_own_mean(answers.features), answers.less_own_mean(foreseen)
    both, own, model = (
        answers.by_person(x).sum(axis=1) for x in (given * foreseen, given**2, foreseen**2)
    )
    follows, counts = both / np.sqrt(own * model + 1e-9), np.bincount(answers.annotator)
    usual, sure = np.quantile(follows[counts >= FEWEST_ANSWERS], 0.75), np.sqrt(counts)
    faint = (follows < 0.45 * usual) & (follows * sure < 3.5) & ((usual - follows) * sure > 3)
    return np.asarray(faint | (own < 1e-9))


def _positions(slopes: Floats) -> Floats:
    """Less what goes with the team, so that people who are only noisier stand with the rest."""
    slopes = slopes.reshape(len(slopes), -1)
    slopes = slopes / (np.linalg.norm(slopes, axis=1).mean() or 1)
    usual = slopes.sum(axis=0) / (np.linalg.norm(slopes.sum(axis=0)) or 1)
    return np.asarray(slopes - np.outer(np.maximum(slopes @ usual, 0), usual))


def _widest(positions: Floats) -> Floats:
    """The same on their two widest axes."""
    centred = positions - positions.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T)
