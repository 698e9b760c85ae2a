"""Signs of careless answering, as distinct from dissent.

A flag needs evidence that answers ignore the text. Differing from the others is never that:
someone who is stricter than the team, or always takes the other side, is clearly reading.
"""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from acal.analysis import distances
from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.data.annotations import Floats, Indices, Vectors, Votes
from acal.data.distributions import soft_labels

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
UNRELATED_ODDS = 2.0
"""How much likelier the answers must be from someone blind than from someone attentive."""
EVEN_MIX_ODDS = 10.0
"""The most that an even spread over the labels, which is how people click blindly, adds to that."""
ATTENTIVE_SPREAD = 0.4
"""How much attentive people differ in relatedness, as a share of the team's typical one."""
ALIBI_RISK = 0.03
"""How often a blind clicker is let off by a chance link, for each kind of link that is tried."""
QUICKEST_SECONDS, LONGEST_GLANCE_SECONDS, SKIMMED_WORDS_A_SECOND = 1.0, 10.0, 20.0

_SHRINKAGE = 3
"""An item's other answers are averaged with this many neutral ones."""
_TEXT_DIRECTIONS = 10
_MOST_TEXTS = 500
_FEWEST_SHARED = 10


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
    lead_times: Floats | None = None,
    times: Floats | None = None,
    words: Indices | None = None,
    predictions: Floats | None = None,
    embeddings: Vectors | None = None,
) -> list[Screening]:
    """Screen everyone who has a vote, in the order of `votes.annotator_ids`.

    `lead_times` has seconds for each vote, and `times` any numbers that put the votes in the order
    in which they were given. The rest have a row per item: `words` to read, a model's
    `predictions` (best made without the item's own votes), and `embeddings`, which can only clear
    people. NaN marks an unknown time or embedding.
    """
    if not len(votes):
        return []
    mix = votes.annotator_counts()
    related = Relatedness(votes, predictions)
    checks = [_fixed(votes, mix, related, times), _unrelated(mix, related, embeddings)]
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


def _fixed(votes: Votes, mix: Indices, related: Relatedness, times: Floats | None) -> list[Finding]:
    counts, favourite, people = votes.item_counts(), mix.argmax(axis=1), len(mix)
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
        if same < answers and abs(related.z[person]) >= RELATED_Z:
            return Finding("fixed", "clear", f"{told}, but the exceptions follow the texts.")
        if not shared[person]:
            return Finding("fixed", "too little evidence", f"{told}, on items nobody else saw.")
        told += (
            f"; on the {shared[person]:,.0f} items that they share, colleagues chose it "
            f"{1 - occasions[person] / shared[person]:.0%} of the time."
        )
        telling = occasions[person] >= FIXED_OCCASIONS + 4 * (answers - same)
        return Finding("fixed", "flagged" if telling else "too little evidence", told)

    def of_streak(person: int, streak: Streak) -> Finding | None:
        """None if it is what someone who reads and mostly gives that label would produce."""
        if streak.expected > 0.5 and abs(related.z[person]) >= RELATED_Z:
            return None
        told = f"Chose {votes.question.labels[streak.label]!r} {len(streak.rows):,} times in a row"
        colleagues = others[streak.rows]
        agreeing = counts[votes.item[streak.rows], streak.label] - 1
        differing = ((colleagues - agreeing) / np.maximum(colleagues, 1)).sum()
        # A file may be sorted by topic, so only the true order can show that someone stopped.
        if times is None or streak.expected > STREAK_RISK or differing < FIXED_OCCASIONS:
            return Finding("fixed", "too little evidence", f"{told}, which may suit those items.")
        told += f"; colleagues chose another label on about {differing:.0f} of those items."
        return Finding("fixed", "flagged", told)

    findings = [finding(person) for person in range(people)]
    for person, streak in longest_streaks(votes, times, LONG_STREAK).items():
        if findings[person].verdict == "clear":
            findings[person] = of_streak(person, streak) or findings[person]
    return findings


