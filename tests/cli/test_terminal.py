import re

import pytest

from acal.cli.output import stdout
from tests.routing.simulation.made_up import long_table


@pytest.fixture
def shown(acal, tmp_path, monkeypatch):
    """What a command prints of one table on a terminal of 80 columns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(stdout, "_width", 80)
    votes = long_table()

    def run(command, *options):
        outcome = acal(command, "votes.csv", *options)
        assert outcome.status == 0, outcome.err
        return re.sub(r"\x1b\[[\d;]*m", "", outcome.out)

    parts = votes["item_id"].factorize()[0] % 2
    votes.drop(columns="text").assign(part=parts).to_csv("votes.csv", index=False)
    return run


def test_prevalence_keeps_its_scale_and_intervals_on_one_line(shown):
    tables = shown("prevalence", "--by", "part")
    assert re.search(r"^Label +0% +100% +Share of the team", tables, re.MULTILINE)
    assert all(line.count("(") == line.count(")") for line in tables.splitlines())


def test_a_plan_keeps_each_bar_on_its_row(shown):
    out = shown("plan", "--tasks", 5000, "--seconds", 20, "--pay-per-hour", 18)
    assert "Answers an item  In all" in out
    assert all(line[0].isdigit() for line in out.splitlines() if "#" in line)


@pytest.mark.slow
def test_a_simulation_puts_the_columns_that_do_not_fit_below(shown):
    out = shown("simulate", "--rounds", 1, "--seeds", 2, "--annotators", "random")
    headers = [line for line in out.splitlines() if line.startswith("Run ")]
    assert len(headers) > 1
    assert "Largest share" in headers[-1]
    assert out.count("\nconstant prior ") == len(headers)


@pytest.mark.parametrize("command", ["agreement", "prevalence", "camps", "plan"])
def test_nothing_in_a_file_steers_the_terminal(acal, tmp_path, command):
    votes, title = long_table(), "\x1b]0;title\x07\x9b2J"
    for column in ("text", "annotator_id", "label"):
        votes[column] = "می\u200cشود" + title + votes[column].astype(str)
    votes.to_csv(tmp_path / "votes.csv", index=False)
    outcome = acal(command, tmp_path / "votes.csv")
    assert outcome.status == 0, outcome.err
    assert not re.search("[\x1b\x07\x9b]", outcome.out + outcome.err)
    assert command != "agreement" or "می\u200cشود ]0;title" in outcome.out
