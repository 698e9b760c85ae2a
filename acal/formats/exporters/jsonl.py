"""The long table as JSON Lines."""

import json
from pathlib import Path

from acal.formats.cells import convert, plain
from acal.formats.dataset import Dataset, Format

_ROWS_AT_ONCE = 100_000


def write(dataset: Dataset, path: Path) -> None:
    table = dataset.long_table()
    names = [_json(name) + ": " for name in table.columns]
    with path.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[start : start + _ROWS_AT_ONCE]
            columns = [convert(column, _json).tolist() for _, column in part.items()]
            for row in zip(*columns, strict=True):
                file.write("{" + ", ".join(map(str.__add__, names, row)) + "}\n")


def _json(value: object) -> str:
    text = json.dumps(plain(value), ensure_ascii=False)
    # Some readers split lines at these too.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


FORMAT = Format("A JSON object per annotation", ".jsonl", write)