def _unrelated(mix: Indices, related: Relatedness, embeddings: Vectors | None) -> list[Finding]:
    compared, z = related.compared, related.z
    correlation = z / np.sqrt(np.maximum(compared, 1))
    varied = mix.max(axis=1) < VARIED_SHARE * mix.sum(axis=1)
    judged = (compared >= ENOUGH_ANSWERS) & varied

    def finding(person: int) -> Finding:
        answers = int(compared[person])
        if answers < ENOUGH_ANSWERS:
            return _too_few("unrelated", answers, "answers that can be compared with others'")
        told = f"Their {answers:,} answers correlate {correlation[person]:z.2f} with the others'"
        if abs(z[person]) >= RELATED_Z:
            return Finding("unrelated", "clear", f"{told}, which blind answers would not.")
        peers = np.delete(correlation, person)[np.delete(judged, person)]
        # With one colleague there is no telling which of the two is not reading.
        if not varied[person] or len(peers) < 2:
            few = "colleagues can be compared" if varied[person] else "of their answers vary"
            return Finding("unrelated", "too little evidence", f"Too few {few} to tell.")
        typical = max(float(np.median(peers)), 0.0)
        odds = _log_odds_of_blindness(float(z[person]), answers, typical)
        told += f", where a typical colleague reaches {typical:.2f}"
        if odds <= 0 or odds + _log_odds_of_even_mix(mix[person]) < math.log(UNRELATED_ODDS):
            return Finding("unrelated", "too little evidence", f"{told}: too few to tell.")
        if related.follows_a_pattern(person, ALIBI_RISK):
            return Finding("unrelated", "clear", f"{told}, but they differ in a steady pattern.")
        if related.follows_a_colleague(person, ALIBI_RISK):
            return Finding("unrelated", "clear", f"{told}, but they track one colleague's.")
        if embeddings is not None and related.follows_the_text(person, embeddings, ALIBI_RISK):
            return Finding("unrelated", "clear", f"{told}, but they follow the texts' topics.")
        return Finding(
            "unrelated",
            "flagged",
            f"{told} and blind answers 0. They neither follow nor oppose any one colleague.",
        )

    return [finding(person) for person in range(len(mix))]


def _log_odds_of_blindness(z: float, answers: int, typical: float) -> float:
    """Blind answers give a z near 0; attentive ones near the team's, or its opposite."""
    expected = typical * math.sqrt(answers)
    variance = 1 + (ATTENTIVE_SPREAD * expected) ** 2
    attentive = -((abs(z) - expected) ** 2) / (2 * variance)
    return -z * z / 2 - attentive + math.log(variance) / 2


def _log_odds_of_even_mix(counts: Indices) -> float:
    """An even mix against any mix at all, supposing that half of blind clickers have one."""
    labels, answers = len(counts), int(counts.sum())
    any_mix = math.lgamma(labels) - math.lgamma(labels + answers)
    any_mix += sum(math.lgamma(count + 1) for count in counts)
    odds = np.logaddexp(0, -answers * math.log(labels) - any_mix) - math.log(2)
    return min(float(odds), math.log(EVEN_MIX_ODDS))


def _speed(votes: Votes, lead_times: Floats, words: Indices | None) -> list[Finding]:
    timed = np.isfinite(lead_times) & (lead_times > 0)
    who, seconds = votes.annotator[timed], lead_times[timed]
    length = np.zeros(len(who)) if words is None else words[votes.item[timed]]
    needed = np.clip(length / SKIMMED_WORDS_A_SECOND, QUICKEST_SECONDS, LONGEST_GLANCE_SECONDS)
    number = np.bincount(who, minlength=len(votes.annotator_ids))
    own_rows = np.split(np.argsort(who), np.cumsum(number)[:-1])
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


