"""What an export format is given, and the tables that several of them write."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from acal.analysis.samples import version_rows
from acal.data.annotations import PAIR, Annotations, Judges
from acal.data.privacy import SMALLEST_GROUP
from acal.data.tabulation import DATA_PREFIX
from acal.errors import Note
from acal.formats.cells import as_text
from acal.formats.columns import ATTRIBUTE_PREFIX, ROLES, TEXT_PREFIX, find_text_columns, key, keys
from acal.formats.layouts.details import DETAILS, detail_columns
from acal.formats.layouts.extract import FORMAT_VERSION
from acal.formats.layouts.identifiers import digest, gist
from acal.formats.pseudonyms import common_attributes, pseudonyms

if TYPE_CHECKING:
    from acal.analysis.estimates import Estimator

SPAN_PLACE = ["start", "end", "span_text"]

_TAKEN = keys(
    "item_id annotator_id label text question question_name start end span_text rationale "
    "final_label task worker annotations entropy mean sd group grouping annotators marked_by share "
    "rests_on left_to left_to_label "
    "skipped skip is_skipped was_cancelled cancelled annotation labels "
    "gender sex age race ethnicity education nationality"
)
_LIKE_OURS = re.compile(r"(annotator|rater|worker|coder|count|share|estimate)[\W_]|text\.", re.I)
_TENTHS = ("train",) * 8 + ("validation", "test")


@dataclass(frozen=True)
class Dataset:
    """Annotations that are ready to leave: pseudonymised, and without what was not asked for."""

    annotations: Annotations
    pseudonym_key: str | None = field(repr=False)
    """None where people are named."""
    estimators: Mapping[str, "Estimator"]
    """A project's, by question. It knows more than its annotations tell."""

    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """All annotators' attributes, asked for or not. Only figures of groups may come of them."""
    by: str | None = None
    """"camp" or an attribute, to split the votes by."""
    judges: Mapping[str, Judges] = field(default_factory=dict)
    """Outside models' labels by question, for estimates. They are never written."""
    language: str = ""
    notes: list[Note] = field(default_factory=list)
    """A format adds here what the user should know of the file that it wrote."""

    @property
    def pseudonymous(self) -> bool:
        return self.pseudonym_key is not None

    @cached_property
    def people(self) -> pd.DataFrame:
        """The attributes that were asked for, of those who have a row."""
        people = self.annotations.annotators
        people = people[people.index.isin(self._rows["annotator_id"].unique())]
        shown = self.publishable(people)
        if fewer := int((_given(shown) < _given(people)).sum()):
            self.notes.append(
                Note(
                    f"A mix of attributes that fewer than {SMALLEST_GROUP} people share would "
                    f"single them out, so some are withheld for {fewer:,} of {len(people):,} "
                    "annotators."
                )
            )
        return shown

    def publishable(self, people: pd.DataFrame) -> pd.DataFrame:
        """These attributes of these people, less what would single anyone out."""
        if self.pseudonym_key is None or people.empty:
            return people
        lots = pseudonyms((f"lot {person}" for person in people.index), self.pseudonym_key)
        return common_attributes(people, sorted(people.index, key=lambda p: lots[f"lot {p}"]))

    @property
    def has_several_questions(self) -> bool:
        """Whether a row must say which question it answers, as a span always does."""
        return len(self.annotations.questions) > 1 or bool(self.annotations.span_questions)

    @cached_property
    def answer_details(self) -> list[str]:
        """What a format with no row for each answer still keeps of one, by annotator."""
        answers = self.annotations.answers()
        kept = [name for name in ("rationale", "other") if name in answers]
        changed = len(version_rows(answers, self.annotations.versions)) > 1
        return kept + ["instructions_version"] * changed

    def by_annotator(self, detail: str) -> dict[str, dict[str, Any]]:
        """By item and annotator: one of `answer_details`, where it is not blank."""
        said: dict[str, dict[str, Any]] = {}
        for item, person, value in self.annotations.answers()[[*PAIR, detail]].to_numpy().tolist():
            if as_text(value):
                said.setdefault(item, {})[person] = value
        return said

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

    def data(self) -> pd.DataFrame:
        """Each item's own columns, which join an export to the file that was imported."""
        data, texts = _data_columns(self.annotations), self.texts().columns
        return data.rename(columns=lambda name: DATA_PREFIX + name if name in texts else name)

    def long_table(self) -> pd.DataFrame:
        """A row per annotation: a label, a span, or an answer that has neither."""
        return self._long_table.copy(deep=False)

    @cached_property
    def _long_table(self) -> pd.DataFrame:
        annotations, rows = self.annotations, self._rows
        table = rows[[*PAIR, "label"]].join(self.texts(), on="item_id")
        asked = ["question"] * self.has_several_questions
        for name in dict.fromkeys([*asked, *DETAILS, "rationale", *SPAN_PLACE]):
            if name in rows:
                table[name] = rows[name]
        if annotations.final_labels is not None:
            table["final_label"] = self._final_labels(rows)
        table = table.join(self.people.add_prefix(ATTRIBUTE_PREFIX), on="annotator_id")
        return table.join(self.data(), on="item_id")

    @cached_property
    def _rows(self) -> pd.DataFrame:
        annotations = self.annotations
        parts = [annotations.table]
        if annotations.spans is not None:
            spans = annotations.spans.astype({"start": "Int64", "end": "Int64"})
            spans = spans.merge(annotations.answers(), on=PAIR)
            if "other" in spans:
                # It holds all of the answer's spans, so on each row it would grow as their square.
                spans["other"] = spans["other"].mask(spans.duplicated(PAIR), "")
            parts.append(spans)
        if (rest := self.bare_answers()) is not None:
            parts.append(rest.assign(question="", label=""))
        return pd.concat(parts, ignore_index=True) if parts[1:] else parts[0].reset_index(drop=True)

    def bare_answers(self) -> pd.DataFrame | None:
        """Answers with no label and no span: boxes, free text, or that there was nothing to mark.

        A form that asks questions and came back empty says nothing, like a skip.
        """
        annotations, rest = self.annotations, self.annotations.unlabelled
        if rest is None:
            return None
        if annotations.spans is not None:
            marked = pd.MultiIndex.from_frame(annotations.spans[PAIR])
            rest = rest[~pd.MultiIndex.from_frame(rest[PAIR]).isin(marked)]
        elif annotations.questions:
            said = rest.filter(items=["rationale", "other"]).fillna("") != ""
            rest = rest[said.any(axis="columns")]
        return rest if len(rest) else None

    def described(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of `item_id` and `question`, with what is known of each beside it."""
        about = rows.drop(columns=[] if self.has_several_questions else ["question"])
        about = about.join(self.texts(), on="item_id")
        if (own_ids := self.annotations.source_ids()) is not None:
            every = own_ids.combine_first(self.annotations.imported_ids()).rename("source_id")
            about = about.join(every, on="item_id")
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
            "questions": [
                {"name": q.name, "labels": q.labels, **q.described()} for q in annotations.questions
            ],
            "span_labels": {q.name: q.labels for q in annotations.span_questions},
            "title": annotations.title,
            "instructions": annotations.instructions,
            "versions": dict(annotations.versions),
            "routing": annotations.routing,
        }


@dataclass(frozen=True)
class Format:
    description: str
    suffix: str
    """Empty for a folder."""
    write: Callable[[Dataset, Path], None]
    """Creates the file or folder at a scratch path."""
    holds_attributes: bool = True
    aggregates: bool = False
    """It gives figures for each item, and no annotator's own answers or words."""
    has_card: bool = False
    """It tells how annotators were found and paid, which takes a project a while to work out."""


def totals(annotations: Annotations, rows: pd.DataFrame | None = None) -> str:
    """An annotation is all that one person said of one item, however many `rows` it fills."""
    answers, spans = annotations.answers() if rows is None else rows, annotations.spans
    count, questions = len(answers[PAIR].drop_duplicates()), len(annotations.questions)
    return (
        f"{count:,} annotations of {answers['item_id'].nunique():,} items by "
        f"{answers['annotator_id'].nunique():,} annotators"
        + (f", on {questions:,} questions" if questions > 1 else "")
        + ("" if spans is None else f", with {len(spans):,} spans")
        + (f", in {len(rows):,} rows" if rows is not None and len(rows) > count else "")
    )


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


def _given(people: pd.DataFrame) -> pd.Series:
    return people.map(as_text).ne("").sum(axis="columns")


def own_data(annotations: Annotations) -> pd.DataFrame:
    """By item: all but the texts, and an `item_id` that the export gives anyway."""
    items = annotations.items.drop(columns=list(annotations.text_columns))
    if "item_id" in items:
        given = pd.Series(items.index, items.index, dtype=object)
        if (sources := annotations.source_ids()) is not None:
            given = sources
        own = items["item_id"].reindex(given.index)
        if list(map(as_text, own)) == list(map(as_text, given)):
            items = items.drop(columns="item_id")
    return items


def _data_columns(annotations: Annotations) -> pd.DataFrame:
    """`own_data` as columns to put beside the answers. Whole numbers stay whole beside a blank."""
    items = own_data(annotations)
    typed = {name: _typed(column) for name, column in items.items()}
    names: list[str] = []
    for name in map(str, items.columns):
        while _could_be_mistaken(name) or name in names:
            name = DATA_PREFIX + name
        names.append(name)
    return pd.DataFrame(typed, index=items.index).set_axis(names, axis="columns")


def _could_be_mistaken(name: str) -> bool:
    return key(name) in _TAKEN or bool(detail_columns([name]) or _LIKE_OURS.match(name))


def _typed(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "integer" and column.dropna().abs().max() < 2**63:
        return column.astype("Int64")
    return column.astype("boolean") if kind == "boolean" else column.infer_objects()
