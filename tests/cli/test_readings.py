"""A file that could be read in several ways: the list of readings, and the question."""

import csv
import json
import os
import pty
import random
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from select import select

import pytest

from tests.campaign.stored import email, everything, fresh

__all__ = ["fresh"]

PLAIN = ["item_id", "annotator_id", "first", "second"]
END_OF_INPUT = "\x04"
ASKED = "Which reading is right?"


def write(path, header=PLAIN, items=range(12)):
    """Three of four people answer each item, and two columns could hold their labels."""
    chance = random.Random(1)
    rows = [
        [f"s{item}", email(person), *chance.choices(["Neutral", "Pointed"], k=2)]
        for item in items
        for person in range(1, 5)
        if (item + person) % 4
    ]
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *(row[: len(header)] for row in rows)])
    return path


def readings(printed):
    """Each one's summary, and its flags as a shell would pass them on."""
    found = re.findall(r"^\d\. (.*)\n   (.*)$", printed, re.MULTILINE)
    return [(summary, shlex.split(flags)) for summary, flags in found]


def of_one_column(printed):
    """The number, summary and flags of the reading that has its labels in "first" alone."""
    numbered = enumerate(readings(printed), 1)
    return next((n, *one) for n, one in numbered if "labels from 'first')" in one[0])


