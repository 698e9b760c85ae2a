"""The public data sets that the benchmarks use, read from a folder that the caller names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Indices, Mask
from acal.data.questions import Question, Scale
from acal.errors import AcalError


@dataclass(frozen=True)
class DataSet:
    text_columns: tuple[str, ...]
    labels: tuple[str, ...]
    scale: Scale
    has_people: bool = True
    """False where an annotator id is only a slot, so nothing may be learned about it."""


DATA_SETS = {
    "dices-350": DataSet(("context", "response"), ("No", "Unsure", "Yes"), "nominal"),
    "dices-990": DataSet(("context", "response"), ("No", "Unsure", "Yes"), "nominal", False),
    "convabuse": DataSet(("target_text",), ("-3", "-2", "-1", "0", "1"), "ordinal"),
    "csc": DataSet(("context", "response"), ("1", "2", "3", "4", "5", "6"), "ordinal"),
    "politeness": DataSet(("text",), ("1", "2", "3", "4", "5"), "ordinal"),
    "dbdc3-ja": DataSet(("context", "response"), ("O", "T", "X"), "ordinal"),
}


def load(data_dir: Path, name: str) -> Annotations:
    """One data set, with its main question, which is named `label`."""
    known = DATA_SETS[name]
    folder = data_dir / name
    items = _read(folder / "items.csv").set_index("item_id")
    table = _read(folder / "annotations.csv")[["item_id", "annotator_id", "label"]]
    table = table.drop_duplicates(["item_id", "annotator_id"], keep="last", ignore_index=True)
    annotators = pd.DataFrame(index=pd.Index(sorted(set(table["annotator_id"]))))
    if (folder / "annotators.csv").exists():
        annotators = annotators.join(_read(folder / "annotators.csv").set_index("annotator_id"))
    return Annotations(
        table.assign(question="label"),
        (Question("label", known.labels, known.scale),),
        items,
        annotators.rename_axis("annotator_id"),
        known.text_columns,
        title=name,
    )


def groups(data: Annotations) -> Indices:
    """By item: its dialogue in dbdc3, whose turns share their raters, and elsewhere its text."""
    if data.title.startswith("dbdc3"):
        return pd.Series([name.rpartition("-")[0] for name in data.items.index]).factorize()[0]
    return pd.Series(data.texts()).factorize()[0]


def split(items: int, seed: int) -> tuple[Mask, Mask, Mask]:
    """Training, validation and test items, 80/10/10."""
    place = np.random.default_rng(seed).permutation(items) / items
    return place < 0.8, (place >= 0.8) & (place < 0.9), place >= 0.9


def _read(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise AcalError(f"There is no {path}. Give the folder that holds a folder per data set.")
    return pd.read_csv(path, dtype=str, keep_default_na=False)
