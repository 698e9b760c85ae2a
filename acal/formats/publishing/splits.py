"""Which split each item of a published data set is in."""

import pandas as pd

from acal.data.annotations import Annotations
from acal.formats.cells import as_text
from acal.formats.layouts.identifiers import digest, gist

_TENTHS = ("train",) * 8 + ("validation", "test")


def drawn_splits(annotations: Annotations) -> pd.Series:
    """By a hash of the text: an item never moves as the data grows, and copies stay together.

    An item with no text goes by its media, or else by its id.
    """
    items = annotations.items
    media = items[[name for name in annotations.media_columns if name in items]].to_numpy().tolist()
    contents = (
        gist("".join(text)) or "".join(map(as_text, links)) or item
        for item, text, links in zip(items.index, annotations.texts(), media, strict=True)
    )
    return pd.Series([_TENTHS[int(digest(c), 16) % 10] for c in contents], index=items.index)
