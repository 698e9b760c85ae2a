"""What an export format is given, and the tables that several of them write."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from acal.annotations import Annotations
from acal.formats.columns import ATTRIBUTE_PREFIX, ROLES, TEXT_PREFIX, key
from acal.formats.layouts.details import DETAILS
from acal.formats.layouts.extract import FORMAT_VERSION
from acal.formats.text_columns import find_text_columns


@dataclass(frozen=True)
class Release:
    """Annotations that are ready to leave: pseudonymised, and without what was not asked for."""

    annotations: Annotations
    pseudonymous: bool
    estimates: Mapping[str, pd.DataFrame]
    """The model's estimates of the whole team's opinion, by question."""

    @property
    def has_several_questions(self) -> bool:
        return len(self.annotations.questions) > 1

    def texts(self) -> pd.DataFrame:
        """Each item's texts, under names that read back as texts."""
        items, names = self.annotations.items, list(self.annotations.text_columns)
        if len(names) < 2:
            return items[names].set_axis(["text"] * len(names), axis="columns")
        texts = items[list(dict.fromkeys(["text"] * ("text" in items) + names))]
        clash = any(key(n) == "question" or any(n in role for role in ROLES[:3]) for n in names)
        if not clash and find_text_columns("", texts) == names:
            return texts
        return items[names].add_prefix(TEXT_PREFIX)

    def long_table(self) -> pd.DataFrame:
        """A row per annotation."""
        annotations = self.annotations
        rows = annotations.table.reset_index(drop=True)
        table = rows[["item_id", "annotator_id", "label"]].join(self.texts(), on="item_id")
        for name in ["question"] * self.has_several_questions + list(DETAILS):
            if name in rows:
                table[name] = rows[name]
        if annotations.final_labels is not None:
            table["final_label"] = self._final_labels(rows)
        return table.join(annotations.annotators.add_prefix(ATTRIBUTE_PREFIX), on="annotator_id")

    def described(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of `item_id` and `question`, with what is known of each beside it."""
        table = self.annotations.table
        about = rows.drop(columns=[] if self.has_several_questions else ["question"])
        about = about.join(self.texts(), on="item_id")
        if "source_id" in table:
            own_ids = table.drop_duplicates("item_id").set_index("item_id")["source_id"]
            about = about.join(own_ids, on="item_id")
        if self.annotations.final_labels is not None:
            about["final_label"] = self._final_labels(rows)
        return about

    def _final_labels(self, rows: pd.DataFrame) -> pd.Series:
        """The final label for the `item_id` and `question` of each row."""
        finals, pair = self.annotations.final_labels, ["item_id", "question"]
        assert finals is not None
        found = rows[pair].merge(finals.drop_duplicates(pair, keep="last"), on=pair, how="left")
        return found["label"].set_axis(rows.index)

    def metadata(self) -> dict[str, Any]:
        """What a table cannot say."""
        annotations = self.annotations
        return {
            "version": FORMAT_VERSION,
            "questions": [asdict(question) for question in annotations.questions],
            "title": annotations.title,
            "instructions": annotations.instructions,
            "routing": annotations.routing,
        }


@dataclass(frozen=True)
class Format:
    description: str
    suffix: str
    """Empty for a folder."""
    write: Callable[[Release, Path], None]
    """Creates the file or folder at a scratch path."""
    holds_attributes: bool = True
