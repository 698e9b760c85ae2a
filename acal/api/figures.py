"""The functions that describe a team from its answers. None of them needs torch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from acal.analysis.agreement import Agreement, measure_question
from acal.analysis.samples import Sample
from acal.api.sources import Source, annotations_of
from acal.formats.containers.opening import Input
from acal.formats.predictions import judges_for
from acal.formats.reader import ReadOptions

if TYPE_CHECKING:
    from acal.analysis.camps import Camps
    from acal.analysis.judges import Judging
    from acal.analysis.plan import OverlapPlan
    from acal.model.exported import ExportedModel


def agreement(
    source: Source,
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
    return measure_question(annotations_of(source, options), sample=sample, pair=pair)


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

    return find_camps(annotations_of(source, options))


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

    annotations = annotations_of(source, options)
    labels = judges_for(annotations, judges)
    return assess_judges(annotations, labels, epsilon=epsilon, sample=sample)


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
    return make_plan(annotations_of(source, options), brief)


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
