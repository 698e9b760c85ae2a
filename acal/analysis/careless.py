"""Signs of careless answering, as distinct from dissent.

A flag needs evidence that answers ignore the text. Differing from the others is never that:
someone who is stricter than the team, or always takes the other side, is clearly reading.
"""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.data.annotations import Floats, Indices, Mask, Vectors, Votes
from acal.model.perspective import Perspectives, Posterior, Sources, fit_perspectives

Sign = Literal["fixed", "unrelated", "speed"]
Verdict = Literal["flagged", "clear", "too little evidence"]

FIXED_SHARE = 0.985
FIXED_OCCASIONS = 12
"""Colleagues must have given so many more other answers on the same items than the person did."""
LONG_STREAK = 30
STREAK_RISK = 1e-4
"""A streak is flagged only if shuffling the person's own answers gives one this rarely."""
VARIED_SHARE = 0.85
"""Answers that keep to one label more than this correlate weakly with anything, so prove little."""
RELATED_Z = 2.0
UNRELATED_ODDS = 5.0
"""How much likelier the answers must be from someone blind than from someone attentive."""
EVEN_MIX_ODDS = 20.0
"""The most that an even spread over the labels, which is how people click blindly, adds to that."""
ATTENTIVE_SPREAD = 0.4
"""How much attentive people differ in following the items, as a share of what is typical."""
LINK_RISK = 0.02
"""How often a blind clicker is let off by a chance link, for each kind of link that is tried."""
QUICKEST_SECONDS, LONGEST_GLANCE_SECONDS, SKIMMED_WORDS_A_SECOND = 1.0, 10.0, 20.0

_SHUFFLES = 300
_MOST_SHUFFLED = 500
_MOST_FITTED_VOTES, _MOST_FITTED_CELLS = 50_000, 1_000
"""A page may wait for this fit. With more people times labels, it learns the team alone."""


@dataclass(frozen=True)
class Finding:
    sign: Sign
    verdict: Verdict
    evidence: str


@dataclass(frozen=True)
class Screening:
    """What one person's answers show. There is no `speed` finding without lead times."""

    annotator_id: str
    answers: int
    findings: tuple[Finding, ...]

    @property
    def flags(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.verdict == "flagged")

    @property
    def verdict(self) -> Verdict:
        """Clear takes evidence too: that the answers do depend on the text."""
        if self.flags:
            return "flagged"
        return next(finding.verdict for finding in self.findings if finding.sign == "unrelated")

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "verdict": self.verdict}


