"""Which of a workbook's sheets hold the answers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.columns import key, lookup
from acal.formats.containers.table import Table
from acal.formats.detecting import Content, extract_all
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import headings


def chosen_sheets(files: Sequence[Sequence[Content]], stated: Layout) -> list[Content]:
    """Each file's content. Sheets with the same columns are read together, as files would be."""
    books = [[c for c in file if isinstance(c, Table) and c.sheet] for file in files]
    sheets = [sheet for book in books for sheet in book]
    titles = _titles(sheets)
    wanted = [lookup(titles, title) for title in stated.sheets]
    if None in wanted:
        raise AcalError(
            f"There is no sheet {stated.sheets[wanted.index(None)]!r}. "
            f"The sheets are {listing(titles, 30)}.",
            Use("Choose among them", sheet=...) if titles else Use("Read the file", sheet=None),
        )
    if not wanted:
        several = [book for book in books if len(book) > 1]
        wanted = list(_with_answers(several, stated)) if several else []
    contents: list[Content] = []
    for file, book in zip(files, books, strict=True):
        kept = [sheet for sheet in book if sheet.sheet in wanted]
        if len(book) < 2:
            contents += file
        elif not kept:
            raise AcalError(
                f"{book[0].name} has none of the sheets {listing(wanted)}. Leave it out."
            )
        else:
            contents += _noted(kept, [sheet.sheet for sheet in book if sheet.sheet not in wanted])
    return contents


def _with_answers(books: Sequence[Sequence[Table]], stated: Layout) -> tuple[str, ...]:
    sheets = [sheet for book in books for sheet in book if len(sheet.frame)]
    own = [s for s in sheets if headings.is_someone(s.sheet) or not headings.is_summary(s.sheet)]
    groups = _groups(own)
    if len(own) < len(sheets) and not any(_reads(group, stated) for group in groups):
        groups = _groups(sheets)
    if not groups:
        return _titles(book[0] for book in books)
    readable = [group for group in groups if len(groups) == 1 or _reads(group, stated)]
    best, options = (readable or groups)[0], list(map(_titles, readable))
    columns = set(map(key, best[0].columns))
    near = [s for g in groups if g is not best for s in g if columns <= set(map(key, s.columns))]
    if len(best) > len(books) > 1:
        options = [_titles(best), *((title,) for title in _titles(best))]
    elif near and len(best) > 1:
        options = [_titles([*best, *near]), *options]
    if len(options) > 1:
        layouts = [replace(stated, sheets=one) for one in options]
        raise DoubtError(best[0], "more than one choice of sheets could hold the answers", layouts)
    return _titles(best)


def _titles(sheets: Iterable[Table]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sheet.sheet for sheet in sheets))


def _groups(sheets: Sequence[Table]) -> list[list[Table]]:
    """The sheets with the same columns. People add columns to their own, so those are one group."""
    alike: dict[frozenset[str], list[Table]] = {}
    for sheet in sheets:
        names = frozenset(key(n) for n in sheet.columns if not headings.is_bookkeeping(n))
        alike.setdefault(names, []).append(sheet)
    groups: dict[frozenset[str], list[Table]] = {}
    for names, group in alike.items():
        people = [
            t for t in _titles(group) if headings.is_someone(t) or (t.isupper() and not t[3:])
        ]
        groups.setdefault(frozenset() if 2 * len(people) >= len(group) else names, []).extend(group)
    return list(groups.values())


def _reads(sheets: Sequence[Table], stated: Layout) -> bool:
    try:
        extract_all(sheets, replace(stated, several_files=len(sheets) > 1))
    except AcalError:
        return False
    return True


def _noted(kept: Sequence[Table], others: Sequence[str]) -> list[Table]:
    name = kept[0].name
    first, *more = (replace(s, name=f"{name}, sheet {s.sheet!r}") if kept[1:] else s for s in kept)
    if others:
        read = f"sheet{'s' * bool(more)} {listing(sheet.sheet for sheet in kept)}"
        note = Note(
            f"{name}: read the {read}, and not {listing(others)}.", Use("Choose others", sheet=...)
        )
        first = replace(
            first,
            notes=[*first.notes, note],
            left_out=first.left_out + Counter({"other sheet": len(others)}),
        )
    return [first, *more]
