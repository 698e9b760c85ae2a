"""Which of a workbook's sheets hold the answers."""

from collections import Counter
from collections.abc import Sequence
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
    titles = list(dict.fromkeys(sheet.sheet for sheet in sheets))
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
    groups: dict[frozenset[str], list[Table]] = {}
    own = [s for s in sheets if headings.is_someone(s.sheet) or not headings.is_summary(s.sheet)]
    for sheet in own or sheets:
        names = frozenset(key(n) for n in sheet.columns if not headings.is_bookkeeping(n))
        groups.setdefault(names, []).append(sheet)
    # People add columns to their own sheets.
    for names, group in list(groups.items()):
        if 2 * sum(
            headings.is_someone(s.sheet) or (s.sheet.isupper() and len(s.sheet) < 4) for s in group
        ) >= len(group):
            del groups[names]
            groups.setdefault(frozenset(), []).extend(group)
    if not groups:
        return tuple(book[0].sheet for book in books)
    readable = [group for group in groups.values() if len(groups) == 1 or _reads(group, stated)]
    best = (readable or list(groups.values()))[0]
    titles = tuple(dict.fromkeys(sheet.sheet for sheet in best))
    options = [tuple(dict.fromkeys(sheet.sheet for sheet in group)) for group in readable]
    columns = set(map(key, best[0].columns))
    near = [
        s.sheet
        for g in groups.values()
        for s in g
        if g is not best and columns <= {*map(key, s.columns)}
    ]
    if len(books) > 1 and len(best) > len(books):
        options = [titles, *((title,) for title in titles)]
    elif near and len(best) > 1:
        options = [(*titles, *near), *options]
    if len(options) > 1:
        layouts = [replace(stated, sheets=one) for one in options]
        raise DoubtError(best[0], "more than one choice of sheets could hold the answers", layouts)
    return titles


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
