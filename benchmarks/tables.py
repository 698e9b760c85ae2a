"""Puts a benchmark's table between its markers, on whichever page of docs/ has them."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from acal.files import write_text

PAGES = Path(__file__).parent.parent / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    first, *rest = ("| " + " | ".join(map(str, line)) + " |" for line in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def excerpt(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    columns: Sequence[str] | None = None,
    keep: Callable[[Sequence[object]], bool] = lambda row: True,
) -> str:
    """Print the whole table, and return the part for the manual. The first column always stays."""
    print(table(header, rows), end="\n\n")
    places = [0, *(range(1, len(header)) if columns is None else map(header.index, columns))]
    first, *rest = ([line[at] for at in places] for line in (header, *filter(keep, rows)))
    return table(list(map(str, first)), rest)


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    details = cpu_info.read_text() if cpu_info.exists() else ""
    named = re.search(r"model name\s*: (.*)", details)
    bf16 = " with bf16" if "bf16" in details else ""
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}{bf16}"


def publish(name: str, markdown: str) -> None:
    """Print the table, and replace the page's copy of it."""
    print(markdown, end="\n\n")
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    for page in PAGES.glob("*.md"):
        before, found, rest = page.read_text(encoding="utf-8").partition(start)
        if found:
            write_text(page, f"{before}{start}\n{markdown}\n{end}{rest.partition(end)[2]}")
            return
    raise SystemExit(f"No page of {PAGES} has {start} and {end}. Add them where the table belongs.")
