"""What `acal simulate` replays: the annotations, with any history and judges."""

from dataclasses import replace
from pathlib import Path

from acal.cli.output import note
from acal.cli.source import Source
from acal.data.annotations import Annotations
from acal.errors import AcalError
from acal.formats.history import history_for, history_texts
from acal.formats.predictions import judges_for
from acal.model.trained import is_blank
from acal.routing.simulation.experiment import ORACLE, PASSIVE, Combination, Subset, replayable
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.registry import needs_embeddings


def replayed_data(
    annotations: Annotations,
    source: Source,
    grid: list[Combination],
    history: list[Path] | None,
    judges: list[Path] | None,
) -> Subset:
    earlier, texts = None, {}
    notes: list[str] = []
    if history:
        # It is read as the data is, since both usually come from the same tool.
        alike = replace(source, files=history, project=None, items=None, text_columns=None)
        answers = replace(alike, annotator_info=None).load()
        earlier, notes = history_for(annotations, answers, source.question)
        # A table of texts often has the earlier items too.
        listed = dict(zip(annotations.items.index, annotations.texts(), strict=True))
        texts = listed | history_texts(answers)
    labels = judges_for(annotations, judges, source.question) if judges else None
    data = replayable(annotations, source.question, history=earlier, judges=labels)
    data = replace(data, history_texts=texts)
    notes += labels.notes if labels else ()
    in_history = set(earlier.item_ids if earlier else ()) - set(data.votes.item_ids)
    if left_out := len(set(annotations.items.index) - in_history) - len(data.texts):
        notes.append(f"Items left out for lack of a text or an answer: {left_out:,}.")
    if all(map(is_blank, data.texts)):
        _refuse_readers(grid)
        notes.append(
            "The data has no texts, so the model learns from the answers alone. If it has some, "
            "name their column with --text-column, and their table with --items."
        )
        data = replace(data, texts=[()] * len(data.texts))
    for line in notes:
        note(f"Note: {line}")
    return data


def _refuse_readers(grid: list[Combination]) -> None:
    for run in grid:
        chooser = "random" if run.annotators == ORACLE else run.annotators
        if run != PASSIVE and needs_embeddings(Policy(run.samples, chooser)):
            raise AcalError(
                f"The run {run.name} reads the texts, and the data has none. Name their column "
                "with --text-column and their table with --items, or choose other strategies."
            )
