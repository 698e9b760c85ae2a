"""Which columns of a file go to which fields of a labelling config, or of a model.

A column goes to a field by the user's choice, by an earlier choice, by its name, or as the file's
only column of that kind. Its position and its looks count for nothing.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from acal.errors import AcalError, Use
from acal.formats.cells import listing
from acal.formats.columns import ANNOTATOR, LABEL, TEXT, key, lookup
from acal.formats.containers.table import UNNAMED
from acal.formats.layout import Layout
from acal.formats.tasks import TaskFile

Columns = tuple[str, ...]

_MEDIA = ("image", "audio", "video", "link")
_MOST_OFFERED = 4


class Field(NamedTuple):
    name: str
    kind: str
    """text, image, audio, video or link; "any" if that is not known; or "extra".

    An extra, such as a heading or a list of options, stays empty unless a column is named for it.
    """


class Choice(NamedTuple):
    field: str
    columns: Columns
    """Several texts are joined, and with none the field is left empty."""


@dataclass(frozen=True)
class Past:
    """What a project knows from its earlier files."""

    choices: Sequence[Choice] = ()
    hidden: frozenset[str] = frozenset()
    """The keys of columns that its tasks hold and do not show."""


@dataclass(frozen=True, eq=False)
class Placement:
    file: TaskFile
    fields: Sequence[Field]
    columns: Mapping[str, Columns]
    """By field, as far as that is decided."""

    @property
    def undecided(self) -> list[Field]:
        return [field for field in self.fields if field.name not in self.columns]

    @property
    def shown(self) -> list[str]:
        return list(dict.fromkeys(column for own in self.columns.values() for column in own))

    def candidates(self, field: Field) -> list[str]:
        """The columns that are still free, of the field's kind if there are any."""
        free = {c: kind for c, kind in self.file.kinds.items() if c not in self.shown}
        return _of_kind(free, field.kind) or [c for c, kind in free.items() if kind != "id"]

    def require_decided(self) -> None:
        if not (undecided := self.undecided):
            return
        table, names = self.file.table, [field.name for field in undecided]
        # What is offered must work as it stands, so it repeats what no name settles.
        settled = [
            f"{name}={column}"
            for name, columns in self.columns.items()
            if columns != (name,)
            for column in columns or [""]
        ]
        fixes = [Use("Choose", text_columns=[*settled, *(f"{name}=COLUMN" for name in names)])]
        if len(undecided) == 1 and 0 < len(free := self.candidates(undecided[0])) <= _MOST_OFFERED:
            fixes = [Use(f"Take {c!r}", text_columns=[*settled, f"{names[0]}={c}"]) for c in free]
        raise AcalError(
            f"{table.name}: cannot tell which column goes to the field{'s' * (len(names) > 1)} "
            f"{listing(names)}. The columns are {listing(table.columns, 20)}.",
            *fixes,
        )

    def after(self, earlier: Sequence[Choice]) -> list[Choice]:
        """The choices to remember. What this file says of a column replaces what was said."""
        named = set(_named(self.file))
        new = [Choice(*pair) for pair in self.columns.items() if named.issuperset(pair[1])]
        present = set(map(key, named))
        kept = (old for old in earlier if present.isdisjoint(map(key, old.columns)))
        return [*(old for old in kept if old.columns or old.field not in self.columns), *new]


def expected_names(fields: Sequence[Field], layout: Layout, past: Past) -> frozenset[str]:
    """The keys by which the file's header is known."""
    given = (part for text in layout.texts for part in (text, text.partition("=")[2]))
    earlier = (column for choice in past.choices for column in choice.columns)
    names = (*layout.items, *given, *earlier, *(field.name for field in fields))
    return frozenset(map(key, names)) - {""}


def place(file: TaskFile, fields: Sequence[Field], layout: Layout, past: Past) -> Placement:
    """Each of `layout.texts` is FIELD=COLUMN, FIELD= to leave it empty, or a column alone."""
    known = {f.name: found for f in fields if (found := _known(file, f, past)) is not None}
    columns = _chosen(file, fields, layout.texts, known)
    for field in (field for field in fields if field.name not in columns):
        taken = {column for own in columns.values() for column in own}
        found = known[field.name] if field.name in known else _lone(file, field, fields, past)
        if found is not None and taken.isdisjoint(found):
            columns[field.name] = found
        elif field.kind == "extra":
            columns[field.name] = ()
    return Placement(file, fields, {f.name: columns[f.name] for f in fields if f.name in columns})


def _named(file: TaskFile) -> list[str]:
    """The columns that have a name of their own, and not one made from their position."""
    return [c for c in file.table.columns if file.table.has_header and not c.startswith(UNNAMED)]


