"""A data set folder for the Hugging Face Hub: Parquet splits and a data card."""

from pathlib import Path

import pandas as pd

from acal.annotations import Annotations
from acal.errors import AcalError
from acal.formats.cells import as_text, convert
from acal.formats.data_card import data_card
from acal.formats.layouts.identifiers import digest, gist
from acal.formats.release import Format, Release

_SPLITS = ("train", "validation", "test")
_SPLIT_NAMES = dict(zip(_SPLITS, _SPLITS, strict=True)) | {"training": "train"}
_SPLIT_NAMES |= dict.fromkeys(("dev", "val", "valid"), "validation")
_TENTHS = ("train",) * 8 + ("validation", "test")


def write(release: Release, path: Path) -> None:
    from acal.formats.containers.parquet import arrow_table, write_parquet

    table = release.long_table()
    if table.empty:
        raise AcalError("There are no annotations to publish. Export again once there are some.")
    given = _given_splits(release.annotations)
    splits = _drawn_splits(release.annotations) if given is None else given
    table["split"] = table["item_id"].map(splits)
    content = arrow_table(table, release.metadata())
    (path / "data").mkdir(parents=True)
    sizes = {}
    for split in _SPLITS:
        if (rows := (table["split"] == split).to_numpy()).any():
            write_parquet(content.filter(rows), path / "data" / f"{split}.parquet")
            sizes[split] = table["item_id"][rows].nunique(), int(rows.sum())
    card = data_card(release, list(table.columns), sizes, drawn=given is None)
    (path / "README.md").write_text(card, encoding="utf-8", newline="")


def _given_splits(annotations: Annotations) -> pd.Series | None:
    if "split" not in annotations.items:
        return None
    given = annotations.items.loc[annotations.table["item_id"].unique(), "split"]
    splits = convert(given, lambda name: _SPLIT_NAMES.get(as_text(name).strip().lower()))
    return None if splits.isna().any() else splits


def _drawn_splits(annotations: Annotations) -> pd.Series:
    """By a hash of the text: an item never moves as the data grows, and copies stay together."""
    texts = zip(annotations.items.index, annotations.texts(), strict=True)
    hashes = (int(digest(gist("".join(text)) or item), 16) for item, text in texts)
    return pd.Series([_TENTHS[number % 10] for number in hashes], index=annotations.items.index)


FORMAT = Format("A Hugging Face data set folder, with splits and a data card", "", write)