def screen_annotators(
    votes: Votes,
    *,
    model: Perspectives | None = None,
    sources: Sources | None = None,
    left_out: Mask | None = None,
    lead_times: Floats | None = None,
    times: Floats | None = None,
    words: Indices | None = None,
    embeddings: Vectors | None = None,
) -> list[Screening]:
    """Screen everyone who has a vote, in the order of `votes.annotator_ids`.

    Without a `model`, one is fitted. `left_out` marks annotators whose votes place no item for
    the others. `lead_times` has seconds for each vote, and `times` any numbers that put the votes
    in the order in which they were given. The rest have a row per item: the model's `sources`,
    `words` to read, and `embeddings`, which can only clear people. NaN marks an unknown time or
    embedding.
    """
    if not len(votes):
        return []
    mix = votes.annotator_counts()
    counted = np.ones(len(mix), dtype=bool) if left_out is None else ~left_out
    if model is None:
        some = np.unique(votes.item)[:: 1 + len(votes) // _MOST_FITTED_VOTES]
        fitted = votes.select(counted[votes.annotator] & np.isin(votes.item, some))
        fitted = _nameless(fitted) if mix.size > _MOST_FITTED_CELLS else fitted
        model = fit_perspectives(fitted, sources=sources)
    unrelated = _unrelated(votes, model, sources, counted, embeddings)
    reads = [finding.verdict == "clear" for finding in unrelated]
    checks = [_fixed(votes, reads, times), unrelated]
    if lead_times is not None:
        checks.append(_speed(votes, lead_times, words))
    return [
        Screening(name, int(counts.sum()), tuple(findings))
        for name, counts, *findings in zip(votes.annotator_ids, mix, *checks, strict=True)
        if counts.any()
    ]


def _too_few(sign: Sign, number: int, what: str) -> Finding:
    evidence = f"It takes {ENOUGH_ANSWERS} {what} to tell, and they have {number}."
    return Finding(sign, "too little evidence", evidence)


def _fixed(votes: Votes, reads: list[bool], times: Floats | None) -> list[Finding]:
    counts, mix = votes.item_counts(), votes.annotator_counts()
    favourite, people = mix.argmax(axis=1), len(mix)
    others = counts.sum(axis=1)[votes.item] - 1
    usual = favourite[votes.annotator]
    alike = counts[votes.item, usual] - (votes.label == usual)
    shared = np.bincount(votes.annotator, others > 0, people)
    occasions = np.bincount(votes.annotator, (others - alike) / np.maximum(others, 1), people)

    def finding(person: int) -> Finding:
        answers, same = int(mix[person].sum()), int(mix[person].max())
        if answers < ENOUGH_ANSWERS:
            return _too_few("fixed", answers, "answers")
        label = votes.question.labels[favourite[person]]
        told = f"Chose {label!r} in {same:,} of {answers:,} answers"
        if same < FIXED_SHARE * answers:
            return Finding("fixed", "clear", f"{told}, and other labels in the rest.")
        if same < answers and reads[person]:
            return Finding("fixed", "clear", f"{told}, but the exceptions follow the texts.")
        if not shared[person]:
            return Finding("fixed", "too little evidence", f"{told}, on items nobody else saw.")
        told += (
            f"; on the {shared[person]:,.0f} items that they share, colleagues chose it "
            f"{1 - occasions[person] / shared[person]:.0%} of the time."
        )
        telling = occasions[person] >= FIXED_OCCASIONS + 4 * (answers - same)
        return Finding("fixed", "flagged" if telling else "too little evidence", told)

    def of_streak(person: int, rows: Indices) -> Finding | None:
        """The longest run of one label, which their overall mix can hide. None if it is short, or
        what someone who reads and mostly gives that label would produce."""
        run = np.cumsum(np.diff(votes.label[rows], prepend=-1) != 0)
        streak = rows[run == np.bincount(run).argmax()]
        label, same = votes.label[streak[0]], mix[person, votes.label[streak[0]]]
        # How many such runs shuffled answers hold. One can begin first, or after any other label.
        expected = (len(rows) - same + 1) * math.prod(
            (same - taken) / (len(rows) - taken) for taken in range(len(streak))
        )
        if len(streak) < LONG_STREAK or (expected > 0.5 and reads[person]):
            return None
        told = f"Chose {votes.question.labels[label]!r} {len(streak):,} times in a row"
        agreeing = counts[votes.item[streak], label] - 1
        differing = ((others[streak] - agreeing) / np.maximum(others[streak], 1)).sum()
        # A file may be sorted by topic, so only the true order can show that someone stopped.
        if times is None or expected > STREAK_RISK or differing < FIXED_OCCASIONS:
            return Finding("fixed", "too little evidence", f"{told}, which may suit those items.")
        told += f"; colleagues chose another label on about {differing:.0f} of those items."
        return Finding("fixed", "flagged", told)

    findings = [finding(person) for person in range(people)]
    order = np.arange(len(votes)) if times is None else np.argsort(times, kind="stable")
    for person, rows in enumerate(_by_annotator(votes, order)):
        if findings[person].verdict == "clear":
            findings[person] = of_streak(person, rows) or findings[person]
    return findings


def _unrelated(
    votes: Votes,
    model: Perspectives,
    sources: Sources | None,
    counted: Mask,
    embeddings: Vectors | None,
) -> list[Finding]:
    """Whether each person's answers move with where the model puts the items without them.

    Their own fitted habits are never read, since a fit can give a blind clicker a view.
    """
    positions, counts = _positions(votes, model, sources), counted[votes.annotator]
    if not counts.all():
        positions[counts] = _positions(votes.select(counts), model, sources)
    compared = _by_annotator(votes, np.flatnonzero(positions.any(axis=1)))
    z, reach = np.transpose([_score(positions[own], votes.label[own], model) for own in compared])
    mix = votes.annotator_counts()
    varied = (reach > 0) & (mix.max(axis=1) < VARIED_SHARE * mix.sum(axis=1))
    even = np.array([_log_odds_of_even_mix(own) for own in mix])
    peers, expected = varied & counted, np.zeros_like(z)
    if peers.any():
        expected = reach * max(np.median(z[peers] / reach[peers]), 0)
        # Where the labels are about equally common, readers have an even mix too.
        even -= np.median(even[peers]) / 2
    # Blind answers give a z near 0; attentive ones near the team's, or its opposite.
    variance = 1 + (ATTENTIVE_SPREAD * expected) ** 2
    odds = ((np.abs(z) - expected) ** 2 / variance + np.log(variance) - z**2) / 2

    # A view that few share may have no dimension in the model. So it also reads the outsiders'
    # votes alone, as those of a newcomer, whom it takes for a typical reader.
    outside = (np.abs(z) < np.maximum(RELATED_Z, expected / 2))[votes.annotator]
    by_outsiders = np.zeros_like(positions)
    by_outsiders[outside] = _positions(_nameless(votes.select(outside)), model, None)

    def finding(person: int) -> Finding:
        rows = compared[person]
        if len(rows) < ENOUGH_ANSWERS:
            return _too_few("unrelated", len(rows), "answers that can be compared with others'")
        told = f"Their {len(rows):,} answers score {z[person]:z.1f} for following the tasks"
        if abs(z[person]) >= RELATED_Z:
            return Finding("unrelated", "clear", f"{told}, which blind answers seldom would.")
        # With one colleague there is no telling which of the two is not reading.
        if not varied[person] or peers.sum() - peers[person] < 2:
            few = "colleagues can be compared" if varied[person] else "of the answers vary"
            return Finding("unrelated", "too little evidence", f"Too few {few} to tell.")
        # The squares are for someone who sets both ends of a scale against its middle.
        if _is_linked(votes, rows, np.hstack([positions[rows], positions[rows] ** 2])):
            return Finding("unrelated", "clear", f"{told}, but they differ in a steady pattern.")
        told += f", where a typical colleague would score {expected[person]:.1f}"
        if odds[person] <= 0 or odds[person] + even[person] < math.log(UNRELATED_ODDS):
            return Finding("unrelated", "too little evidence", f"{told}: too few to tell.")
        if abs(_score(by_outsiders[rows], votes.label[rows], model)[0]) > -ndtri(LINK_RISK / 2):
            return Finding("unrelated", "clear", f"{told}, but they track a few colleagues'.")
        if embeddings is not None and _is_linked(votes, rows, embeddings[votes.item[rows]]):
            return Finding("unrelated", "clear", f"{told}, but they follow the texts' topics.")
        told += " and blind answers 0. They neither follow nor oppose any view in the team."
        return Finding("unrelated", "flagged", told)

    return [finding(person) for person in range(len(z))]


def _nameless(votes: Votes) -> Votes:
    return replace(votes, annotator_ids=("",), annotator=np.zeros_like(votes.annotator))


def _positions(votes: Votes, model: Perspectives, sources: Sources | None) -> Floats:
    """By vote and dimension: how far the sources and the other votes move its item."""
    blank = model.prior_weights({}, 1) @ model.space.points
    # Unrounded, they keep a trace of the vote itself, which is a perfect link if nothing else is.
    return np.round(Posterior(model, votes, sources).left_out_positions() - blank, 3)


def _score(positions: Floats, labels: Indices, model: Perspectives) -> tuple[float, float]:
    """A score test against blind answers with the same mix, so that strictness is no sign.

    It returns z in the team's direction, and the z of someone who responds just as the team does.
    """
    if len(labels) < ENOUGH_ANSWERS:
        return 0, 0
    mix = np.bincount(labels, minlength=len(model.team)) / len(labels)
    logits = (positions - positions.mean(axis=0)) @ model.team[:, 1:].T
    logits -= (logits @ mix)[:, None]
    reach = math.sqrt((logits**2 @ mix).sum())
    return (logits[np.arange(len(labels)), labels].sum() / reach, reach) if reach > 1e-6 else (0, 0)


def _is_linked(votes: Votes, rows: Indices, features: Floats | Vectors) -> bool:
    """Whether these votes move with their features in any direction, by a permutation test."""
    known = np.flatnonzero(np.isfinite(features).all(axis=1))[-_MOST_SHUFFLED:]
    if not len(known):
        return False
    labels, features = votes.label[rows[known]], features[known]
    centred = (features - features.mean(axis=0)).astype(np.float32)
    orders = np.tile(labels, (1 + _SHUFFLES, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    marks = np.equal if votes.question.scale == "nominal" else np.less_equal
    links = np.sum([((marks(orders, k) @ centred) ** 2).sum(axis=1) for k in set(labels)], axis=0)
    return bool(np.mean(links >= 0.9999 * links[0]) < LINK_RISK)


def _log_odds_of_even_mix(counts: Indices) -> float:
    """Against any mix at all. An uneven one counts for nothing, as some blind clickers have one."""
    labels, answers = len(counts), int(counts.sum())
    any_mix = math.lgamma(labels) - math.lgamma(labels + answers)
    any_mix += sum(math.lgamma(count + 1) for count in counts)
    odds = np.logaddexp(0, -answers * math.log(labels) - any_mix)
    return min(float(odds), math.log(EVEN_MIX_ODDS))


def _by_annotator(votes: Votes, rows: Indices) -> list[Indices]:
    who = votes.annotator[rows]
    ends = np.cumsum(np.bincount(who, minlength=len(votes.annotator_ids)))
    return np.split(rows[np.argsort(who, kind="stable")], ends[:-1])


def _speed(votes: Votes, seconds: Floats, words: Indices | None) -> list[Finding]:
    length = np.zeros(len(votes)) if words is None else words[votes.item]
    needed = np.clip(length / SKIMMED_WORDS_A_SECOND, QUICKEST_SECONDS, LONGEST_GLANCE_SECONDS)
    own_rows = _by_annotator(votes, np.flatnonzero(np.isfinite(seconds) & (seconds > 0)))
    number = np.array([len(rows) for rows in own_rows])
    median = np.array([np.median(seconds[rows]) if len(rows) else np.nan for rows in own_rows])

    def finding(person: int) -> Finding:
        if number[person] < ENOUGH_ANSWERS:
            return _too_few("speed", int(number[person]), "timed answers")
        rows = own_rows[person]
        hasty = int((seconds[rows] < needed[rows]).sum())
        told = f"Took a median of {median[person]:.1f} s an answer"
        peers = np.delete(median, person)[np.delete(number, person) > 0]
        usual = float(np.median(peers)) if len(peers) else math.inf
        if len(peers):
            told += f", against {usual:.1f} s for colleagues"
        # Where the whole team is that quick, a glance at the text is evidently enough.
        if 2 * hasty <= len(rows) or median[person] > usual / 3:
            return Finding("speed", "clear", f"{told}.")
        told += f"; {hasty:,} of {len(rows):,} answers came sooner than the text could be skimmed."
        return Finding("speed", "flagged", told)

    return [finding(person) for person in range(len(number))]
