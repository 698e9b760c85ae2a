"""Several files: are they overlapping exports of one project, or one for each annotator?"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from acal.data.results import chosen_values, spans
from acal.errors import AcalError, Note, Use
from acal.formats.assembly.matching import Contents
from acal.formats.assembly.question_names import with_common_names
from acal.formats.cells import convert, listing
from acal.formats.columns import PER_FILE
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts.extract import ANONYMOUS, ANSWER_COLUMNS, FINAL_COLUMNS, RESULT, Extract
from acal.formats.layouts.tabular import LARGE_PART


class _Relation(Enum):
    UNKNOWN = auto()
    SAME = auto()
    DIFFERENT = auto()
    DOUBTFUL = auto()


class _Answer(NamedTuple):
    item: str
    content: str
    given: str
    created: Any
    updated: Any


class _File:
    """What can show whose a file is."""

    def __init__(self, extract: Extract, contents: pd.Series) -> None:
        rows = extract.answers
        rows = rows[(rows["label"] != "") | (rows["question"] == "")]
        self.extract, self.people = extract, set(rows["annotator_id"].tolist())
        self.has_overlap = rows.groupby("item_id")["annotator_id"].nunique().gt(1).any()
        self.by_item: dict[tuple[str, ...], _Answer] = {}
        self.by_id: dict[tuple[str, ...], _Answer] = {}
        names = ["item_id", "annotator_id", "question", "label", RESULT, "annotation_id"]
        table = rows.reindex(columns=[*names, "created_at", "updated_at"]).astype(object)
        content = contents.to_dict()
        for item, who, question, label, result, number, *times in (
            table.where(table.notna(), None).to_numpy().tolist()
        ):
            if result is not None:
                label = json.dumps(
                    [chosen_values(result), [s[2:5] for s in spans(result)]], sort_keys=True
                )
            answer = _Answer(item, content.get(item) or item, label, *times)
            self.by_item[who, answer.content, question] = answer
            if number:
                self.by_id[who, number] = answer


def tell_apart(extracts: list[Extract], layout: Layout) -> list[Extract]:
    """The extracts, with annotators and items named so that they can be merged."""
    if len(extracts) == 1 and not layout.per_file:
        return extracts
    contents, notes = Contents(extracts, layout.texts), extracts[-1].notes
    people = [set(extract.answers["annotator_id"].tolist()) for extract in extracts]
    names = _names(extracts)
    if layout.per_file:
        owners = dict(enumerate(names))
    elif layout.per_file is None:
        owners = _owners(extracts, layout, contents, people, names)
    else:
        owners = {}
    are_personal = all(len(own) <= 1 for own in people) and len(set().union(*people)) > 1
    if owners:
        extracts = with_common_names(extracts, notes)
        extracts = [_as_own(e, owners[n]) if n in owners else e for n, e in enumerate(extracts)]
        is_inferred = not layout.per_file and not any(ANONYMOUS in own for own in people)
        doubt = Use("If they are exports of one project, read them", annotator_per_file=False)
        notes.append(
            Note(
                "Each file is read as another annotator: "
                f"{listing(dict.fromkeys(owners.values()))}.",
                *[doubt] * is_inferred,
            )
        )
    may_match = owners or (are_personal and contents.are_shared())
    if may_match and not layout.items and not contents.agree_with_ids():
        extracts = contents.match(extracts)
        notes.append(
            Note(
                f"The files' ids do not agree, so items are matched by {listing(contents.columns)}."
            )
        )
    if owners:
        _note_copies(extracts, notes)
        _note_strays(extracts, notes)
    if owners and not layout.per_file and all(ANONYMOUS in own for own in people if own):
        answered = pd.concat([e.answers["item_id"].drop_duplicates() for e in extracts])
        if not answered.duplicated().any():
            raise AcalError(
                "The files name no annotators and share no item.",
                Use("Name the column of annotators", annotator_column=...),
                PER_FILE,
            )
    return extracts


def _owners(
    extracts: Sequence[Extract],
    layout: Layout,
    contents: Contents,
    people: list[set[str]],
    names: list[str],
) -> dict[int, str]:
    """The annotator of each file that cannot speak for itself."""
    owners = {n: names[n] for n, own in enumerate(people) if ANONYMOUS in own}
    named = [n for n in range(len(extracts)) if n not in owners]
    pairs = [(a, b) for a, b in combinations(named, 2) if people[a] & people[b]]
    # Parts of one data set, in which people meet on items, need no closer look.
    pairs = [
        (a, b)
        for a, b in pairs
        if len(people[a] | people[b]) == 1 or _may_clash(extracts[a], extracts[b])
    ]
    files = {n: _File(extracts[n], contents.keys[n]) for n in {n for pair in pairs for n in pair}}
    relations = {(a, b): _relation(files[a], files[b]) for a, b in pairs}
    for (a, b), relation in relations.items():
        if relation is _Relation.DOUBTFUL:
            doubt = (
                f"it and {extracts[b].name} give different answers under the same annotator, "
                f"{listing(sorted(people[a] & people[b]), 3)}. They could be other people's, "
                "answer other questions, or correct each other"
            )
            options = [replace(layout, sheets=(e.sheet,)) for e in extracts[:2] if e.sheet]
            options += [replace(layout, per_file=True), replace(layout, per_file=False)]
            first = extracts[a].answers.head()[list(ANSWER_COLUMNS)]
            raise DoubtError(Table(extracts[a].name, first), doubt, options)
    if _Relation.DIFFERENT in relations.values():
        owners |= {n: names[n] for n in named}
        for (a, b), relation in relations.items():
            if relation is _Relation.SAME:
                owners[b] = owners[a]
    return dict(sorted(owners.items()))


def _may_clash(first: Extract, second: Extract) -> bool:
    is_numbered = "annotation_id" in first.answers and "annotation_id" in second.answers
    return is_numbered or bool(first.items.index.isin(second.items.index).any())


def _relation(first: _File, second: _File) -> _Relation:
    is_one_each = len(first.people) == len(second.people) == 1
    # Whoever sets up a Label Studio is its user 1, but an email is meant to name one person.
    is_user_number = is_one_each and min(first.people).isdecimal()
    apart = _Relation.DIFFERENT if is_user_number else _Relation.DOUBTFUL
    if both := [(first.by_id[k], second.by_id[k]) for k in first.by_id.keys() & second.by_id]:
        are_alike = first.extract.layout == second.extract.layout
        changed = are_alike * sum(a.given != b.given and a.updated == b.updated for a, b in both)
        clashes = max(changed, sum(_are_two_answers(a, b) for a, b in both))
        if is_one_each:
            return apart if changed or 2 * clashes > len(both) else _Relation.SAME
        return apart if 2 * clashes > len(both) > 2 else _Relation.SAME
    met = [(first.by_item[k], second.by_item[k]) for k in first.by_item.keys() & second.by_item]
    sizes = len(first.by_item), len(second.by_item)
    if first.by_id and second.by_id:
        if not is_one_each or len(met) < max(2, LARGE_PART * min(sizes)):
            return _Relation.UNKNOWN
        return apart if 2 * len(met) > min(sizes) else _Relation.DOUBTFUL
    changed = sum(a.given != b.given for a, b in met)
    if 2 * len(met) > max(sizes) and changed >= max(
        2, LARGE_PART * len(met) * (1 + first.has_overlap)
    ):
        return _Relation.DOUBTFUL
    return _Relation.UNKNOWN


def _are_two_answers(a: _Answer, b: _Answer) -> bool:
    """Whether one annotation id stands for two answers, which it never does in one project."""
    are_other_times = a.created and b.created and a.created != b.created and a.updated != b.updated
    return bool(are_other_times) or (a.item != b.item and a.content != b.content)


def _note_copies(extracts: Sequence[Extract], notes: list[Note]) -> None:
    seen: dict[frozenset[tuple[str, ...]], str] = {}
    for extract in extracts:
        rows = extract.answers[extract.answers["label"] != ""]
        given = frozenset(map(tuple, rows[list(FINAL_COLUMNS)].to_numpy().tolist()))
        if len(given) >= 20 and seen.setdefault(given, extract.name) != extract.name:
            notes.append(
                Note(
                    f"{extract.name} has exactly the answers of {seen[given]}. If it is a copy, it "
                    "makes agreement look higher: leave it out."
                )
            )


def _note_strays(extracts: Sequence[Extract], notes: list[Note]) -> None:
    """Where the files hold much the same items, one that stands alone may have been retyped."""
    files = Counter(item for extract in extracts for item in extract.items.index)
    strays = [Path(e.name).name for e in extracts for item in e.items.index if files[item] == 1]
    if 0 < len(strays) <= len(files) / 4:
        notes.append(
            Note(
                "Items that are in one file only, and so are compared with nobody: "
                f"{len(strays):,}, in {listing(dict.fromkeys(strays), 3)}. Check that no text or "
                "id was changed there."
            )
        )


def _names(extracts: Sequence[Extract]) -> list[str]:
    """The shortest ends of the paths that tell the files apart."""
    books = [extract.name.removesuffix(f", sheet {extract.sheet!r}") for extract in extracts]
    if len(set(books)) == 1 < len({extract.sheet for extract in extracts}):
        return [extract.sheet for extract in extracts]
    paths = [Path(name).absolute() for name in books]
    stems = [p.with_name(Path(p.name.removesuffix(".gz")).stem) for p in paths]
    for depth in range(1, max(len(path.parts) for path in paths)):
        for spelt in (stems, paths):
            names = ["/".join(path.parts[-depth:]) for path in spelt]
            if len(set(map(str.casefold, names))) == len(set(paths)):
                return names
    return list(map(str, paths))


def _as_own(extract: Extract, owner: str) -> Extract:
    own = extract.answers["annotator_id"].unique()
    new = {name: owner if len(own) == 1 else f"{owner}/{name}" for name in own}
    attributes = extract.annotators
    return replace(
        extract,
        answers=extract.answers.assign(
            annotator_id=convert(extract.answers["annotator_id"], new.get)
        ),
        annotators=None if attributes is None else attributes.rename(index=new),
        not_answers=set(),
        columns=extract.columns | {"annotators": ()},
        stands_for_annotator=True,
    )
