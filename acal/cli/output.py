"""Results go to stdout; notes and progress go to stderr. Users' text stays text."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from acal.cli.fixes import worded
from acal.errors import Note
from acal.numbers import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProjectOption = Annotated[
    int | None,
    typer.Option("--project", help="The Label Studio project, when several are attached."),
]

_GAP, _NARROWEST_BAR = 2, 7

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "") -> None:
    stdout.print(_shown(text), soft_wrap=True)


def note(text: str) -> None:
    stderr.print(_shown(text), soft_wrap=True)


def print_notes(notes: Iterable[str]) -> None:
    for line in notes:
        note(Note(line).after("Note:"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(_shown(title), overflow="fold")
    for row in rows:
        table.add_row(*map(_shown, row))
    # A pipe has no width, and a folded link or figure is of no use to the program reading it.
    console = stdout if stdout.is_terminal else Console(markup=False, emoji=False, width=10_000)
    console.print(table, highlight=False)


def print_wide_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns that the terminal has no room for go below, beside the first one again."""
    first, *others = _widths(header, rows)
    blocks, used = [[0]], first
    for at, width in enumerate(others, 1):
        if header[at] and len(blocks[-1]) > 1 and used + width > _room():
            blocks, used = [*blocks, [0]], first
        blocks[-1].append(at)
        used += width
    for block in blocks:
        if block is not blocks[0]:
            say()
        print_table([header[at] for at in block], ([row[at] for at in block] for row in rows))


def room_for_bars(header: Sequence[str], rows: Sequence[Sequence[str]], wanted: int) -> int:
    """How wide a further column of bars may be, so that the table still fits the terminal."""
    return int(min(wanted, max(_room() - sum(_widths(header, rows)) - _GAP, _NARROWEST_BAR)))


def _widths(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) + _GAP for column in zip(header, *rows, strict=True)]


def _room() -> float:
    """The last column needs no gap after it."""
    return stdout.width + _GAP if stdout.is_terminal else math.inf


def print_json(value: object) -> None:
    print(json.dumps(_plain(value), indent=2, allow_nan=False, default=str))


def print_compact_json(figures: Mapping[str, object]) -> None:
    """A line for each key: indenting large tables would double time and memory."""
    from pydantic_core import to_json

    for at, (key, value) in enumerate(figures.items()):
        print(
            ",\n" if at else "{\n",
            to_json(key).decode() + ":",
            to_json(value, ensure_ascii=True, inf_nan_mode="null").decode(),
            end="",
        )
    print("\n}")


def _shown(value: object) -> str:
    text = worded(value) if isinstance(value, str) else str(value)
    return "" if value is None else printable(text)


def _plain(value: object) -> object:
    if isinstance(value, str):
        return worded(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def text_of(path: Path) -> str:
    from acal.formats.containers.file import read_text

    text, notes = read_text(path)
    print_notes(notes)
    return text
