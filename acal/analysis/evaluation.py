"""How well predicted label distributions represent a team, and each person in it.

The six main metrics are those of van der Meer, Falk, Murukannaiah and Liscio (EMNLP 2024). No
score can be judged alone, so an `Evaluation` has those of the constant prior beside it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from acal.analysis.figure import Term
from acal.analysis.tables import (
    Cell,
    Column,
    Meter,
    Record,
    ResultTable,
    fields_as_json,
    records,
)
from acal.data.annotations import Floats, Indices, Judges, Votes
from acal.data.distributions import SMALLEST_PROBABILITY, cross_entropy, js_divergence, soft_labels
from acal.data.questions import Question, SoftLabels
from acal.errors import AcalError, Note
from acal.numbers import count, decimal, percent

ENOUGH_ANSWERS = 20
"""Nobody is ranked on fewer evaluated answers."""

METRICS = {
    "f1": Term(
        "F1", "How well the top prediction matches the majority, each label counting equally."
    ),
    "js": Term(
        "JS", "How far the predicted mix of opinions is from the real one, from 0 to 0.69.", True
    ),
    "f1_annotator": Term("F1 per annotator", "F1 against each person's own answers, averaged."),
    "js_annotator": Term(
        "JS per annotator",
        "JS against each person's own answers, averaged; it rewards boldness.",
        True,
    ),
    "f1_worst": Term(
        "F1, worst-off", "F1 for the tenth of annotators whom the model serves worst."
    ),
    "js_worst": Term(
        "JS, worst-off", "JS for the tenth of annotators served worst; it rewards hedging.", True
    ),
    "accuracy": Term(
        "Accuracy", "The share of items whose top prediction is the majority's label."
    ),
    "precision": Term(
        "Precision", "How often a predicted label is the majority's, averaged over labels."
    ),
    "recall": Term("Recall", "How often the majority's label is predicted, averaged over labels."),
    "cross_entropy": Term(
        "Cross-entropy", "How surprised the model is by the answers; honest odds score best.", True
    ),
    "cross_entropy_annotator": Term(
        "Cross-entropy per annotator", "The surprise at each person's answers, averaged.", True
    ),
    "cross_entropy_worst": Term(
        "Cross-entropy, worst-off", "The surprise at the tenth of annotators served worst.", True
    ),
}

PriorSource = Literal["training", "unscored", "scored"]
PRIOR_SOURCES = {
    "training": "the training items",
    "unscored": "the labelled items that were not scored",
    "scored": "the scored items",
}


@dataclass(frozen=True)
class AnnotatorScores:
    """The annotator-centric metrics.

    `*_annotator` is the mean over annotators, and `*_worst` the mean over the tenth of them who
    fare worst on that metric, however few answers they gave.
    """

    f1_annotator: float
    js_annotator: float
    f1_worst: float
    js_worst: float
    cross_entropy_annotator: float
    cross_entropy_worst: float


@dataclass(frozen=True)
class Scores(AnnotatorScores):
    """One team distribution per item, scored against the team and against each annotator."""

    f1: float
    js: float
    accuracy: float
    precision: float
    recall: float
    cross_entropy: float
    personalised: AnnotatorScores | None
    """With each person scored on a prediction of their own."""
    items: int
    annotators: int
    annotations: int
    by_annotator: pd.DataFrame = field(compare=False, repr=False)
    """`annotator_id`, `answers`, `f1`, `js`, `cross_entropy`, `ranked` and `worst_off`.

    People with enough answers to be `ranked` come first, by falling JS; `worst_off` marks the
    first tenth of those. Personal predictions add `personalised_f1` and so on.
    """

    def to_dict(self) -> dict[str, Any]:
        """The metrics by name, with `personalised` if there were personal predictions."""
        own = ["personalised"] if self.personalised else []
        return fields_as_json(self, *METRICS, *own)

    def annotator_table(self, most: int) -> ResultTable[Record]:
        """The first rows of `by_annotator`."""
        people = self.by_annotator.head(most)
        worst = people["js"].max() or 1

        def name(row: Record) -> Cell:
            if not row["ranked"]:
                return Cell(row["annotator_id"], tag="too few to rank", tone="plain")
            tag = "worst off" if row["worst_off"] else ""
            return Cell(row["annotator_id"], tag=tag, tone="caution")

        return ResultTable(
            records(people),
            [
                Column("Annotator", name),
                Column("Answers", lambda row: count(row["answers"])),
                Column("JS", lambda row: decimal(row["js"], 3)),
                Column("", lambda row: Meter(row["js"] / worst, row["worst_off"]), "picture", True),
                Column("F1", lambda row: decimal(row["f1"], 3)),
                Column(
                    "Cross-entropy", lambda row: decimal(row["cross_entropy"], 3), is_minor=True
                ),
            ],
        )


def evaluate_votes(
    votes: Votes,
    probabilities: Floats,
    *,
    personal: Floats | None = None,
    scale: SoftLabels = "shares",
) -> Scores:
    """Score predictions on the items that have votes.

    `probabilities` is items x labels, or one row for all items, as a prior is. `personal` has a
    row per vote. `scale` is that of the soft labels. A tie, of votes or of probabilities, goes to
    the label declared first.
    """
    if not len(votes):
        raise AcalError(f"{votes.question.name!r} has no answers to score predictions against.")
    counts = votes.item_counts()
    predicted = np.broadcast_to(np.asarray(probabilities, dtype=np.float64), counts.shape)
    voted = counts.any(axis=1)
    counts, team = counts[voted], predicted[voted]
    target = soft_labels(counts, scale)
    majority, guess = counts.argmax(axis=1), team.argmax(axis=1)
    precision, recall, f1 = _macro(np.zeros_like(guess), majority, guess, counts.shape[1])

    people, person, answers = np.unique(votes.annotator, return_inverse=True, return_counts=True)
    each = _score_people(
        votes, person, predicted.argmax(axis=1)[votes.item], predicted[votes.item, votes.label]
    )
    columns, personalised = dict(each), None
    if personal is not None:
        own = _score_people(
            votes, person, personal.argmax(axis=1), personal[np.arange(len(votes)), votes.label]
        )
        columns |= {f"personalised_{name}": values for name, values in own.items()}
        personalised = AnnotatorScores(**_mean_and_worst(own))
    return Scores(
        f1=float(f1[0]),
        js=float(js_divergence(target, team).mean()),
        accuracy=float((majority == guess).mean()),
        precision=float(precision[0]),
        recall=float(recall[0]),
        cross_entropy=float(cross_entropy(target, team).mean()),
        **_mean_and_worst(each),
        personalised=personalised,
        items=len(counts),
        annotators=len(people),
        annotations=len(votes),
        by_annotator=_ranking([votes.annotator_ids[at] for at in people], answers, columns),
    )


def _macro(
    group: Indices, truth: Indices, guess: Indices, labels: int
) -> tuple[Floats, Floats, Floats]:
    """Each group's precision, recall and F1, averaged over the labels in its truth or guesses."""
    cells = (int(group.max()) + 1) * labels

    def tally(cell: Indices) -> Indices:
        return np.bincount(cell, minlength=cells).reshape(-1, labels)

    true_cell = group * labels + truth
    true, guessed = tally(true_cell), tally(group * labels + guess)
    hits = tally(true_cell[truth == guess])
    present = (true + guessed > 0).sum(axis=1)
    return (
        (hits / np.maximum(guessed, 1)).sum(axis=1) / present,
        (hits / np.maximum(true, 1)).sum(axis=1) / present,
        (2 * hits / np.maximum(true + guessed, 1)).sum(axis=1) / present,
    )


