"""The optional columns of an answer: when it was given, how long it took, how it was routed."""

import math
import unicodedata
from collections.abc import Callable, Iterable

import pandas as pd

from acal.errors import Note
from acal.formats.cells import as_text, convert, tidy, truth
from acal.formats.columns import key

DETAILS = (
    "source_id",
    "created_at",
    "lead_time",
    "round",
    "strategy",
    "random",
    "instructions_version",
    "saw_suggestions",
    "rationale",
    "other",
)
_NAMES = {key(name): name for name in (*DETAILS, "updated_at")} | {
    key(name): "created_at"
    for name in ("answered_at", "annotated_at", "submitted_at", "timestamp", "datetime", "date")
}
_DAY_OR_MONTH_FIRST = r"\d\d?[-/.]\d\d?[-/.]\d\d"


def detail_columns(columns: Iterable[str]) -> dict[str, str]:
    """The column for each detail that a table has."""
    by_key = {key(name): name for name in columns}
    return {_NAMES[k]: by_key[k] for k in reversed(_NAMES) if k in by_key}


def typed_details(source: str, raw: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """`raw` with its details in their types. One that is something else is left out, and noted."""
    typed = raw.copy(deep=False)
    for name, parse in _PARSERS.items():
        if name in raw:
            try:
                typed[name] = parse(raw[name])
            except (ValueError, OverflowError, TypeError) as error:
                del typed[name]
                notes.append(Note(f"{source}: {name} is left out, because {error}."))
    return typed


def _times(column: pd.Series) -> pd.Series:
    cells = convert(column, tidy)
    filled = cells != ""
    first = str(cells[filled].iloc[0]) if filled.any() else ""
    if first.replace(".", "", 1).isdecimal() and len(first.partition(".")[0]) in (5, 10, 13):
        numbers, digits = _numbers(cells), len(first.partition(".")[0])
        # Excel's days, or Unix seconds or milliseconds.
        seconds = (numbers - 25569) * 86400 if digits == 5 else numbers / 10 ** (digits - 10)
        return pd.to_datetime(seconds.round(3), unit="s", utc=True).dt.as_unit("us")
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    if (times.isna() & filled).any():
        times = _written_times(cells, filled)
    return times.dt.as_unit("us")


def _written_times(cells: pd.Series, filled: pd.Series) -> pd.Series:
    parts = cells[filled].str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d").dropna().astype(int)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    if (parts[0] != parts[1]).any() and day_first == month_first:
        raise ValueError("its dates could be day first or month first; write them as 2025-01-31")
    dated = cells.where(cells.str.contains(r"\d{4}|" + _DAY_OR_MONTH_FIRST), "")
    times = pd.to_datetime(
        dated, format="mixed", dayfirst=bool(day_first), utc=True, errors="coerce"
    )
    if (unread := times.isna() & filled).any():
        raise ValueError(f"{cells[unread].iloc[0][:40]!r} is not a time such as 2025-01-31T09:30Z")
    return times


def _number(value: object) -> float:
    text = unicodedata.normalize("NFKC", tidy(value))
    try:
        number = float(text.replace(",", ".") or "nan")
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None
    return number if math.isfinite(number) else math.nan


def _numbers(column: pd.Series) -> pd.Series:
    return convert(column, _number).astype(float)


def _counts(column: pd.Series) -> pd.Series:
    numbers = _numbers(column)
    if (numbers.dropna() % 1 != 0).any() or (numbers.abs() > 2**53).any():
        raise ValueError("it does not hold whole numbers")
    return numbers.astype("Int64")


def _flags(column: pd.Series) -> pd.Series:
    flags = convert(column, truth)
    if flags.isna().any():
        raise ValueError(f"{as_text(column[flags.isna()].iloc[0])[:40]!r} is not true or false")
    return flags.astype(bool)


def _versions(column: pd.Series) -> pd.Series:
    try:
        return _counts(column)
    except ValueError:
        return _strings(column)


def _strings(column: pd.Series) -> pd.Series:
    return convert(column, as_text)


_PARSERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "source_id": _strings,
    "created_at": _times,
    "updated_at": _times,
    "lead_time": _numbers,
    "round": _counts,
    "strategy": _strings,
    "random": _flags,
    "instructions_version": _versions,
    "saw_suggestions": _flags,
    "rationale": _strings,
    "other": _strings,
}