class Relatedness:
    """Whether a person's answers move with anything: their colleagues', a model's, or the text.

    Each person's own label mix is taken out first, so being strict or lenient changes nothing, and
    moving against the others counts as much as moving with them.
    """

    def __init__(self, votes: Votes, predictions: Floats | None) -> None:
        self._votes = votes
        question = votes.question
        nominal = question.scale == "nominal"
        self._places = (
            np.eye(len(question.labels)) if nominal else distances.positions(question)[:, None]
        )
        placed = self._places[votes.label]
        # How each answer departs from its author's habit.
        self._departure = placed - _means(votes.annotator, placed)
        others = np.bincount(votes.item)[votes.item] - 1
        by_others = _sums(votes.item, self._departure)[votes.item] - self._departure
        hints = [by_others / (others + _SHRINKAGE)[:, None]]
        known = others > 0
        if predictions is not None:
            predicted = predictions[votes.item] @ self._places
            hints.append(predicted - _means(votes.annotator, predicted))
            known = known | (np.abs(hints[1]) > 1e-9).any(axis=1)
        self.compared: Indices = np.bincount(
            votes.annotator[known], minlength=len(votes.annotator_ids)
        )
        """For each person, the answers that there is something to compare with."""
        self._hint = self._blend(hints)
        self.z = self._z(votes.annotator[known], votes.label[known], self._hint[known])
        """For each person, standard errors between their answers and blind ones of the same mix."""

    def follows_a_pattern(self, person: int, risk: float) -> bool:
        """Whether the others' answers predict theirs in any way, which `z` can miss: someone who
        swaps two of three labels moves with the team as much as against it."""
        rows = np.flatnonzero(self._votes.annotator == person)
        return self._predicts(_directions(self._hint[rows]), rows, risk)

    def follows_a_colleague(self, person: int, risk: float) -> bool:
        """Whether they move with or against any one colleague, as members of a minority do."""
        votes = self._votes
        answer = np.full(len(votes.item_ids), -1)
        own = votes.annotator == person
        answer[votes.item[own]] = votes.label[own]
        rows = (answer[votes.item] >= 0) & ~own
        colleague = votes.annotator[rows]
        enough = np.bincount(colleague, minlength=len(votes.annotator_ids)) >= _FEWEST_SHARED
        if not enough.any():
            return False
        z = self._z(colleague, answer[votes.item[rows]], self._departure[rows])[enough]
        return bool(np.abs(z).max() > NormalDist().inv_cdf(1 - risk / 2 / len(z)))

    def follows_the_text(self, person: int, embeddings: Vectors, risk: float) -> bool:
        """Whether the main directions of their texts' embeddings predict their answers."""
        votes = self._votes
        rows = np.flatnonzero(votes.annotator == person)
        rows = rows[np.isfinite(embeddings[votes.item[rows]]).all(axis=1)][-_MOST_TEXTS:]
        if len(rows) < 2 * _TEXT_DIRECTIONS:
            return False
        texts = _directions(embeddings[votes.item[rows]].astype(np.float64))
        return self._predicts(texts[:, : min(_TEXT_DIRECTIONS, len(rows) // 5)], rows, risk)

    def _predicts(self, directions: Floats, rows: Indices, risk: float) -> bool:
        """Pillai's test of any linear link between these directions and the labels of `rows`."""
        answers = _directions(np.eye(len(self._places))[self._votes.label[rows]])
        degrees = directions.shape[1] * answers.shape[1]
        if not degrees:
            return False
        chi_squared = (len(rows) - 1) * ((directions.T @ answers) ** 2).sum()
        # Wilson and Hilferty: the cube root of a chi-squared is close to normal.
        spread = 2 / (9 * degrees)
        z = ((chi_squared / degrees) ** (1 / 3) - 1 + spread) / spread**0.5
        return bool(z > NormalDist().inv_cdf(1 - risk))

    def _blend(self, hints: list[Floats]) -> Floats:
        """The mix of colleagues and model that best predicts the whole team's answers."""
        if len(hints) == 1:
            return hints[0]
        columns = np.stack([hint.ravel() for hint in hints], axis=1)
        weights = np.linalg.lstsq(columns, self._departure.ravel())[0]
        blend: Floats = (columns @ weights).reshape(self._departure.shape)
        return blend

    def _z(self, group: Indices, label: Indices, hint: Floats) -> Floats:
        """Each group's covariance of answer and hint, over its spread were the answers shuffled."""
        groups, labels = len(self._votes.annotator_ids), len(self._places)
        counts = np.bincount(group * labels + label, minlength=groups * labels).reshape(groups, -1)
        mix = soft_labels(counts)[group]
        favour = (hint - _means(group, hint)) @ self._places.T
        favour -= (mix * favour).sum(axis=1, keepdims=True)
        total = np.bincount(group, favour[np.arange(len(label)), label], groups)
        variance = np.bincount(group, (mix * favour**2).sum(axis=1), groups)
        z: Floats = total / np.sqrt(np.where(variance > 1e-12, variance, np.inf))
        return z


def _sums(group: Indices, values: Floats) -> Floats:
    return np.stack([np.bincount(group, column) for column in values.T], axis=1, dtype=np.float64)


def _means(group: Indices, values: Floats) -> Floats:
    """For each row, the mean of its group."""
    if not len(group):
        return values
    means: Floats = _sums(group, values)[group] / np.bincount(group)[group, None]
    return means


def _directions(rows: Floats) -> Floats:
    """Orthonormal principal components, the strongest first."""
    components, strengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    present: Floats = components[:, strengths > 1e-6]
    return present


class Streak(NamedTuple):
    """The longest run of one label in a person's answers, which their overall mix can hide."""

    label: int
    rows: Indices
    """Positions among the votes."""
    expected: float
    """How many runs this long the same answers would hold, on average, if they were shuffled."""


def longest_streaks(votes: Votes, times: Floats | None, at_least: int) -> dict[int, Streak]:
    """By annotator, for those who have one. Without `times`, the votes are taken to be in order."""
    order = np.lexsort((np.arange(len(votes)) if times is None else times, votes.annotator))
    person, label = votes.annotator[order], votes.label[order]
    starts = np.flatnonzero(np.diff(person, prepend=-1) | np.diff(label, prepend=-1))
    lengths = np.diff(starts, append=len(order))
    mix, streaks = votes.annotator_counts(), {}
    long = np.flatnonzero(lengths >= at_least)
    for run in long[np.argsort(lengths[long], kind="stable")]:
        start, length = int(starts[run]), int(lengths[run])
        own = mix[person[start]]
        expected = _expected_runs(int(own.sum()), int(own[label[start]]), length)
        streaks[int(person[start])] = Streak(
            int(label[start]), order[start : start + length], expected
        )
    return streaks


def _expected_runs(answers: int, same: int, length: int) -> float:
    """A run can begin at the start or after any other label."""
    chance = math.prod((same - taken) / (answers - taken) for taken in range(length))
    return (answers - same + 1) * chance