@pytest.fixture
def unclear(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("unclear.csv")


@pytest.fixture
def at_terminal():
    """Runs a command whose stdin and stderr are a terminal, at which `typed` is typed."""

    def run(typed, *arguments, **options):
        keyboard, terminal = pty.openpty()
        command = [sys.executable, "-m", "acal", *map(str, arguments)]
        streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
        os.write(keyboard, typed.encode())
        with subprocess.Popen(command, **streams, **options, text=True) as process:
            os.close(terminal)
            shown = b""
            with suppress(OSError), os.fdopen(keyboard, "rb", buffering=0) as screen:
                while select([screen], [], [], 120)[0] and (more := screen.read(4096)):
                    shown += more
            out, _ = process.communicate()
        return process.returncode, out, shown.decode().replace("\r\n", "\n")

    return run


@pytest.mark.parametrize(
    "header",
    [
        PLAIN,
        ["the thing", "who's it", "-x", 'say "so"'],
        ["--json", "--", "$HOME `id`", "[bold]a\\b;*"],
        ["item\tid", "annotator\nid", "größe, 日本", "an \x1b[31mescape"],
    ],
)
def test_with_no_terminal_each_line_of_flags_gives_its_counts(acal, tmp_path, header):
    path = write(tmp_path / "my file.csv", header)
    refused = acal("agreement", path, "--json")
    assert (refused.status, refused.out) == (2, "")
    assert re.search(rf"s0 +{email(1)}", refused.err)
    assert "\x1b" not in refused.err
    assert len(readings(refused.err)) > 1
    for summary, flags in readings(refused.err):
        done = acal("export", path, "-o", tmp_path / "out.csv", "--identify", *flags)
        assert (done.status, done.out.splitlines()[:1]) == (0, [summary]), done.err
        with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
            pairs = {(row["item_id"], row["annotator_id"]) for row in csv.DictReader(file)}
        items, people = map(set, zip(*pairs, strict=True))
        assert f"{len(people)} annotators, {len(items)} items, {len(pairs)} answers" in summary


def test_a_file_with_no_reading_is_not_asked_about(at_terminal, tmp_path):
    (path := tmp_path / "words.csv").write_text("a,b\nx,y\nz,w\n")
    status, out, shown = at_terminal("1\n", "agreement", path)
    assert (status, out) == (2, "")
    assert "--annotator-column" in shown
    assert ASKED not in shown


def test_a_terminal_is_asked_until_it_names_a_reading(acal, at_terminal, unclear):
    number, summary, flags = of_one_column(acal("agreement", unclear).err)
    assert number > 1
    status, out, shown = at_terminal(f"9\n-1\nyes\n\n{number}\n", "agreement", unclear, "--json")
    assert status == 0
    assert (shown.count(ASKED), shown.count("Give a number from 0 to")) == (5, 4)
    assert shown.count(summary) == 2
    assert out.startswith("{")
    assert json.loads(out) == json.loads(acal("agreement", unclear, "--json", *flags).out)


@pytest.mark.parametrize(
    ("typed", "told"), [("0\n", "Nothing was read"), (END_OF_INPUT, "No answer was given")]
)
def test_a_terminal_can_decline(at_terminal, unclear, typed, told):
    status, out, shown = at_terminal(typed, "export", unclear, "-o", "out.csv")
    assert (status, out) == (2, "")
    assert f"Error: {told}" in shown
    assert "Traceback" not in shown
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("piped", ["answers", "texts"])
def test_a_pipe_is_not_asked_about_as_it_cannot_be_read_again(at_terminal, unclear, piped):
    texts = "item_id,text\n" + "".join(f"s{item},Text {item}\n" for item in range(12))

    def run(*flags):
        pipe, feed = os.pipe()
        os.write(feed, Path(unclear).read_bytes() if piped == "answers" else texts.encode())
        os.close(feed)
        files = [] if piped == "answers" else [unclear, "--items"]
        ended = at_terminal("1\n", "agreement", *files, f"/dev/fd/{pipe}", *flags, pass_fds=[pipe])
        os.close(pipe)
        return ended

    status, _, shown = run()
    assert status == 2
    assert ASKED not in shown
    _, summary, flags = of_one_column(shown)
    status, out, _ = run(*flags)
    assert status == 0
    assert summary.partition(" as ")[2] in out


def test_a_history_is_remembered_by_the_reading_that_was_chosen(fresh, acal, at_terminal, unclear):
    before, refused = everything(fresh), acal("history", unclear)
    assert (refused.status, everything(fresh)) == (2, before)
    number, _, flags = of_one_column(refused.err)
    told = "Remembered 36 answers by 4 annotators"
    assert told in at_terminal(f"{number}\n", "history", unclear)[1]
    with Path(unclear).open(newline="") as file:
        given = {(r["annotator_id"], r["item_id"], r["first"]) for r in csv.DictReader(file)}
    rows = fresh.campaign().history
    assert {(row.email, *answer) for row in rows for answer in row.labels.items()} == given
    assert told in acal("history", unclear, *flags).out


@pytest.mark.parametrize(
    "command", ["report -o out.html", "evaluate --predictions model.csv", "camps", "plan"]
)
def test_other_commands_list_the_readings_and_take_their_flags(acal, unclear, command):
    rows = "".join(f"s{item},0.4,0.6\n" for item in range(12))
    Path("model.csv").write_text(f"item_id,Neutral,Pointed\n{rows}")
    refused = acal(*command.split(), unclear)
    assert (refused.status, refused.out, list(Path().glob("out*"))) == (2, "", [])
    _, summary, flags = of_one_column(refused.err)
    done = acal(*command.split(), unclear, *flags)
    assert (done.status, done.out.splitlines()[:1]) == (0, [summary]), done.err


def test_a_replay_and_its_history_are_read_by_the_same_flags_or_each_asked_about(
    acal, at_terminal, unclear
):
    write(unclear, items=range(40))
    command = ["simulate", unclear, "--history", write("earlier.csv", items=range(40, 60))]
    command += ["--rounds", 0, "--batch-size", 10, "--seeds", 1, "--min-annotations", 1, "--json"]
    command += ["--samples", "random", "--annotators", "random"]
    refused = acal(*command)
    assert (refused.status, refused.out) == (2, "")
    number, _, flags = of_one_column(refused.err)
    data = json.loads(acal(*command, *flags).out)["data"]
    assert data["history"] == 60
    status, out, shown = at_terminal(f"{number}\n{number}\n", *command)
    assert (status, shown.count(ASKED), json.loads(out)["data"]) == (0, 2, data)
