"""Tables with a row per answer: which columns hold what, and the answers in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from acal.errors import Note, Use
from acal.formats.cells import convert, distinct, listing, tidy, truth
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    TEXT,
    Role,
    find_text_columns,
    is_raters,
    is_surely_annotators,
    key,
    keys,
    lookup,
    media_columns,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION, Declared
from acal.formats.layout import Layout, Proposal
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.details import detail_columns, typed_details
from acal.formats.layouts.extract import ANONYMOUS, RESULT, Extract
from acal.formats.layouts.identifiers import (
    ids_from_texts,
    owned_columns,
    read_key,
    require_ids,
)
from acal.formats.layouts.profile import Profile
from acal.formats.limits import MAX_LABELS

NAME = "a table with a row per answer"

_SKIPPED = keys("skipped skip is_skipped was_cancelled cancelled")
_NEVER_QUESTIONS = keys("id index row annotation_id split final_label notes note comment comments")
_ATTRIBUTE = re.compile(r"(annotator|rater|worker|coder)[\W_]", re.IGNORECASE)
_PART_OF_ITEM = keys("system model condition variant doc_id document_id sentence_id criterion")
_PROJECT_EXPORT = frozenset({"annotator_id", "label", "created_at", "lead_time"})
_OVERLAP = 0.25
"""The share of rows that must repeat an item, to show that the column is one of items."""
_MOST_TRIED = 12

Key = tuple[str, ...]


def proposals(profile: Profile, stated: Layout) -> list[Proposal]:
    """The layout that the names suggest, with any rivals that its checks bring up."""
    free = [name for name in profile.table.columns if name not in (*stated.columns(), RESULT)]
    people = [stated.annotators] if stated.annotators else _annotator_columns(profile, free)
    for who in (*people, ()):
        items = [stated.items] if stated.items else _item_keys(profile, stated, who)
        if not items:
            continue
        is_weak = who and not stated.annotators and not is_surely_annotators(who[0])
        if is_weak and not profile.varies(who[0], items[0]):
            continue  # The "user" wrote the text.
        found = checked(profile, stated, items[0], who)
        rivals = [(one, who) for one in items[1:] if _is_rival(profile, ITEM, one, items[0])]
        rivals += [(items[0], one) for one in people if _is_rival(profile, ANNOTATOR, one, who)]
        if not rivals:
            return found
        item, other = rivals[0]
        role, both = (ITEM, (items[0], item)) if other == who else (ANNOTATOR, (who, other))
        doubt = f"each of {listing(pair[0] for pair in both)} could hold {role.content}"
        found[1:1] = checked(profile, stated, item, other)[:1]
        return [Proposal(one.layout, doubt) for one in found]
    return []


def known_proposals(profile: Profile, stated: Layout) -> list[Proposal]:
    """For a tool that has said which columns count. It may have no ids, so items are as shown."""
    frame, layout = profile.table.frame, replace(stated, rows="answers")
    if not stated.items:
        free = frame.drop(columns=[*stated.annotators, *stated.labels, RESULT], errors="ignore")
        texts = tuple(find_text_columns(profile.table.name, free, stated.texts))
        media = tuple(media_columns(free))
        if not texts and not media:
            raise ITEM.missing(profile.table.name, free.columns)
        layout = replace(layout, items=(*media, *texts)) if media else replace(layout, texts=texts)
    item = layout.items or layout.texts
    layout = replace(layout, question_column=tabular.question_column(profile, stated, item))
    if not (stated.labels or RESULT in frame):
        raise LABEL.missing(profile.table.name, frame.columns)
    if not (stated.labels and stated.annotators):
        return [Proposal(layout)]
    unit = (*item, *stated.annotators, *filter(None, [layout.question_column]))
    return tabular.check_repeats(profile, stated, layout, unit, stated.labels[0])


def further(profile: Profile, stated: Layout) -> Iterator[Layout]:
    """Whatever the names, each layout in which a person answers an item once."""
    free = [
        n for n in profile.table.columns if n not in (*stated.columns(), RESULT) and n not in LABEL
    ]
    full = [name for name in free if profile.filled(name).mean() > 0.9]
    tried = [name for name in full if len(profile.values(name)) > 1 and profile.repeats([name])]
    tried.sort(key=lambda n: (n not in ITEM and n not in ANNOTATOR, headings.is_bookkeeping(n)))
    tried = tried[:_MOST_TRIED]
    named = stated.annotators or tuple(filter(is_raters, tried))[:1]
    people = named or [name for name in tried if not headings.is_bookkeeping(name)]
    items: list[Key] = [stated.items] if stated.items else [(n,) for n in tried if n not in named]
    lost = {(item, who): profile.repeats([*item, who]) for item in items for who in people}
    if named and not stated.items and all(lost.values()):
        both = (a + b for a, b in combinations(items, 2))
        lost |= {(item, named[0]): 0 for item in both if not profile.repeats([*item, *named])}
    most = tabular.LARGE_PART * profile.rows if all(lost.values()) else 0
    pairs = [pair for pair in lost if lost[pair] <= most]
    pairs.sort(key=lambda p: (-(p[0][0] in ITEM) - (p[1] in ANNOTATOR), len(profile.values(p[1]))))
    found: list[tuple[Key, Key]] = [(item, (who,)) for item, who in pairs[:3]]
    if items and not (found or named):
        shared = [item for item in items if profile.repeats(item) >= 0.4 * profile.rows] or items
        found = [(max(shared, key=lambda item: len(profile.values(item[0]))), ())]
    for item, who in found:
        yield from (one.layout for one in checked(profile, stated, item, who)[:1])


def _annotator_columns(profile: Profile, free: list[str]) -> list[Key]:
    """Those named so, the surest first, but any with gaps last. Else any that lists people."""
    if "annotator_id" in free or not any(name in LABEL for name in profile.table.columns):
        free = [name for name in free if not name.startswith(ATTRIBUTE_PREFIX)]
    found = ANNOTATOR.ranked(free)
    if len(found) > 1:
        found.sort(key=lambda name: not profile.filled(name).all())
    for name in () if found else free:
        is_spare = not any(
            name in role for role in (ITEM, LABEL, TEXT)
        ) and not headings.is_bookkeeping(name)
        if (
            is_spare
            and 1 < len(profile.values(name)) <= profile.rows / 2
            and tabular.lists_people(profile, name)
        ):
            found.append(name)
    return [(name,) for name in found]


def _item_keys(profile: Profile, stated: Layout, who: Key) -> list[Key]:
    """The columns that could tell the items apart, the likeliest first."""
    table = profile.table
    taken = (*who, *stated.labels, stated.question_column, RESULT)
    free = [name for name in table.columns if name not in taken]
    named: list[Key] = [(name,) for name in ITEM.ranked(free) if name not in stated.texts]
    if named and key(named[0][0]) == "itemid":
        return named[:1]
    free = [n for n in free if n not in LABEL and n not in ITEM and n not in ANNOTATOR]
    texts = _texts(profile, stated, who)
    free = [name for name in free if not headings.is_bookkeeping(name)]
    ids = [(name,) for name in free if headings.is_id(name)]
    shown = tuple(media_columns(table.frame[free]) or find_text_columns("", table.frame[free]))
    usual: list[Key] = list(filter(None, (*named, texts, *ids, shown)))

    def lost(item: Key) -> float:
        asked = tabular.question_column(profile, stated, item)
        return profile.repeats([*item, *who, *filter(None, [asked])]) / profile.rows if who else 0

    def holds(item: Key) -> bool:
        is_shared = profile.repeats(item) >= _OVERLAP * profile.rows
        return is_shared and len(profile.values(item[0])) > 1 and lost(item) <= tabular.LARGE_PART

    # A name gives way only if its column numbers the rows, or stands for many items at once.
    if usual and (stated.per_file or profile.repeats(usual[0])) and lost(usual[0]) <= 0.5:
        rivals = (one for one in usual[1:] if ITEM.rank(one[0]) == ITEM.rank(usual[0][0]))
        return [usual[0], *filter(holds, rivals)]
    has_labels = stated.labels or len(table.columns) == 3 or any(n in LABEL for n in table.columns)
    unnamed: list[Key] = [(name,) for name in free if who and has_labels and profile.repeats(who)]
    return list(filter(holds, usual)) or usual[:1] or sorted(filter(holds, unnamed), key=lost)


def _texts(profile: Profile, stated: Layout, who: Key) -> Key:
    """Beside a "question", an "answer" is a text only if another column has the labels."""
    labels = stated.labels or LABEL.ranked(profile.table.columns)[:1]
    texts = tuple(tabular.stated_texts(profile.table, stated, (*who, *labels)))
    return () if texts == ("comment",) and len(profile.values("comment")) < 2 else texts


def _is_rival(profile: Profile, role: Role, other: Key, chosen: Key) -> bool:
    """Whether a column has as good a name for a role as the one chosen, and says otherwise."""
    if not chosen or role.rank(other[0]) != role.rank(chosen[0]):
        return False
    is_coarser = role is ANNOTATOR and profile.varies(chosen[0], other)
    return is_coarser or profile.varies(other[0], chosen)


def checked(profile: Profile, stated: Layout, item: Key, who: Key) -> list[Proposal]:
    """The layouts with these items and annotators. One with no doubt accounts for the table."""
    table, is_whole = profile.table, bool(stated.rows and stated.items)
    texts = _texts(profile, stated, who)
    is_shown = not stated.items and item in (
        texts,
        tuple(find_text_columns("", table.frame[[*item]])),
    )
    asked = tabular.question_column(profile, replace(stated, annotators=who), item)
    layout = replace(stated, rows="answers", items=item, annotators=who, question_column=asked)
    layout = replace(layout, items=(), texts=item) if is_shown else layout
    unit = (*item, *filter(None, [asked]))
    free = [n for n in table.columns if n not in (*layout.columns(), *texts, RESULT)]
    details = {*detail_columns(free).values(), *(n for n in free if key(n) in _SKIPPED)}
    spare = [
        n for n in free if not (n in details or headings.is_bookkeeping(n) or profile.is_serial(n))
    ]
    labels, doubt, varying = _labels(profile, layout, free, spare, unit)
    if not labels:
        return [Proposal(layout)] if RESULT in table.frame else []
    if not (who or stated.may_be_anonymous or profile.repeats(unit)):
        return []
    if not (who or stated.labels or stated.per_file) and all(map(headings.is_someone, labels)):
        return []
    layout = replace(layout, labels=labels)
    others = [name for name in varying if name not in labels]
    found = [Proposal(layout)]
    if who or stated.per_file:
        found = tabular.check_repeats(profile, stated, layout, (*unit, *who), labels[0])
    elif not stated.rows and (anonymous := _anonymous_doubt(profile, layout, unit, others)):
        doubt = anonymous
    media = media_columns(table.frame[others]) if item[0] != "item_id" else {}
    parts = [name for name in others if key(name) in _PART_OF_ITEM or name in media]
    if parts and not is_whole and not found[0].doubt:
        doubt = doubt or f"the answers on one item differ in {listing(parts)}"
        found.insert(0, Proposal(replace(layout, items=(*item, *parts))))
    if doubt and not stated.labels and (who or stated.rows):
        rivals = [(name,) for name in varying if (name,) != labels and profile.labels(name)]
        found += [Proposal(replace(layout, labels=one)) for one in rivals[:3]]
    return [Proposal(one.layout, one.doubt or doubt) for one in found]


def _labels(
    profile: Profile, layout: Layout, free: list[str], spare: list[str], unit: Key
) -> tuple[Key, str, list[str]]:
    """The columns of labels, any doubt of them, and the columns that belong to single answers."""
    who = layout.annotators
    is_crossed = bool(who) and profile.rows >= 3 * len(profile.values(who[0])) > 3
    varying = [
        name
        for name in spare
        if profile.varies(name, unit)
        and not (headings.is_id(name) and not profile.repeats([name]))
        and not (who and (is_crossed or _is_attribute(name)) and not profile.varies(name, who))
    ]
    asked = lookup([n for n in free if key(n) not in ("text", "question")], layout.question or "")
    if layout.labels or asked:
        return layout.labels or (asked or "",), "", varying
    chosen = [name for name in varying if profile.labels(name) and not headings.is_id(name)]
    usual = LABEL.ranked(free)
    usual = [name for name in usual if LABEL.rank(name) == LABEL.rank(usual[0])]
    named, *equal = [name for name in usual if name in varying] or usual or [""]
    if equal:
        return (named,), f"each of {listing([named, *equal])} could hold the labels", varying
    if named:
        doubt = ""
        if chosen and named not in varying and profile.repeats(unit) >= 8:
            doubt = (
                f"{named!r} is the same throughout an item or a person, and {chosen[0]!r} is not"
            )
        elif 5 < len(profile.values(named)) <= MAX_LABELS and not profile.labels(named):
            doubt = f"{named!r} does not seem to hold labels"
        return (named,), doubt, varying
    if RESULT in profile.table.frame:
        return (), "", varying
    if not any(map(profile.is_short, chosen)):
        # People may all agree, and exact numbers may only be timings.
        rest = [n for n in spare if n not in chosen and profile.labels(n) and not headings.is_id(n)]
        chosen = [*(filter(profile.is_short, rest) if chosen else rest), *chosen]
    doubt = f"each of {listing(chosen)} could hold the labels" if len(chosen) > 1 else ""
    is_shared = profile.repeats(unit) and (not who or profile.repeats(who) or len(free) == 1)
    if not doubt and chosen and not is_shared and not layout.may_be_anonymous:
        doubt = "no column is named as the labels"
    return tuple(chosen), doubt, varying


def _anonymous_doubt(profile: Profile, layout: Layout, unit: Key, others: list[str]) -> str:
    """With nobody named, an item's rows must differ in nothing but their labels."""
    label, shared = layout.labels[0], profile.repeats(unit)
    if shared < _OVERLAP * profile.rows:
        return "" if layout.several_files else "no column is named as the annotators"
    scale = next((group for group in profile.scales([label, *others]) if label in group), [])
    if unknown := [n for n in others if n not in scale or not profile.repeats([*unit, n])]:
        return f"no column is named as the annotators, and {listing(unknown)} may be it"
    if not profile.repeats([*unit, label]):
        return "an item's rows could be several people's answers, or one person's several labels"
    return ""


