"""Single values as text, whatever type a file gave them."""

import ast
import json
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

Codes = NDArray[np.signedinteger[Any]]

_INVISIBLE = re.compile("[\x00-\x08\u200b\u200e\u200f\u2060\ufeff]")
_NUMBER = re.compile(
    r"[-+]?(?:[0-9]{1,15}(?:\.[0-9]{0,20}|,[0-9]{1,2})?|\.[0-9]{1,20}"
    r"|[0-9](?:\.[0-9]{1,20})?[eE][-+]0[0-9])"
)
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", "0.0", ""), False
)


def plain(value: Any) -> Any:
    """The value in JSON's own types. Every kind of missing value becomes None."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, date) else str(value)


def as_text(value: object) -> str:
    """The value as a person would type it: 4.0 is "4", and a missing value is empty."""
    if isinstance(value, str):
        return value
    value = plain(value)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def tidy(value: object) -> str:
    """An id, label or column name without stray spaces and invisible characters."""
    text = value if isinstance(value, str) else as_text(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


def all_tidy(values: list[Any]) -> list[str]:
    """`tidy` of each. Whole numbers and plain texts, which most are, are done all at once."""
    if set(map(type, values)) == {int}:
        return list(map(str, values))
    with suppress(TypeError):
        if (joined := "".join(values)).isascii() and joined.isprintable():
            return list(map(str.strip, values))
    return list(map(tidy, values))


def number(cell: str) -> float | None:
    """The number that a cell holds, as typed in any locale."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    return float(text.replace(",", ".")) + 0.0 if _NUMBER.fullmatch(text) else None


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, or 1, 2, 3."""
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def truth(value: object) -> bool | None:
    """A yes or a no in any usual spelling; None for anything else. Blank is no."""
    return _TRUTHS.get(tidy(value).lower())


def structure(value: object) -> object:
    """The list or object that a cell holds as JSON; otherwise the cell itself."""
    if not isinstance(value, str):
        return plain(value)
    if value.lstrip()[:1] in ("[", "{") and '"' in value:
        try:
            parsed = json.loads(value)
            json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return value
        return plain(parsed) if value.count("[") + value.count("{") < 100 else parsed
    return value


def collection(value: object) -> object:
    """As `structure`, but also a list of numbers, or a list as pandas writes it: ['a', 'b']."""
    value = structure(value)
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}") and len(value) < 100_000:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.literal_eval(value)
            return plain(parsed) if isinstance(parsed, list | dict) else value
    return value


def holds_objects(cell: object) -> bool:
    content = collection(cell)
    entries = content if isinstance(content, list) else [content]
    return any(isinstance(entry, dict | list) for entry in entries)


def convert(column: pd.Series, function: Callable[[Any], object]) -> pd.Series:
    """`function` of each cell. Equal strings, numbers and times are converted only once."""
    if column.dtype.kind in "biufM" or isinstance(column.dtype, pd.StringDtype):
        codes, kinds = pd.factorize(column, use_na_sentinel=False)
        converted = np.fromiter(map(function, kinds.tolist()), object, len(kinds))
        return pd.Series(converted[codes], index=column.index, dtype=object, name=column.name)
    values = column.tolist()
    # Of other types, 1, 1.0 and True are equal, and read differently.
    if set(map(type, values)) <= {str, int, type(None)}:
        given = list(set(values))
        made = all_tidy(given) if function is tidy else map(function, given)
        results = dict(zip(given, made, strict=True))
        if all(map(operator.is_, results, results.values())):
            return column.astype(object)
        function = results.__getitem__
    cells = np.fromiter(map(function, values), dtype=object, count=len(values))
    return pd.Series(cells, index=column.index, dtype=object, name=column.name)


def factorize(column: pd.Series) -> tuple[Codes, list[str]]:
    """The place of each cell among the tidy values, or -1 for a blank; and those values."""
    if column.dtype == object and infer_dtype(column) not in ("string", "integer"):
        column = convert(column, as_text)
    codes: Codes
    codes, kinds = pd.factorize(column, use_na_sentinel=False)
    texts = all_tidy(kinds.tolist())
    values = list(filter(None, dict.fromkeys(texts)))
    if len(values) < len(texts):
        place = {value: n for n, value in enumerate(values)}
        codes = np.array([place.get(text, -1) for text in texts], dtype=np.intp)[codes]
    return codes.astype(np.int32), values


def distinct(column: pd.Series) -> list[Any]:
    """In order of appearance. Python remembers a string's hash, so this beats `unique`."""
    return list(dict.fromkeys(column.tolist()))


def frame_of(records: Sequence[dict[str, Any]], columns: Iterable[str] = ()) -> pd.DataFrame:
    """Records as a table, with no guess at types: 7 beside a blank does not become 7.0."""
    names = dict.fromkeys(columns) | {name: None for record in records for name in record}
    data = {
        name: pd.Series(
            np.fromiter((record.get(name) for record in records), object, len(records)),
            dtype=object,
        )
        for name in names
    }
    return pd.DataFrame(data, index=pd.RangeIndex(len(records)))


def listing(names: Iterable[object], most: int = 8) -> str:
    """Some names for a message."""
    shown = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest if shown else "none"


def mapping(value: object) -> dict[str, Any]:
    """An optional JSON object: anything else counts as an empty one."""
    return value if isinstance(value, dict) else {}
