"""`acal.evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from acal.analysis.evaluation import Evaluation, evaluate_table
from acal.analysis.validation import ModelKind, train_and_score, weigh_and_score
from acal.api.sources import Source, annotations_of
from acal.data.distributions import SoftLabelScale
from acal.errors import AcalError
from acal.formats.containers.opening import Input
from acal.formats.predictions import judges_for, read_predictions
from acal.formats.reader import ReadOptions


def evaluate(
    source: Source,
    predictions: Input | None = None,
    *,
    judges: Input | Sequence[Input] | None = None,
    soft_labels: SoftLabelScale = "shares",
    model: ModelKind = "hybrid",
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Evaluation:
    """Score predicted distributions against a team's answers, beside the constant prior.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        predictions: A path or a DataFrame with `item_id` and either a `label` or a probability
            column per label. Without it, acal's model is trained on 80% of the items and scored
            on the rest.
        judges: Outside models' labels, as for `judge`. Each is scored on the same items, and a
            model that is trained learns how far to trust them; it then needs no texts.
        soft_labels: "shares" of votes, or the "softmax" of vote counts that the paper's code uses.
        model: Which model to train: "hybrid", "tinybert" or "embeddings".
        seed: Of that split and that training.
        **options: Those of `read`. `question` picks one other than the first.

    Returns:
        The `scores`, and the `prior`'s. `to_dict()` gives the keys of `acal evaluate --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = evaluate("export.json", "predictions.csv")
        >>> result.scores.js, result.prior.js
    """
    if soft_labels not in ("shares", "softmax"):
        raise AcalError(f"Soft labels are 'shares' or 'softmax', not {soft_labels!r}.")
    annotations = annotations_of(source, options)
    outside = None if judges is None else judges_for(annotations, judges)
    votes = annotations.votes()
    if predictions is not None:
        notes: list[str] = []
        table = read_predictions(predictions, votes.question, notes)
        scored = evaluate_table(votes, table, soft_labels, outside)
        return replace(scored, notes=(*notes, *scored.notes))
    texts = annotations.texts()
    if any(field.strip() for item in np.unique(votes.item) for field in texts[item]):
        return train_and_score(votes, texts, outside, soft_labels, model, seed)
    if outside is None:
        raise AcalError(
            "There are no texts to train a model on. Name them with --items or --text-column, "
            "or score a model of your own with --predictions."
        )
    return weigh_and_score(votes, outside, soft_labels, seed)