def _is_attribute(name: str) -> bool:
    return bool(_ATTRIBUTE.match(name)) or key(name) in headings.DEMOGRAPHICS


def read_long(profile: Profile, layout: Layout) -> Extract:
    profile = _without_rejected(profile, layout)
    table = profile.table
    results = table.frame.get(RESULT)
    table = replace(table, frame=table.frame.drop(columns=RESULT, errors="ignore"))
    item, who, labels, asked = (
        layout.items,
        layout.annotators,
        layout.labels,
        layout.question_column,
    )
    texts = tabular.stated_texts(table, layout, (*item, *who, *labels))
    ids = read_key(table, item, profile) if item else ids_from_texts(table.frame, texts)
    names = tabular.question_names(table, asked, DEFAULT_QUESTION)
    people = read_key(table, who, profile) if who else _nameless(table, layout, ids, names)
    given = {column: tabular.read_labels(profile, column) for column in labels}
    declared = {column: _declared(profile, column) for column in labels}
    profile.forget()
    free = [name for name in table.columns if name not in (*who, *labels, *texts, asked)]
    details = detail_columns(name for name in free if name not in item)
    skips = [name for name in free if key(name) in _SKIPPED]
    free = [n for n in free if n not in (*details.values(), *skips) and (n,) != item]
    attributes = _attributes(table, people, free)
    free = [name for name in free if name not in attributes and key(name) != "finallabel"]
    items = tabular.read_items(
        table, ids, [n for n in table.columns if n in (*free, *texts)], texts
    )

    raw = table.frame[list(details.values())].set_axis(list(details), axis="columns")
    common = typed_details(table.name, raw, table.notes)
    common = common.assign(item_id=ids, annotator_id=people, row=table.frame.index)
    is_named = (people != "") & (ids != "")
    parts = []
    questions: dict[str, Declared] = {}
    for column in labels:
        cells = given.pop(column)
        for name in skips:
            cells = cells.mask(convert(table.frame[name], truth).eq(True), "")
        is_filled = cells != ""
        require_ids(table, ids, is_filled, "item id")
        require_ids(table, people, is_filled, "annotator")
        own = names
        if key(column) != DEFAULT_QUESTION:
            own = tabular.question_names(table, asked, column)
            own = own + f".{column}" if asked and len(labels) > 1 else own
        is_own = is_named if results is None else is_named & is_filled
        parts.append(common.assign(question=own, label=cells)[is_own])
        asked_here = own if results is None else own[is_own]
        questions |= dict.fromkeys(distinct(asked_here), declared[column])
    if results is not None:
        parts.append(common.assign(question="", label="", **{RESULT: results})[is_named])
        parts[-1] = parts[-1].dropna(subset=RESULT)
    unread = [n for n in free if n not in (*items, *item) and key(n) not in _NEVER_QUESTIONS]
    return Extract(
        table.name,
        pd.concat(parts, ignore_index=True),
        items,
        questions,
        attributes.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX)),
        tabular.final_labels(table, ids, names),
        unread_questions=[name for name in unread if not name.startswith(UNNAMED)],
        notes=table.notes,
        left_out=table.left_out,
        layout=NAME,
        columns={"items": item or tuple(texts), "annotators": who, "labels": labels},
    )


