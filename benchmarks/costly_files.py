"""Small files that could take minutes or gigabytes: how soon each is read or refused.

python -m benchmarks.costly_files
"""

import gzip
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import openpyxl
from openpyxl.styles import Font

from benchmarks.commands import run_acal
from benchmarks.tables import hardware, publish, table

HEADER = b"item_id,annotator_id,label\n"
MIB = 2**20


def packed(start: bytes, piece: bytes, mebibytes: int) -> bytes:
    """Joined gzip members unpack as one, so this process never holds what they hold."""
    return gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * mebibytes


def stray_formatting() -> bytes:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in (("id", "rater1", "rater2"), (1, "x", "y"), (2, "x", "x")):
        sheet.append(row)
    sheet["XFD5"].font = sheet["A1048576"].font = Font(bold=True)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def one_item(answers: int) -> bytes:
    return HEADER + b"".join(b"1,a%d,%d\n" % (n, n % 5) for n in range(answers))


FILES: dict[str, Callable[[], bytes]] = {
    "A workbook with styled, empty cells at XFD5 and A1048576": stray_formatting,
    "gzip of one cell of 1 GiB": lambda: packed(HEADER + b"1,a,", b"x", 1024),
    "gzip that unpacks to 3 GiB": lambda: packed(HEADER, b"1,a,x\n", 3072),
    "gzip of 500 MiB of commas": lambda: packed(HEADER, b",", 500),
    "gzip of 300 MiB of `[],`": lambda: packed(b"[", b"[],", 300),
    "gzip of 102 million rows": lambda: packed(HEADER, b"1,a,x\n", 584),
    "One item with 5,000 answers": lambda: one_item(5_000),
    "One item with 20,000 answers": lambda: one_item(20_000),
}


def row(name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        size = (path := Path(folder) / "file").write_bytes(FILES[name]())
        run = run_acal("agreement", str(path))
    outcome = {0: "Read", 2: "Refused"}[run.status]
    return [name, f"{size / 1000:,.0f} KB", outcome, f"{run.seconds:.1f} s", f"{run.peak:.0f} MB"]


def main() -> None:
    rows = table(["File", "Size", "Outcome", "Time", "Memory"], map(row, FILES))
    publish("costly-files", f"{rows}\n\n`acal agreement FILE`, start to exit. {hardware()}.")


if __name__ == "__main__":
    main()
