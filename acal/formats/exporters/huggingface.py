"""A data set folder for the Hugging Face Hub: Parquet splits and a data card."""

from pathlib import Path

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError
from acal.formats.cells import as_text, convert
from acal.formats.data_card import data_card
from acal.formats.dataset import Dataset, Format, drawn_splits

_SPLITS = ("train", "validation", "test")
_SPLIT_NAMES = dict(zip(_SPLITS, _SPLITS, strict=True)) | {"training": "train"}
_SPLIT_NAMES |= dict.fromkeys(("dev", "val", "valid"), "validation")


def write(dataset: Dataset, path: Path) -> None:
    from acal.formats.containers.parquet import arrow_table, write_parquet

    table = dataset.long_table()
    if table.empty:
        raise AcalError("There are no annotations to publish. Export again once there are some.")
    given = _given_splits(dataset.annotations, table["item_id"])
    splits = drawn_splits(dataset.annotations) if given is None else given
    if given is None:
        table = table.rename(columns={"split": f"{DATA_PREFIX}split"})
    table["split"] = table["item_id"].map(splits)
    content = arrow_table(table, dataset.metadata())
    (path / "data").mkdir(parents=True)
    sizes = {}
    for split in _SPLITS:
        if (rows := (table["split"] == split).to_numpy()).any():
            write_parquet(content.filter(rows), path / "data" / f"{split}.parquet")
            sizes[split] = table["item_id"][rows].nunique(), int(rows.sum())
    card = data_card(dataset, list(table.columns), sizes, drawn=given is None)
    (path / "README.md").write_text(card, encoding="utf-8", newline="")


def _given_splits(annotations: Annotations, answered: pd.Series) -> pd.Series | None:
    if "split" not in annotations.items:
        return None
    given = annotations.items.loc[answered.unique(), "split"]
    splits = convert(given, lambda name: _SPLIT_NAMES.get(as_text(name).strip().lower()))
    return None if splits.isna().any() else splits


FORMAT = Format(
    "A Hugging Face data set folder, with splits and a data card", "", write, has_card=True
)