def _score_people(
    votes: Votes, person: Indices, guess: Indices, given: Floats
) -> dict[str, Floats]:
    """`given` is the probability of each vote's label, which alone settles JS to a one-hot row."""
    answers = np.bincount(person)
    p = np.clip(np.asarray(given, dtype=np.float64), 0, 1)
    log_p = np.log(np.maximum(p, SMALLEST_PROBABILITY))
    js = np.maximum(math.log(2) + (p * log_p - (1 + p) * np.log1p(p)) / 2, 0)
    return {
        "f1": _macro(person, votes.label, guess, len(votes.question.labels))[2],
        "js": np.bincount(person, js) / answers,
        "cross_entropy": np.bincount(person, -log_p) / answers,
    }


def _mean_and_worst(each: dict[str, Floats]) -> dict[str, float]:
    summary = {}
    for name, values in each.items():
        worst_first = np.sort(values) if name == "f1" else np.sort(values)[::-1]
        summary[f"{name}_annotator"] = float(values.mean())
        summary[f"{name}_worst"] = float(worst_first[: math.ceil(len(values) / 10)].mean())
    return summary


def _ranking(names: list[str], answers: Indices, columns: dict[str, Floats]) -> pd.DataFrame:
    ranked = answers >= ENOUGH_ANSWERS
    order = np.lexsort((np.where(ranked, -columns["js"], -answers), ~ranked))
    # The only person with enough answers is not thereby the worst off.
    worst_off = math.ceil(ranked.sum() / 10) if ranked.sum() > 1 else 0
    return pd.DataFrame(
        {
            "annotator_id": [names[at] for at in order],
            "answers": answers[order],
            **{name: values[order] for name, values in columns.items()},
            "ranked": ranked[order],
            "worst_off": np.arange(len(order)) < worst_off,
        }
    )


