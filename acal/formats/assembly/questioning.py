"""Raw answers to the questions that they answer, with checked labels."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import pandas as pd

from acal.data.questions import NO, YES, Question, Scale, option_question
from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, listing, tidy
from acal.formats.columns import lookup
from acal.formats.containers.table import first_row
from acal.formats.labels import (
    Declared,
    check_label_count,
    in_order,
    label_key,
    settle,
    usual_spellings,
)
from acal.formats.layouts.extract import TICK_SEPARATOR
from acal.formats.limits import MAX_QUESTIONS, check_shape


@dataclass(frozen=True)
class Request:
    """What the user said about the question. Without a name, it concerns the first."""

    name: str | None = None
    labels: Sequence[object] | None = None
    scale: Scale | None = None

    def declare(self, declared: Declared) -> Declared:
        if self.scale not in (None, *get_args(Scale)):
            raise AcalError(f"There is no scale {self.scale!r}. Use nominal, ordinal or interval.")
        if self.labels is not None:
            labels = tuple(map(tidy, self.labels))
            if (
                isinstance(self.labels, str)
                or not all(labels)
                or len(set(labels)) < max(2, len(labels))
            ):
                raise AcalError(
                    "A scale needs two or more different labels, none of them blank, and this "
                    f"has {listing(labels)}.",
                    Use(
                        "Declare yours as you would low, mid and high",
                        labels=["low", "mid", "high"],
                    ),
                )
            declared = replace(declared, labels=labels, bins=None, open=False)
        elif declared.bins and self.scale not in (None, declared.scale):
            declared = Declared()
        elif self.scale not in (None, "nominal") and declared.scale != self.scale:
            # An unordered question's labels are listed in no particular order.
            is_ordered = declared.scale in ("ordinal", "interval")
            declared = declared if is_ordered else replace(declared, labels=_by_size(declared))
        return replace(declared, scale=self.scale or declared.scale)

    def apply(
        self, rows: pd.DataFrame, declared: dict[str, Declared], unread: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, dict[str, Declared]]:
        """The rows and questions that were asked for, as they were declared."""
        first, *more = self._choose(list(declared), unread)
        chosen = {first: self.declare(declared[first])} | {name: declared[name] for name in more}
        if self.name:
            return rows[rows["question"].isin(list(chosen))], chosen
        return rows, declared | chosen

    def _choose(self, names: Sequence[str], unread: Sequence[str]) -> list[str]:
        """An option may go by its own name, and a control stands for all its options or levels."""
        wanted = self.name or next(iter(names), "")
        options = [n for n in names if n.casefold().endswith(f".{wanted.casefold()}")]
        if found := lookup(names, wanted) or (options[0] if len(options) == 1 else None):
            return [found]
        if parts := [n for n in names if n.casefold().startswith(f"{wanted.casefold()}.")]:
            return parts
        raise AcalError(
            f"There is no question {wanted!r}, only {listing([*names, *unread], 30)}.",
            Use("Choose one of them", question=...),
        )


def split_multiple(
    rows: pd.DataFrame, finals: pd.DataFrame, declared: Mapping[str, Declared]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Declared]]:
    """Turn each multiple choice into a yes/no question for each of its options."""
    if not any(about.multiple for about in declared.values()):
        return rows, finals, dict(declared)
    questions: dict[str, Declared] = {}
    options: dict[str, tuple[str, ...]] = {}
    for name, about in declared.items():
        if not about.multiple:
            questions[name] = about
            continue
        given = [label for f in (rows, finals) for label in f["label"][f["question"] == name]]
        counts = Counter(TICK_SEPARATOR.join(given).split(TICK_SEPARATOR))
        usual = usual_spellings(counts)
        extra = usual.keys() - {"", *map(label_key, about.labels)}
        options[name] = (*about.labels, *in_order(usual[key] for key in extra))
        check_label_count(name, len(options[name]))
        check_shape(f"The multiple choice {name!r}", len(given), 4 * len(options[name]))
        questions |= {
            option_question(name, o).name: Declared((NO, YES), "nominal") for o in options[name]
        }
    return _split(rows, options, declared), _split(finals, options, declared), questions


def settle_labels(
    rows: pd.DataFrame,
    declared: Mapping[str, Declared],
    place: Callable[[pd.Series], str],
    notes: list[Note],
) -> tuple[pd.DataFrame, tuple[Question, ...]]:
    """The rows that hold an answer, each with its label as the question spells it."""
    if len(declared) > MAX_QUESTIONS:
        raise AcalError(
            f"There are {len(declared):,} questions; the limit is {MAX_QUESTIONS:,}.",
            Use("If the column 'question' holds the texts, choose it", text_columns="question"),
        )
    labels = rows["label"].to_numpy(dtype=object, copy=True)
    positions = rows.groupby("question", sort=False).indices
    questions = []
    for name, about in declared.items():
        at = positions.get(name, [])
        given = pd.Series(labels[at], index=at, dtype=object)
        counts = Counter(given.tolist())
        del counts[""]

        def first_place(label: str, given: pd.Series = given) -> str:
            return place(rows.iloc[first_row(given == label)])

        question, meaning = settle(name, counts, about, first_place, notes)
        if question.labels:
            questions.append(question)
        labels[at] = convert(given, (meaning | {"": ""}).__getitem__).to_numpy()
    settled = rows.assign(label=pd.Series(labels, index=rows.index, dtype=object))
    return settled[labels != ""], tuple(questions)


def _by_size(declared: Declared) -> tuple[str, ...]:
    numeric = all(label_key(label).lstrip("-")[:1].isdecimal() for label in declared.labels)
    return in_order(declared.labels) if numeric else declared.labels


def _split(
    rows: pd.DataFrame, options: Mapping[str, tuple[str, ...]], declared: Mapping[str, Declared]
) -> pd.DataFrame:
    parts = [rows[~rows["question"].isin(list(options))]]
    for name, choices in options.items():
        own = rows[rows["question"] == name]
        own = own[own["label"] != ""] if declared[name].conditional else own
        ticked = convert(own["label"], lambda text: set(map(label_key, text.split(TICK_SEPARATOR))))
        for option in choices:
            wanted = label_key(option)
            labels = [YES if wanted in keys else NO for keys in ticked]
            parts.append(own.assign(question=option_question(name, option).name, label=labels))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
