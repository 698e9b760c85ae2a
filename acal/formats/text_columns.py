"""Which of an item's columns annotators read."""

import re
from collections.abc import Sequence

import pandas as pd

from acal.data.items import DATA_PREFIX
from acal.data.label_config import TextField
from acal.formats.cells import as_text, convert, structure, tidy
from acal.formats.columns import ITEM, TEXT, TEXT_PREFIX, key, keys, lookup, named

_PAIRS = (
    ("context", "response"),
    ("prompt", "response"),
    ("premise", "hypothesis"),
    ("context", "statement"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("post", "reply"),
    ("question", "answer"),
)
_NEVER_TEXT = keys("split url link notes note created_at updated_at date source")
_SAMPLE = 200
_MEDIA = re.compile(
    r"[^\n]*\.(?:(?P<image>jpe?g|png|gif|webp|bmp|tiff?|svg)|(?P<audio>wav|mp3|ogg|flac|m4a)"
    r"|(?P<video>mp4|webm|mov)|(?P<other>pdf))(?:\?\S*)?|(?:/data/|s3://|gs://|azure-blob://)\S+",
    re.IGNORECASE,
)


def named_text_columns(columns: Sequence[str]) -> list[str]:
    """The texts, as far as column names tell."""
    if marked := [name for name in columns if name.startswith(TEXT_PREFIX)]:
        return marked
    if plain := lookup(columns, "text"):
        return [plain]
    usual = ([name] for tier in TEXT.tiers for name in columns if key(name) in tier)
    return _pair(columns) or next(usual, [])


def find_text_columns(source: str, items: pd.DataFrame, given: Sequence[str] = ()) -> list[str]:
    """The given columns; or those with a usual name; or the one that reads most like prose."""
    columns = list(items.columns)
    if given:
        return list(dict.fromkeys(named(source, columns, name, TEXT.flag) for name in given))
    sample = items.head(_SAMPLE)
    found, pair = named_text_columns(columns), _pair(columns)
    if pair and len(found) == 1 and found[0] not in pair:
        # A model does better with the parts than with a `text` that only joins them.
        rows = sample[[*found, *pair]].map(as_text).to_numpy().tolist()
        if all(part.strip() in whole for whole, *parts in rows for part in parts):
            return pair
    if found:
        return found
    others = [name for name in columns if name not in ITEM and key(name) not in _NEVER_TEXT]
    others = [name for name in others if not name.startswith(DATA_PREFIX)]
    others = [name for name in others if not media_columns(sample[[name]])]
    words = {name: mean_words(sample[name]) for name in others}
    return [name for name in sorted(words, key=lambda name: -words[name])[:1] if words[name] >= 3]


def media_columns(items: pd.DataFrame) -> dict[str, str]:
    """The columns that link to files, with the kind of each: image, audio, video or other."""
    found = {}
    for name, column in items.head(_SAMPLE).items():
        links = [_MEDIA.fullmatch(text[:4000]) for text in map(tidy, column.tolist()) if text]
        if links and all(links) and (first := links[0]):
            found[str(name)] = first.lastgroup or "other"
    return found


def is_free_text(column: pd.Series) -> bool:
    """Whether people typed the cells, rather than chose them."""
    cells = convert(column, tidy)
    filled = cells[cells != ""]
    return filled.nunique() > 0.8 * len(filled) and mean_words(filled) > 3


def unmark_texts(items: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The items with "text.title" back to "title", and the names that were so marked."""
    bare = {n: n.removeprefix(TEXT_PREFIX) for n in items.columns if n.startswith(TEXT_PREFIX)}
    names = list(bare.values())
    displaced = [name for name in names if name in items and name not in bare]
    return items.drop(columns=displaced).rename(columns=bare), names


def mean_words(column: pd.Series) -> float:
    """The mean length of the first filled cells. Chinese and Japanese count by character."""
    cells = [text for text in map(as_text, column.head(_SAMPLE).tolist()) if text.strip()]
    lengths = [len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+", c[:500])) for c in cells]
    return sum(lengths) / len(lengths) if lengths else 0.0


def readable(value: object) -> str:
    """A text cell as annotators see it: a dialogue becomes a line for each turn."""
    if isinstance(value, str) and not value.startswith("[{"):
        return value
    turns = structure(value)
    if isinstance(turns, list) and all(isinstance(t, dict) and "text" in t for t in turns):
        return TextField("turns", "paragraphs").read({"turns": turns})
    return as_text(value)


def _pair(columns: Sequence[str]) -> list[str]:
    by_key = {key(name): name for name in columns}
    complete = (pair for pair in _PAIRS if all(name in by_key for name in pair))
    return [by_key[name] for name in next(complete, ())]
