"""Signs of careless answering, as distinct from dissent.

A flag needs evidence that answers ignore the text. Differing from the others is never that:
someone who is stricter than the team, or always takes the other side, is clearly reading.
"""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.analysis.relatedness import Relatedness
from acal.analysis.streaks import Streak, longest_streaks
from acal.data.annotations import Floats, Indices, Vectors, Votes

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