def _known(file: TaskFile, field: Field, past: Past) -> Columns | None:
    """By an earlier choice, or else by name."""
    named = _named(file)

    def spelt(name: str) -> str | None:
        alike = [column for column in named if key(column) == key(name)]
        return alike[0] if len(alike) == 1 and key(name) not in past.hidden else None

    earlier = [choice.columns for choice in past.choices if choice.field == field.name]
    again = (tuple(c if c in named else spelt(c) or "" for c in columns) for columns in earlier)
    if fitting := {columns for columns in again if columns and all(columns)}:
        return fitting.pop() if len(fitting) == 1 else None
    if column := spelt(field.name):
        return (column,)
    return () if () in earlier else None


def _lone(file: TaskFile, field: Field, fields: Sequence[Field], past: Past) -> Columns | None:
    main = [other for other in fields if other.kind != "extra"]
    if file.is_plain_text and main == [field] and field.kind not in _MEDIA:
        return tuple(file.table.columns)
    columns = _of_kind(file.kinds, field.kind)
    rivals = [other for other in main if _of_kind(file.kinds, other.kind) == columns]
    if len(columns) != 1 or len(rivals) != 1:
        return None
    (column,) = columns
    # A file that lacks its texts must not show its labels or its people instead.
    is_answer = len(file.kinds) > 1 and (column in LABEL or column in ANNOTATOR)
    is_hidden = column in _named(file) and key(column) in past.hidden
    return None if is_answer or is_hidden else (column,)


def _of_kind(kinds: Mapping[str, str], wanted: str) -> list[str]:
    """A link with no file ending may lead to any kind of media."""
    wider = {"any": ("text", *_MEDIA), "link": _MEDIA}.get(wanted, (wanted,))
    found = [column for column, kind in kinds.items() if kind in wider]
    return found or [c for c, kind in kinds.items() if kind == "link" and wanted in _MEDIA]


def _chosen(
    file: TaskFile, fields: Sequence[Field], given: Sequence[str], known: Collection[str]
) -> dict[str, Columns]:
    table, names = file.table, [field.name for field in fields]

    def column(name: str) -> str:
        if file.is_plain_text:
            return table.columns[0]
        return TEXT.named(table.name, table.columns, name)

    chosen: dict[str, Columns] = {}
    alone = []
    for text in dict.fromkeys(given):
        left, equals, name = text.partition("=")
        is_column = text in table.columns and name not in table.columns
        if not equals or is_column:
            alone.append(column(text))
        elif (field := lookup(names, left)) is None:
            raise AcalError(
                f"There is no field {left!r}, only {listing(names, 20)}.",
                Use("Put the field first", text_columns=["FIELD=COLUMN"]),
            )
        else:
            chosen[field] = chosen.get(field, ()) + ((column(name),) if name else ())
    rest = [field for field in fields if field.name not in chosen]
    chosen |= dict(_without_fields(file, rest, list(dict.fromkeys(alone)), known))
    if crowded := [f.name for f in fields if f.kind != "text" and chosen.get(f.name, ())[1:]]:
        raise AcalError(
            f"The field {crowded[0]!r} takes one column.", Use("Choose", text_columns=...)
        )
    return chosen


def _without_fields(
    file: TaskFile, fields: Sequence[Field], columns: Sequence[str], known: Collection[str]
) -> Iterator[tuple[str, Columns]]:
    """Columns that were named alone go to fields of their kind: by name, and then in turn."""
    extras = {key(field.name): field.name for field in fields if field.kind == "extra"}
    yield from ((extras[key(c)], (c,)) for c in columns if key(c) in extras)
    columns = [column for column in columns if key(column) not in extras]
    media = [field.name for field in fields if field.kind in _MEDIA]
    texts = [field.name for field in fields if field.kind in ("text", "any")]
    links = [c for c in columns if media and (not texts or file.kinds[c] in _MEDIA or c in media)]
    for names, own in ((media, links), (texts, [c for c in columns if c not in links])):
        if len(names) == 1 and own:
            yield names[0], tuple(own)
            continue
        matched = {name: found for name in names if (found := lookup(own, name))}
        yield from ((name, (found,)) for name, found in matched.items())
        left = [column for column in own if column not in matched.values()]
        free = [name for name in names if name not in matched]
        if len(free) != len(left):
            free = [name for name in free if name not in known]
        if left and len(free) != len(left):
            raise AcalError(
                f"Cannot tell to which of the fields {listing(f.name for f in fields)} to give "
                f"{listing(left)}.",
                Use("Say so", text_columns=[f"FIELD={column}" for column in left]),
            )
        yield from ((name, (column,)) for name, column in zip(free, left, strict=False))
