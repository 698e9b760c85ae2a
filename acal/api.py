"""The Python API, which `acal` itself exposes.

Whatever needs scipy or torch is imported on use, as it would slow `agreement` and `evaluate`.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from acal.analysis.agreement import Agreement, measure_agreement
from acal.analysis.evaluation import Evaluation, evaluate_table
from acal.analysis.samples import Sample
from acal.data.annotations import Annotations
from acal.data.questions import SoftLabels
from acal.errors import AcalError, Note, Use
from acal.formats.containers.opening import Input
from acal.formats.predictions import judges_for, read_predictions
from acal.formats.reader import ReadOptions, read, refine
from acal.model.spec import Kind

if TYPE_CHECKING:
    from acal.analysis.camps import Camps
    from acal.analysis.judges import Judging
    from acal.analysis.plan import OverlapPlan
    from acal.analysis.prevalence.result import Prevalence
    from acal.formats.population import Population
    from acal.model.exported import ExportedModel

__all__ = ["agreement", "camps", "evaluate", "judge", "load_model", "plan", "prevalence", "read"]

Source = Annotations | Input | Sequence[Input]


def prevalence(
    source: Source,
    *,
    by: str | Sequence[str] = (),
    population: Population | None = None,
    judges: Input | Sequence[Input] | None = None,
    cluster: str | None = None,
    against: Source | None = None,
    identify: bool = False,
    **options: Unpack[ReadOptions],
) -> Prevalence:
    """Estimate how much of a pool the team would give each label of one question.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        by: A column of the items, an attribute of the annotators, "camp", "round" or
            "instructions", whose parts are compared; or several.
        population: Shares to weight the team to, as `{"gender": {"woman": 0.7, "man": 0.3}}`, or
            as a path or a DataFrame with `attribute`, `value` and `share`.
        judges: Outside models' labels of the pool, as for `judge`. They narrow the intervals.
        cluster: A column that several items share, such as their dialogue.
        against: An earlier campaign to compare with, read with the same options.
        identify: Show groups of one or two people too.
        **options: Those of `read`. `items` names the whole pool, if the annotated items are a
            sample of it, and `question` picks one other than the first.

    Returns:
        The answer as a `sentence`; `overall` and `by[NAME][PART]`, each with `shares` and
        `majority` by label; and the `differences`. `to_dict()` gives the keys of
        `acal prevalence --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = prevalence("export.json", by="system")
        >>> result.overall.shares["Unsafe"].ci, result.differences[0].differs
    """
    from acal.analysis.prevalence.measure import measure_prevalence
    from acal.analysis.prevalence.two_campaigns import Compared
    from acal.formats.population import read_population
    from acal.formats.whole_pool import with_pool

    if (pool := options.pop("items", None)) is not None:
        options.pop("text_columns", None)

    def whole(given: Source) -> Annotations:
        own = _annotations(given, options)
        if pool is None:
            return own
        return with_pool(own, pool, options.get("item_column"), options.get("encoding"))

    annotations = whole(source)
    return measure_prevalence(
        annotations,
        by=by,
        population=() if population is None else read_population(population),
        judges=None if judges is None else judges_for(annotations, judges),
        cluster=cluster,
        identify=identify,
        against=None if against is None else Compared(whole(against)),
    )


def agreement(
    source: Source,
    *,
    by: str | Sequence[str] = (),
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
    **options: Unpack[ReadOptions],
) -> Agreement:
    """Measure how far annotators agree on one question.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        by: As for `prevalence`. The result's `by[NAME][PART]` has the same for each part.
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
    return measure_agreement(
        _annotations(source, options), sample=sample, pair=pair, by=by, by_camp=True
    )


def evaluate(
    source: Source,
    predictions: Input | None = None,
    *,
    judges: Input | Sequence[Input] | None = None,
    soft_labels: SoftLabels = "shares",
    model: Kind = "hybrid",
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
        The `scores`, the `prior`'s, and a simple `rival`'s if a model was trained on texts.
        `to_dict()` gives the keys of `acal evaluate --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = evaluate("export.json", "predictions.csv")
        >>> result.scores.js, result.prior.js
    """
    if soft_labels not in ("shares", "softmax"):
        raise AcalError(f"Soft labels are 'shares' or 'softmax', not {soft_labels!r}.")
    annotations = _annotations(source, options)
    outside = None if judges is None else judges_for(annotations, judges)
    votes = annotations.votes()
    if predictions is not None:
        notes: list[Note] = []
        table = read_predictions(predictions, votes.question, notes)
        scored = evaluate_table(votes, table, soft_labels, outside)
        return replace(scored, notes=(*notes, *scored.notes))

    from acal.analysis.validation import train_and_score, weigh_and_score

    texts = annotations.texts()
    if any(field.strip() for item in np.unique(votes.item) for field in texts[item]):
        from acal.campaign.settings.file import SettingsFile

        spec = replace(SettingsFile().pretrained(), kind=model, soft_labels=soft_labels, seed=seed)
        return train_and_score(votes, texts, outside, spec)
    if outside is None:
        raise AcalError(
            "There are no texts to train a model on.",
            Use("Name their column", text_columns=...),
            Use("If they are in another table, name it", items=...),
            Use("Or score a model of your own", predictions=...),
        )
    return weigh_and_score(votes, outside, soft_labels, seed)


def camps(source: Source, **options: Unpack[ReadOptions]) -> Camps:
    """Find whether the annotators hold distinct points of view on one question.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        **options: Those of `read`. `question` picks one other than the first, and
            `annotator_info` adds attributes to compare the camps with.

    Returns:
        The `camps`, of which a team without any has one; a `map` of the annotators; and the
        `splitting_items`. `to_dict()` gives the keys of `acal camps --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = camps("export.json")
        >>> result.verdict, [camp.annotators for camp in result.camps]
    """
    from acal.analysis.camps import find_camps

    return find_camps(_annotations(source, options))


def plan(
    source: Source,
    *,
    tasks: int | None = None,
    team: int | None = None,
    margin: float = 20,
    seconds: float | None = None,
    pay_per_hour: float | None = None,
    pay_per_answer: float | None = None,
    **options: Unpack[ReadOptions],
) -> OverlapPlan:
    """Work out from a pilot how many annotators an item needs, and what that costs.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        tasks: How many items are to be labelled. By default, as many as `source` has.
        team: How many annotators' opinion is wanted. By default, those who answered.
        margin: How far a label's share on an item may be off, in percentage points.
        seconds: The time that an answer takes. By default, the mean of the recorded times.
        pay_per_hour: For the cost. It adds to `pay_per_answer`.
        pay_per_answer: For the cost.
        **options: Those of `read`. `question` picks one other than the first.

    Returns:
        The `options`, one for each number of answers an item, and the `recommended` one.
        `to_dict()` gives the keys of `acal plan --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> result = plan("pilot.json", tasks=5000, pay_per_hour=18)
        >>> result.recommended.answers_per_item, result.recommended.cost
    """
    from acal.analysis.plan import Brief, make_plan

    brief = Brief(tasks, team, margin, seconds, pay_per_hour, pay_per_answer)
    return make_plan(_annotations(source, options), brief)


def judge(
    source: Source,
    judges: Input | Sequence[Input],
    *,
    epsilon: float = 0.1,
    sample: Sample | None = None,
    **options: Unpack[ReadOptions],
) -> Judging:
    """Test whether models can replace annotators, by the alternative annotator test.

    Args:
        source: A path or a DataFrame, several of them, or what `read` returned.
        judges: A path or a DataFrame, or several, with `item_id`, the model's name as
            `annotator_id`, and a `label` or a probability column per label.
        epsilon: The allowance for a model being cheaper: 0.2 against experts, 0.15 against
            trained staff, and 0.1 against a crowd.
        sample: "random" or "all". By default, where the data marks routing, the random sample
            and the answers from before routing began.
        **options: Those of `read`. `question` picks one other than the first.

    Returns:
        The `judges`, best first, each with its `winning_rate`, `advantage_probability` and
        `passes`, and tables of whom it speaks for. `to_dict()` gives the keys of
        `acal judge --json`.

    Raises:
        AcalError: The data or an option is unusable. The message names the fix.

    Example:
        >>> best = judge("export.json", "llm-labels.csv", epsilon=0.15).judges[0]
        >>> best.name, best.passes, best.winning_rate
    """
    from acal.analysis.judges import assess_judges

    annotations = _annotations(source, options)
    labels = judges_for(annotations, judges)
    return assess_judges(annotations, labels, epsilon=epsilon, sample=sample)


def load_model(folder: str | os.PathLike[str]) -> ExportedModel:
    """Load a model that `acal export-model` or `acal train FILE` wrote. It needs no network.

    Args:
        folder: The model's folder.

    Returns:
        The model, with `predict(texts, camps=False)`, `questions`, `columns` and `camps`.

    Raises:
        AcalError: The folder is no model, is damaged, or comes from a newer acal.

    Example:
        >>> predictions = load_model("tone-model").predict(["Thanks, that helped!"])
        >>> predictions[["label", "p_Friendly", "entropy"]]
    """
    from acal.model.exported import read_model

    return read_model(Path(folder).expanduser())


def _annotations(source: Source, options: ReadOptions) -> Annotations:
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