def withheld_metrics(scores: Scores) -> list[str]:
    """The worst-off metrics, as long as nobody has given enough answers to be ranked."""
    is_ranked = scores.by_annotator["ranked"].any()
    return [] if is_ranked else [name for name in METRICS if name.endswith("_worst")]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The `scores` of some predictions, and those of the `prior`: one label mix for every item."""

    question: Question
    method: str
    """What was scored against what, in a sentence."""
    soft_labels: SoftLabels
    scores: Scores
    prior: Scores
    prior_from: PriorSource
    """Whose answers the prior's mix came from: training items, unscored items, or scored ones."""
    notes: tuple[Note, ...]
    judges: dict[str, Scores] = field(default_factory=dict)
    """Outside models by name, each on those of the scored items that it labelled."""
    rival: Scores | None = None
    """Those of a simple model of the texts, where ours was trained for this evaluation."""

    def notes_without_ranking(self) -> list[Note]:
        """For a reader who is not shown the worst-off metrics."""
        return [note for note in self.notes if not isinstance(note, _RankingCaution)]

    def metric_table(self, withheld: Collection[str] = ()) -> ResultTable[str]:
        model, prior = self.scores.to_dict(), self.prior.to_dict()

        def gain(key: str) -> float:
            """As far as the places that are shown tell."""
            rise = float(round(model[key], 3) - round(prior[key], 3))
            return -rise if METRICS[key].lower_is_better else rise

        def name(key: str) -> Cell:
            term = METRICS[key]
            better = "Lower" if term.lower_is_better else "Higher"
            return Cell(term.name, f"{term.meaning} {better} is better.")

        def score(value: float, is_better: bool) -> Cell:
            return Cell(decimal(value, 3), weight="strong" if is_better else "")

        def outcome(key: str) -> Cell:
            if not gain(key):
                return Cell("level", weight="faint")
            return (
                Cell("", tag="better") if gain(key) > 0 else Cell("", tag="worse", tone="caution")
            )

        columns: list[Column[str]] = [
            Column("Metric", name),
            Column("Model", lambda key: score(model[key], gain(key) > 0)),
            Column("Prior", lambda key: score(prior[key], gain(key) < 0)),
        ]
        if rival := self.rival:
            columns += [Column("Rival", lambda key: decimal(getattr(rival, key), 3))]
        if own := model.get("personalised"):
            columns += [Column("Personalised", lambda k: decimal(own[k], 3) if k in own else "")]
        columns += [Column("Against the prior", outcome, "words", is_minor=True)]
        return ResultTable([key for key in METRICS if key not in withheld], columns)

    def to_dict(self) -> dict[str, Any]:
        people = self.scores.by_annotator
        return {
            "question": self.question.name,
            **fields_as_json(self, "method", "soft_labels"),
            **fields_as_json(self.scores, "items", "annotators", "annotations"),
            **self.scores.to_dict(),
            **fields_as_json(self, "prior", "prior_from", "rival"),
            "judges": [
                {"name": name, "items": scores.items, **scores.to_dict()}
                for name, scores in self.judges.items()
            ],
            "notes": list(self.notes),
            "worst_off": people.loc[people["worst_off"], "annotator_id"].tolist(),
            "by_annotator": records(people),
        }


def model_verdict(evaluation: Evaluation) -> str:
    """How a model stands against the prior, by JS."""
    scores, prior = evaluation.scores, evaluation.prior
    if scores.items < ENOUGH_ANSWERS:
        return "Too few items to judge the model"
    gain = 1 - scores.js / prior.js if prior.js > 1e-6 else 0
    closer = percent(gain) if gain >= 0.02 else "no"
    return f"The model comes {closer} closer to the team's opinions than the prior"


