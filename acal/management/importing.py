"""Adding texts to the main project, each row once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from acal.campaign.campaign import Campaign
from acal.campaign.results import SOURCE_ID
from acal.errors import AcalError
from acal.formats.texts import read_texts
from acal.label_config import LabelConfig
from acal.routing.cycle import sync
from acal.store.tables import Task

_ROWS_A_REQUEST = 1000

Data = dict[str, Any]


@dataclass(frozen=True)
class Imported:
    added: int
    already_there: int


def read_tasks(
    path: Path, config: LabelConfig, text_columns: Sequence[str] = ()
) -> tuple[list[Data], list[str]]:
    """Each row as a task's data, with its texts under the config's names; and notes on reading."""
    fields = [field.path.partition(".")[0] for field in config.text_fields]
    try:
        table = read_texts(path, text_columns or fields)
    except AcalError:
        if text_columns:
            raise
        table = read_texts(path)
    texts = list(table.attrs["text_columns"])
    if len(fields) not in (1, len(texts)):
        raise AcalError(
            f"The labelling config shows the fields {', '.join(fields)}, but the texts of {path} "
            f"are in {', '.join(texts)}. Give --text-column once for each field, in order."
        )
    rows: list[Data] = []
    for record in table.to_dict("records"):
        row = {str(name): value for name, value in record.items() if not _is_missing(value)}
        if len(texts) > len(fields):
            row[fields[0]] = "\n\n".join(str(row[name]) for name in texts if name in row)
        elif set(texts) != set(fields):
            row |= dict(zip(fields, [row.pop(name, "") for name in texts], strict=True))
        rows.append(row | config.shown_data(row))
    return rows, list(table.attrs["notes"])


def import_tasks(campaign: Campaign, rows: Sequence[Data]) -> Imported:
    """A row is already there if a task has its text, and its id too if both have one."""
    with campaign.exclusively():
        sync(campaign)
        with campaign.ledger() as ledger:
            config = campaign.config(ledger)
            present = ledger.frame(Task, "data", deleted=False)["data"].tolist()
        ids_by_text: dict[str, set[str]] = {}

        def is_new(data: Data) -> bool:
            text = json.dumps([" ".join(part.split()) for part in config.text(data)])
            ids, own = ids_by_text.setdefault(text, set()), str(data.get(SOURCE_ID, ""))
            known = own in ids or "" in ids or (bool(ids) and not own)
            if not known:
                ids.add(own)
            return not known

        for data in present:
            is_new(data)
        new = [{"data": row} for row in rows if is_new(row)]
        for start in range(0, len(new), _ROWS_A_REQUEST):
            campaign.studio.tasks.create(campaign.id, new[start : start + _ROWS_A_REQUEST])
        if new:
            sync(campaign)
    return Imported(len(new), len(rows) - len(new))


def _is_missing(value: object) -> bool:
    return not isinstance(value, list | dict) and bool(pd.isna(value))
