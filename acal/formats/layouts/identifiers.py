"""The ids of items and annotators in a table, and the columns that belong to them."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.errors import Use
from acal.formats.cells import as_text, convert, distinct, tidy
from acal.formats.containers.table import Table, first_row
from acal.formats.layouts.profile import Profile

_WHOLE = re.compile(r"-?\d+\.0")
_FRACTION = re.compile(r"-?\d+\.(?!0\Z)\d+")
_NOT_WORDS = re.compile(r"[\W_]+")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")


def read_ids(table: Table, column: str) -> pd.Series:
    return read_key(table, [column])


def read_key(table: Table, columns: Sequence[str], profile: Profile | None = None) -> pd.Series:
    """The ids in one column, or those of several joined, as in "12 | baseline"."""
    first, *more = (_ids(profile or Profile(table), name) for name in columns)
    if more:
        rows = zip(first, *more, strict=True)
        first = np.array([" | ".join(parts) if any(parts) else "" for parts in rows], dtype=object)
    return pd.Series(first, index=table.frame.index, dtype=object, copy=False)


def _ids(profile: Profile, column: str) -> NDArray[np.object_]:
    """Ids stay strings. Only "7.0", as a column with blanks gets saved, goes back to "7"."""
    codes, values = profile.factorized(column)
    dotted = [value for value in values if "." in value or "," in value]
    if rounded := next(filter(_ROUNDED.fullmatch, dotted), None):
        raise profile.table.error(
            profile.table.frame.index[int((codes == values.index(rounded)).argmax())],
            f"the id {rounded} in {column!r} was rounded by a spreadsheet, so different ids "
            "may now look alike. Use the original file, or import that column as text.",
        )
    if any(map(_WHOLE.fullmatch, dotted)) and not any(map(_FRACTION.fullmatch, dotted)):
        values = [value[:-2] if _WHOLE.fullmatch(value) else value for value in values]
    return np.array([*values, ""], dtype=object)[codes]


def ids_from_texts(frame: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """An id for each text, the same in every file."""
    parts = zip(*(convert(frame[name], tidy).tolist() for name in columns), strict=True)
    joined = pd.Series(list(map("\n".join, parts)), index=frame.index, dtype=object)
    return convert(joined, lambda text: digest(text) if text.strip() else "")


def author(value: object) -> str:
    """Tools give a user as an id, an email or an object."""
    if isinstance(value, dict):
        return next((tidy(value[k]) for k in ("email", "id", "username") if value.get(k)), "")
    return tidy(value)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_ids(table: Table, ids: pd.Series, needed: pd.Series, whose: str) -> None:
    if (lacking := needed & (ids == "")).any():
        raise table.error(
            first_row(lacking), f"there is a label but no {whose}. Fill it in, or remove the row."
        )


def owned_columns(frame: pd.DataFrame, owners: pd.Series, columns: Iterable[str]) -> pd.DataFrame:
    """Those columns that have one value for each owner, blanks aside, indexed by owner."""
    if not (columns := list(columns)):
        return pd.DataFrame(index=pd.Index(list(filter(None, distinct(owners))), dtype=object))
    owner, ids = pd.factorize(owners.to_numpy())
    named = (ids != "")[owner]
    owned = {}
    for name in columns:
        value = _codes(frame[name])
        rows = np.flatnonzero((value >= 0) & named)[::-1]
        first = np.full(len(ids), -1)
        first[owner[rows]] = rows
        if (value[first[owner[rows]]] == value[rows]).all():
            cells = frame[name].iloc[first].to_numpy(dtype=object)
            owned[name] = pd.Series(np.where(first >= 0, cells, np.array(None)), dtype=object)
    result = pd.DataFrame(owned, index=pd.RangeIndex(len(ids)))
    return result.set_axis(pd.Index(ids, dtype=object)).drop(index="", errors="ignore")


def gist(value: object) -> str:
    """A text without the differences that saving and retyping bring."""
    text = tidy(value).casefold()
    return _NOT_WORDS.sub("", text) or "".join(text.split())


def wording(value: object) -> str:
    """A text without differences of spacing. Unlike `gist`, it tells "-1" from "1"."""
    return " ".join(tidy(value).split())


def require_one_text(table: Table, ids: pd.Series, column: str) -> None:
    """Refuse an id that stands for two texts: their votes would be mixed."""
    texts = convert(table.frame[column], gist)
    first: dict[str, str] = {}
    for row, item, text in zip(table.frame.index, ids.tolist(), texts.tolist(), strict=True):
        if item and text and first.setdefault(item, text) != text:
            raise table.error(
                row,
                f"item {item} has another {column!r} than in an earlier row. Give each text its "
                "own id.",
                Use("Or name the right columns", item_column=..., text_columns=...),
            )


def _codes(column: pd.Series) -> NDArray[np.intp]:
    """Equal numbers for equal cells, and -1 for blanks."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.factorize(column)[0]
    texts = convert(column, as_text).tolist()
    codes = {text: n if text.strip() else -1 for n, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))