def _without_rejected(profile: Profile, layout: Layout) -> Profile:
    """A status that differs within an item is that of the answer."""
    for name in profile.table.columns:
        if headings.words(name)[-1:] == ("status",) and name not in layout.columns():
            is_rejected = profile.table.tidy(name).str.lower() == "rejected"
            if is_rejected.any() and profile.varies(name, layout.items or layout.texts):
                return Profile(profile.table.without(is_rejected, "rejected answer"))
    return profile


def _nameless(table: Table, layout: Layout, ids: pd.Series, questions: pd.Series) -> pd.Series:
    """One of several files is one person's. Otherwise each of an item's rows is another's."""
    places = ids.groupby([ids.to_numpy(), questions.to_numpy()]).cumcount()
    if layout.per_file or (layout.may_be_anonymous and (places > 0).mean() < _OVERLAP):
        return pd.Series(ANONYMOUS, index=ids.index, dtype=object)
    if not places.any():
        raise ANNOTATOR.missing(
            table.name,
            table.columns,
            Use("If each has a file, give all the files, or read one", annotator_per_file=True),
        )
    table.notes.append(
        Note(
            f"{table.name} does not say who gave which label, so each place among an item's "
            "answers counts as an annotator. Alpha holds; figures about people or pairs may not."
        )
    )
    return convert(places, lambda place: f"place {place + 1}")


def _declared(profile: Profile, column: str) -> Declared:
    cells, values = profile.table.frame[column], profile.values(column)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        return Declared(tuple(map(tidy, cells.cat.categories)), "ordinal")
    # An empty list among lists is an answer: none of the options.
    is_multiple = "[]" in values and len(values) > 1 and all(v.startswith("[") for v in values)
    return Declared(multiple=is_multiple, chosen=_PROJECT_EXPORT.issubset(profile.table.columns))


def _attributes(table: Table, people: pd.Series, columns: Sequence[str]) -> pd.DataFrame:
    likely = list(filter(_is_attribute, columns))
    return owned_columns(table.frame, people, likely) if likely else pd.DataFrame()
