"""The Python API: `acal.read`, `acal.agreement` and `acal.evaluate`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypedDict, Unpack

import numpy as np

from acal.annotations import Annotations
from acal.errors import AcalError
from acal.formats.containers.opening import Input
from acal.formats.predictions import read_predictions
from acal.formats.reading import read, refine
from acal.metrics.agreement import Agreement, Sample, measure_agreement
from acal.metrics.comparison import Evaluation, compare_with_prior, evaluate_table, label_prior
from acal.metrics.distributions import SoftLabelScale
from acal.questions import Scale

__all__ = ["agreement", "evaluate", "read"]

ModelKind = Literal["tinybert", "hybrid", "embeddings"]

HELD_OUT_SHARE = 0.2
FEWEST_ITEMS_TO_SPLIT = 10


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`."""

    items: Input | None
    question: str | None
    labels: Sequence[str | float] | None
    scale: Scale | None
    text_columns: str | Sequence[str]
    item_column: str | None
    annotator_column: str | Sequence[str] | None
    label_column: str | None
    annotator_info: Input | None
    label_config: str | os.PathLike[str] | None


def agreement(
    source: Annotations | Input | Sequence[Input],
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
    **options: Unpack[ReadOptions],
) -> Agreement:
    """Measure how far annotators agree on one question.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        sample: "random" or "all". By default the random sample, where the data marks one.
        pair: Two annotator ids, to measure only the items that they share.
        **options: Those of `read`. `question` picks one other than the first.

    Returns:
        Each coefficient with its `value`, `ci`, `n` and, if undefined, `reason`; and tables by
        pair, label, item and annotator. `to_dict()` gives the keys of `acal agreement --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = agreement("export.json")
        >>> result.krippendorff_alpha.value, result.krippendorff_alpha.ci
    """
    return measure_agreement(_annotations(source, options), sample=sample, pair=pair)


def evaluate(
    source: Annotations | Input | Sequence[Input],
    predictions: Input | None = None,
    *,
    soft_labels: SoftLabelScale = "shares",
    model: ModelKind = "hybrid",
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Evaluation:
    """Score predicted distributions against a team's answers, beside the constant prior.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        predictions: A path or a DataFrame with `item_id` and a probability column per label.
            Without it, acal's model is trained on 80% of the items and scored on the rest.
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
    annotations = _annotations(source, options)
    if predictions is None:
        return _train_and_score(annotations, soft_labels, model, seed)
    votes = annotations.votes()
    return evaluate_table(votes, read_predictions(predictions, votes.question), soft_labels)


def _annotations(
    source: Annotations | Input | Sequence[Input], options: ReadOptions
) -> Annotations:
    if not isinstance(source, Annotations):
        return read(source, **options)
    if late := sorted(set(options) - {"question", "labels", "scale", "annotator_info"}):
        raise AcalError(f"These annotations are already read. Give {late[0]} to acal.read instead.")
    return refine(
        source,
        question=options.get("question"),
        labels=options.get("labels"),
        scale=options.get("scale"),
        annotator_info=options.get("annotator_info"),
    )


def _train_and_score(
    annotations: Annotations, scale: SoftLabelScale, kind: ModelKind, seed: int
) -> Evaluation:
    votes, texts = annotations.votes(), annotations.texts()
    labelled = np.unique(votes.item)
    if not any(field.strip() for item in labelled for field in texts[item]):
        raise AcalError(
            "There are no texts to train a model on. Name them with --items or --text-column, "
            "or score a model of your own with --predictions."
        )
    # Copies of one text stay on one side, or the model would have seen what it is tested on.
    distinct = sorted({texts[item] for item in labelled})
    if len(distinct) < FEWEST_ITEMS_TO_SPLIT:
        raise AcalError(
            f"Training and testing takes at least {FEWEST_ITEMS_TO_SPLIT} different labelled "
            f"texts, and there are {len(distinct)}. Label more, or give --predictions."
        )
    order = np.random.default_rng(seed).permutation(len(distinct))
    unseen = {distinct[at] for at in order[: round(HELD_OUT_SHARE * len(distinct))]}
    is_unseen = np.array([text in unseen for text in texts])[votes.item]
    training, test = votes.select(~is_unseen), votes.select(is_unseen)
    tested = np.unique(test.item)

    from acal.model.embeddings import Embedder
    from acal.model.training import train
    from acal.settings.file import SettingsFile

    spec = replace(SettingsFile().pretrained(), kind=kind, soft_labels=scale, seed=seed)
    name = votes.question.name
    with tempfile.TemporaryDirectory() as cache:
        # It is scored on the file's own votes, in which busy people count for more.
        embedder = Embedder(spec.embedder, cache)
        model = train(texts, [training], spec, embedder, team=training.workloads())
        logits = np.zeros((len(texts), len(votes.question.labels)))
        logits[tested] = model.logits([texts[item] for item in tested])[name]
    head = model.heads[name]
    blind = "The texts did not help on validation, so the model predicts one label mix throughout."
    return compare_with_prior(
        test,
        head.team(logits),
        label_prior(training, scale),
        personal=head.personal(
            logits[test.item], [test.annotator_ids[at] for at in test.annotator]
        ),
        method=(
            f"The {kind} model, trained on {len(labelled) - len(tested):,} items and scored on "
            f"{len(tested):,} others (a random split, seed {seed})."
        ),
        scale=scale,
        notes=() if head.weight else (blind,),
    )
