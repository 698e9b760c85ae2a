"""What columns are usually called, and which of an item's columns annotators read or see."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import pandas as pd

from acal.data.fields import TextField
from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError, Option, Use
from acal.formats.cells import as_text, convert, listing, structure, tidy


@lru_cache(maxsize=32_768)
def key(name: str) -> str:
    """A name without its letter case and punctuation: "Item ID" and "item_id" are one."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def keys(names: str) -> frozenset[str]:
    return frozenset(map(key, names.split()))


def lookup(columns: Iterable[str], name: str) -> str | None:
    """The column with this name, exactly or else in another spelling."""
    columns = list(columns)
    alike = (column for column in columns if key(name) and key(column) == key(name))
    return name if name in columns else next(alike, None)


@dataclass(frozen=True)
class Role:
    """What a column is for. `tiers` are its usual names, the surest first."""

    content: str
    option: str | None
    """The option of `read` that names the column, if there is one."""
    tiers: tuple[frozenset[str], ...]

    def __contains__(self, name: str) -> bool:
        return key(name) in self._ranks

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {name: rank for rank, tier in enumerate(self.tiers) for name in tier}

    def rank(self, name: str) -> int:
        return self._ranks.get(key(name), len(self.tiers))

    def ranked(self, columns: Iterable[str]) -> list[str]:
        """The columns that are named for this role, the surest first."""
        return sorted((name for name in columns if name in self), key=self.rank)

    def find(self, source: str, columns: Iterable[str]) -> str | None:
        """The column that plays this role, if any. Two with an equal claim are refused."""
        columns = list(columns)
        for tier in self.tiers:
            found = [name for name in columns if key(name) in tier]
            if len(found) > 1:
                raise AcalError(
                    f"{source}: each of the columns {listing(found)} could hold {self.content}. "
                    "Rename all but the right one.",
                    *self._fix("Or choose it"),
                )
            if found:
                return found[0]
        return None

    def named(self, source: str, columns: Iterable[str], name: str) -> str:
        """The column that the user asked for."""
        columns = list(columns)
        if (found := lookup(columns, name)) is None:
            raise AcalError(
                f"{source} has no column {name!r}. The columns are {listing(columns, 20)}.",
                *self._fix("Choose one of them"),
            )
        return found

    def missing(self, source: str, columns: Iterable[str], *others: Use) -> AcalError:
        return AcalError(
            f"{source}: cannot tell which column holds {self.content}. "
            f"The columns are {listing(columns, 20)}.",
            *self._fix("Choose it"),
            *others,
        )

    def refusal(self, source: str, layout: str) -> AcalError:
        return AcalError(
            f"{source} is {layout}, which fixes {self.content}.", *self._fix("Read it", None)
        )

    def _fix(self, purpose: str, value: Option = ...) -> list[Use]:
        return [Use(purpose, **{self.option: value})] if self.option else []


ITEM = Role(
    "the item ids",
    "item_column",
    (
        keys("item_id"),
        keys("task_id text_id comment_id tweet_id sentence_id instance_id example_id sample_id"),
        keys("doc_id document_id post_id unit_id message_id review_id utterance_id pair_id"),
        keys("item task unit instance example hit_id"),
        keys("id"),
        keys("uid subject subject_id subject_ids sample doc case case_id"),
    ),
)
ANNOTATOR = Role(
    "the annotators",
    "annotator_column",
    (
        keys("annotator_id"),
        keys("rater_id worker_id coder_id labeler_id labeller_id judge_id completed_by"),
        keys("annotator rater worker coder labeler labeller judge performer annotated_by"),
        keys("annotator_email rater_email worker_email annotator_name rater_name coder_name"),
        keys("participant participant_id respondent respondent_id reviewer reviewer_id observer"),
        keys("assessor assessor_id evaluator evaluator_id turker turker_id prolific_pid"),
        keys("user_id"),
        keys("user username email email_address"),
    ),
)
_PERHAPS_AUTHORS = keys("user user_id username email email_address")
LABEL = Role(
    "the labels",
    "label_column",
    (
        keys("label"),
        keys("labels annotation rating choice judgement judgment vote q_overall"),
        keys("answer"),
        keys("class category code score value sentiment stance"),
    ),
)
TEXT = Role(
    "the texts",
    "text_columns",
    (
        keys("text"),
        keys("tweet_text comment_text review_text post_text item_text full_text sentence"),
        keys("tweet content body utterance message post review document passage dialogue"),
        keys("comment headline prompt"),
    ),
)
QUESTION = Role("the questions", "question_column", ())
ROLES = (ITEM, ANNOTATOR, LABEL, TEXT)
PER_FILE = Use("If each file is another person's, read them", annotator_per_file=True)

TEXT_PREFIX = "text."
ATTRIBUTE_PREFIX = "annotator."
"""These mark texts and annotators' attributes whose own names would not give them away."""


_PERSON = re.compile(
    r"(annotator|rater|coder|worker|labell?er|judge|observer|ann(?![a-z]))"
    r"([\W_]+(?!(label|rating|score)s?$)\w.*|\d+|[a-z](?<!s))"
    r"|\S+@\S+\.\w+",
    re.IGNORECASE,
)


def is_surely_annotators(column: str) -> bool:
    """A "user" or an "email" may name the writer of a text instead."""
    return column in ANNOTATOR and key(column) not in _PERHAPS_AUTHORS


def is_raters(column: str) -> bool:
    """Stricter still: a "participant" or a "reviewer" may be whom a row is about."""
    return ANNOTATOR.rank(column) < ANNOTATOR.rank("participant")


def is_person(column: str) -> bool:
    """Whether a column is named like an annotator: rater_2, or an email."""
    return bool(_PERSON.fullmatch(column))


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
_WORDS = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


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
        return list(dict.fromkeys(TEXT.named(source, columns, name) for name in given))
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
    media = media_columns(sample[others])
    words = {name: mean_words(sample[name]) for name in others if name not in media}
    return [name for name in sorted(words, key=lambda name: -words[name])[:1] if words[name] >= 3]


def media_columns(items: pd.DataFrame) -> dict[str, str]:
    """The columns that link to files, with the kind of each: image, audio, video or other."""
    found = {}
    for name, column in items.head(_SAMPLE).items():
        links = (_MEDIA.fullmatch(text[:4000]) for text in map(tidy, column.tolist()) if text)
        if (first := next(links, None)) and all(links):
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
    cells = Counter(map(as_text, column.iloc[:_SAMPLE].tolist()))
    filled = {text: count for text, count in cells.items() if text.strip()}
    total = sum(len(_WORDS.findall(text[:500])) * count for text, count in filled.items())
    return total / sum(filled.values()) if filled else 0.0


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
