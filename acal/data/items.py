"""Tasks' data as the table of items."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from acal.data.label_config import LabelConfig
from acal.data.variables import Data, Variable

DATA_PREFIX = "data."
"""Goes before the name of a data column that would be taken for another column."""


def item_table(config: LabelConfig, data: Mapping[str, Data]) -> pd.DataFrame:
    """By item id: the config's texts as annotators read them, then the tasks' own data as it is.

    Data that has a text's name and not its content, such as raw HTML, gets `DATA_PREFIX`.
    """
    tasks = list(data.values())
    columns: dict[str, list[Any]] = {f.path: list(map(f.read, tasks)) for f in config.text_fields}
    for name in dict.fromkeys(name for task in tasks for name in task):
        values = [task.get(name) for task in tasks]
        if name not in columns:
            columns[name] = values
        elif columns[name] != ["" if value is None else value for value in values]:
            columns[DATA_PREFIX + name] = values
    for media in config.media_fields:
        if media.path not in columns:
            columns[media.path] = list(map(Variable(media.path).value, tasks))
    return pd.DataFrame(columns, pd.Index(list(data), dtype=str, name="item_id"), dtype=object)


def media_columns(config: LabelConfig) -> dict[str, str]:
    """The kind of each column of `item_table` that links to media."""
    return {media.path: media.kind for media in config.media_fields}
