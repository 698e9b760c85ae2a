"""`acal.load_model`, and the making of the folders that it loads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acal.data.annotations import Annotations, Votes
from acal.data.fields import MediaField, TextField
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.api.model_card import Origin
    from acal.model.exported.model import ExportedModel
    from acal.model.exported.team import TeamHead
    from acal.model.spec import ModelSpec
    from acal.model.trained import Model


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
    from acal.model.exported.folder import read_model

    return read_model(Path(folder).expanduser())


def train_and_export(annotations: Annotations, spec: ModelSpec, folder: Path) -> list[TeamHead]:
    """Learn every question of a data set that has answers."""
    from acal.api.model_card import Origin
    from acal.model.content import is_blank
    from acal.model.embeddings import Embedder
    from acal.model.language import in_english
    from acal.model.training import train

    texts = annotations.texts()
    votes = [v for q in annotations.questions if len(v := annotations.votes(q.name))]
    labelled = np.unique([item for question in votes for item in question.item.tolist()])
    if all(is_blank(texts[item]) for item in labelled):
        raise AcalError(
            "No item has both a text and an answer, so there is nothing to learn from. Name the "
            "texts with --text-column, and their table with --items if it is another file."
        )
    # A file names no team, so the model speaks for the answers that it holds.
    answers = sum(question.annotator_counts().sum(axis=1) for question in votes)
    team = dict(zip(votes[0].annotator_ids, np.asarray(answers, dtype=float), strict=True))
    spec = spec.for_language(english=in_english(texts))
    embedder = Embedder(spec.embedder, None)
    model = train(texts, votes, spec, embedder, team=team)
    people, most = int(np.count_nonzero(answers)), max(map(len, votes))
    origin = Origin("a file of annotations", len(labelled), most, people, by_workload=True)
    fields = [TextField(column, "paragraphs") for column in annotations.text_columns]
    return export(model, votes, fields, origin, folder)


def export(
    model: Model,
    votes: Sequence[Votes],
    fields: Sequence[TextField | MediaField],
    origin: Origin,
    folder: Path,
) -> list[TeamHead]:
    """Write the model without its annotators. The `votes` only show who is in which camp."""
    from acal.api.model_card import model_card
    from acal.model.exported.folder import without_paths, write_model
    from acal.model.exported.model import columns_of
    from acal.model.exported.team import TeamHead

    by_name = {question.question.name: question for question in votes}
    heads = [
        TeamHead.of(head, _camps(by_name[name], model.annotator_ids) if name in by_name else {})
        for name, head in model.heads.items()
    ]
    card = model_card(without_paths(model.content), heads, columns_of(fields), origin)
    write_model(folder, model.content, heads, fields, card)
    return heads


def _camps(votes: Votes, known: Sequence[str]) -> dict[str, list[str]]:
    from acal.analysis.camp_model import split_team
    from acal.analysis.camps import camp_name

    split, modelled = split_team(votes), set(known)
    people = list(zip(votes.annotator_ids, split.camp, strict=True))
    return {
        camp_name(number): [name for name, camp in people if camp == number and name in modelled]
        for number in range(split.camps if split.camps > 1 else 0)
    }
