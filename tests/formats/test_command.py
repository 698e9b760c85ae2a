import json
import subprocess
import sys
from pathlib import Path

import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import LONG, LONG_VOTES, labels_table, votes


def test_export_reports_on_stdout_and_notes_on_stderr(acal, save, tmp_path):
    out = tmp_path / "new" / "out.parquet"
    outcome = acal("export", save(LONG), save(LONG, "again.csv"), "-o", out, "--identify")
    assert outcome.status == 0
    assert "(parquet): 5 annotations of 3 items by 2 annotators" in outcome.out
    assert "Note: Repeated answers count once" in outcome.err
    assert votes(read(out)) == LONG_VOTES


def test_a_report_begins_with_how_the_files_were_read(acal, save):
    files = [save(f"text,label\nHi,x\nBye,{label}\n", f"{label}.csv") for label in "xy"]
    assert acal("agreement", *files).out.startswith("Read 2 files as a table with a row per answer")
    outcome = acal("agreement", *files, "--json", "--annotator-per-file", "--encoding", "utf-8")
    assert (json.loads(outcome.out)["annotators"], outcome.err[:12]) == (2, "Read 2 files")


def test_a_declared_label_may_hold_a_comma(acal, save, tmp_path):
    path, out = save(labels_table('"yes, very"')), tmp_path / "out.parquet"
    acal("export", path, "-o", out, "--labels", 'no, "yes, very"', "--scale", "ordinal")
    assert read(out).question().labels == ("no", "yes, very")


def test_a_fix_is_worded_as_flags_for_the_terminal_and_as_keywords_for_python(acal, save):
    path = save(labels_table("-1", "2", "-99"))
    assert "read the file with --labels -1,2." in acal("agreement", path).err
    assert acal("agreement", path, "--labels", "-1,2").status == 0
    with pytest.raises(AcalError, match=r"read the file with `labels=\['-1', '2'\]`"):
        read(path)

    path = save(labels_table("1", "2", "3"))
    assert "read it with --scale nominal." in acal("agreement", path).err
    assert read(path).notes[0].endswith("read it with `scale='nominal'`.")


def test_an_input_is_never_overwritten(acal, save, tmp_path):
    path, items = save(LONG), save(LONG, "items.csv")
    (link := tmp_path / "link.csv").symlink_to(path)
    for out in (path, items, link):
        outcome = acal("export", path, "--items", items, "-o", out)
        assert (outcome.status, "is one of the inputs" in outcome.err) == (2, True)
    assert path.read_text("utf-8") == items.read_text("utf-8") == LONG


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv -o out --format xml", "no format 'xml'. Choose one of: crowd-kit, csv"),
        ("data.csv -o out.xlsx", "does not write .xlsx"),
        ("data.csv -o .", "is a folder"),
        ("data.csv -o out --project 3", "Give only one"),
        ("-o out --items data.csv", "--items describes a file"),
        ("-o out --no-annotator-per-file", "--annotator-per-file describes a file"),
    ],
)
def test_mistakes_are_explained(acal, save, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(save(LONG).parent)
    outcome = acal("export", *arguments.split())
    assert (outcome.status, message in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.slow
def test_the_script_exports_without_heavy_imports(save, tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "export_annotations.py"
    command = [sys.executable, "-X", "importtime", script, save(LONG), "-o", tmp_path / "out.csv"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "scipy", "sklearn", "label_studio_sdk", "openpyxl"}
    assert len(read(tmp_path / "out.csv").table) == 5