def compare_with_prior(
    votes: Votes,
    probabilities: Floats,
    prior: Floats,
    *,
    method: str,
    prior_from: PriorSource = "training",
    personal: Floats | None = None,
    scale: SoftLabels = "shares",
    notes: Sequence[Note] = (),
    judges: Judges | None = None,
    rival: Floats | None = None,
) -> Evaluation:
    """Score all on the same votes. `probabilities` and `rival` are by item; `prior` is one row."""
    scores = evaluate_votes(votes, probabilities, personal=personal, scale=scale)
    return Evaluation(
        question=votes.question,
        method=method,
        soft_labels=scale,
        scores=scores,
        prior=evaluate_votes(votes, prior, scale=scale),
        prior_from=prior_from,
        notes=(*notes, *(judges.notes if judges else ()), *_cautions(votes, scores, prior_from)),
        judges=_score_judges(votes, judges, scale) if judges else {},
        rival=None if rival is None else evaluate_votes(votes, rival, scale=scale),
    )


def _score_judges(votes: Votes, judges: Judges, scale: SoftLabels) -> dict[str, Scores]:
    judges = judges.for_items(votes.item_ids)
    return {
        name: evaluate_votes(votes.select(covered[votes.item]), rows, scale=scale)
        for name, rows, covered in zip(
            judges.names, judges.probabilities, judges.covered, strict=True
        )
        if covered[votes.item].any()
    }


def evaluate_table(
    votes: Votes,
    predictions: pd.DataFrame,
    scale: SoftLabels = "shares",
    judges: Judges | None = None,
) -> Evaluation:
    """Score a table of probabilities, indexed by item id, on the items that it covers."""
    row = predictions.index.get_indexer(pd.Index(votes.item_ids))
    covered = row[votes.item] >= 0
    scored, unscored = votes.select(covered), votes.select(~covered)
    if len(votes) and not len(scored):
        raise AcalError(
            "No labelled item has a prediction. The item_id columns must hold the same ids, but "
            f"the annotations have {votes.item_ids[votes.item[0]]!r} and the predictions "
            f"{repr(predictions.index[0]) if len(predictions) else 'none'}."
        )
    items, left_out = len(np.unique(scored.item)), len(np.unique(unscored.item))
    notes = []
    if left_out:
        notes.append(f"Labelled items without a prediction were not scored: {left_out:,}.")
    if unlabelled := len(predictions) - items:
        notes.append(f"Predictions for items without an answer were ignored: {unlabelled:,}.")
    if (predictions.max(axis="columns") == 1).all():
        notes.append(
            "The predictions are hard labels, which claim certainty. Read F1 and accuracy: JS "
            "counts every split vote against them, and cross-entropy means nothing."
        )
    independent = len(unscored) >= ENOUGH_ANSWERS
    return compare_with_prior(
        scored,
        predictions.to_numpy(dtype=np.float64)[row],
        label_prior(unscored if independent else scored, scale, smoothed=independent),
        method="The given predictions, scored on the labelled items that they cover.",
        prior_from="unscored" if independent else "scored",
        scale=scale,
        notes=[Note(note) for note in notes],
        judges=judges,
    )


def label_prior(votes: Votes, scale: SoftLabels = "shares", *, smoothed: bool = True) -> Floats:
    """The mean soft label. Smoothing adds one evenly split item, so no label is impossible."""
    counts = votes.item_counts()
    total = soft_labels(counts[counts.any(axis=1)], scale).sum(axis=0)
    return soft_labels(total + smoothed / len(total))


class _RankingCaution(Note):
    """On how far the worst-off metrics can be trusted."""


def _cautions(votes: Votes, scores: Scores, prior_from: PriorSource) -> Iterator[Note]:
    if prior_from == "scored":
        yield Note(
            "The prior's label mix comes from the very answers being scored, since too few others "
            "exist. That flatters the prior."
        )
    if scores.items < ENOUGH_ANSWERS:
        yield Note(f"Only {scores.items} of the items could be scored: too few to conclude much.")
    if unranked := int((~scores.by_annotator["ranked"]).sum()):
        yield _RankingCaution(
            f"Annotators with fewer than {ENOUGH_ANSWERS} scored answers are not ranked: "
            f"{unranked:,} of {scores.annotators:,}. The worst-off metrics count them too, as the "
            "paper defines, and so partly reflect chance."
        )
    counts = votes.item_counts()
    most = counts.max(axis=1, keepdims=True)
    if tied := int((((counts == most) & (most > 0)).sum(axis=1) > 1).sum()):
        yield Note(
            f"The vote is tied on {tied:,} of {scores.items:,} items. F1, accuracy, precision and "
            "recall then take the label declared first."
        )
