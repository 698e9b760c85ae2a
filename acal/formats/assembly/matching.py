"""Items that have other ids in each file, matched by what annotators saw."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.formats.cells import convert, tidy
from acal.formats.columns import ITEM, find_text_columns, lookup, media_columns
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.identifiers import digest, wording

# Label Studio puts a project's number and a random prefix before the name of an uploaded file.
_UPLOAD = re.compile(r".*/data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?")


class Contents:
    """`keys` has, for each file, the content of each item id; "" where it has none."""

    def __init__(self, extracts: Sequence[Extract], texts: Sequence[str]) -> None:
        self._tables = [extract.items for extract in extracts]
        first = self._tables[0]
        common = [n for n in first.columns if all(lookup(t.columns, n) for t in self._tables)]
        given = [name for text in (*texts, *extracts[0].texts) if (name := lookup(common, text))]
        self._media = media_columns(first[common])
        self.columns = [*(given or find_text_columns("", first[common])), *self._media]
        self.keys = self._keys(self.columns)
        for name in (n for n in common if n not in self.columns and n not in ITEM):
            if any(self._repeats(keys) for keys in self.keys) and self._adds_to_content(name):
                self.columns.append(name)
                self.keys = self._keys(self.columns)

    def agree_with_ids(self) -> bool:
        """A text that someone corrected does not count against the ids."""
        filled = [keys[keys != ""] for keys in self.keys]
        single = pd.concat([keys.drop_duplicates(keep=False) for keys in filled])
        has_moved = single.index.to_series().groupby(single.to_numpy()).nunique().gt(1).any()
        by_id = pd.concat(filled).groupby(level=0).agg(["size", "nunique"])
        return not has_moved and not by_id["nunique"][by_id["size"] > 1].gt(1).mean() > 0.5

    def are_shared(self) -> bool:
        every = pd.concat([keys[keys != ""].drop_duplicates() for keys in self.keys])
        return bool(every.duplicated().any())

    def match(self, extracts: Sequence[Extract]) -> list[Extract]:
        """With the first file's ids. A content that a file holds twice stays two items."""
        ids: dict[str, str] = {}
        matched = []
        for place, (extract, keys) in enumerate(zip(extracts, self.keys, strict=True)):
            new = {}
            copies = keys.groupby(keys.to_numpy()).cumcount()
            for old, content, copy in zip(keys.index, keys, copies, strict=True):
                identity = f"{content}\n{copy}" if content else f"{place}\n{old}"
                new[old] = ids.setdefault(identity, digest(identity) if place else old)
            matched.append(_with_ids(extract, new))
        return matched

    def _keys(self, columns: Sequence[str]) -> list[pd.Series]:
        keys = []
        for table in self._tables:
            parts = [
                convert(
                    table[lookup(table.columns, n) or n], _file if n in self._media else wording
                )
                for n in columns
            ]
            rows = zip(*(part.tolist() for part in parts), strict=True)
            joined = ["\n".join(row) if any(row) else "" for row in rows] or [""] * len(table)
            keys.append(pd.Series(joined, index=table.index, dtype=object))
        return keys

    @staticmethod
    def _repeats(keys: pd.Series) -> bool:
        return bool(keys[keys != ""].duplicated().any())

    def _adds_to_content(self, column: str) -> bool:
        """Whether the files agree on this column, as they would not on someone's notes."""
        before, after = (pd.concat([k.drop_duplicates() for k in keys]) for keys in
                         (self.keys, self._keys([*self.columns, column])))  # fmt: skip
        return bool(after.duplicated().sum() > before.duplicated().sum())


def _file(link: object) -> str:
    return _UPLOAD.sub("", tidy(link))


def _with_ids(extract: Extract, new: dict[str, str]) -> Extract:
    def renamed(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(item_id=convert(rows["item_id"], new.get))

    finals = extract.final_labels
    return replace(
        extract,
        answers=renamed(extract.answers),
        items=extract.items.rename(index=new),
        final_labels=None if finals is None else renamed(finals),
        discarded=set(),
        columns=extract.columns | {"items": ()},
    )
