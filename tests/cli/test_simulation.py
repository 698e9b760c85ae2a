import sys
from dataclasses import replace
from pathlib import Path

import pytest

import acal
from acal.cli.simulation import run_grid
from acal.model.spec import ModelSpec
from acal.routing.simulation.experiment import DEFAULT, Protocol, combinations
from acal.routing.simulation.summary import paired, summarise
from acal.web.report.simulation import quality_table, render, verdict
from tests.routing.simulation.made_up import WordEmbedder, data_set, long_table

DATA = data_set()
PROTOCOL = Protocol(rounds=1, batch_size=30, model=ModelSpec("embeddings"))
GRID = combinations(["entropy", "random"], ["random"], passive=True)


OWN = """
from pathlib import Path
from acal.strategies import AnnotatorStrategy

class Anyone(AnnotatorStrategy):
    def scores(self, choice):
        if Path("interrupt").exists():
            raise KeyboardInterrupt
        return 1.0 * self.snapshot.active
"""


def run(folder, grid=GRID, data=DATA, protocol=PROTOCOL, seeds=(0,)):
    return run_grid(data, grid, protocol, seeds, WordEmbedder(), folder)


@pytest.fixture
def replayed(capsys):
    """Runs a grid, and counts the runs that were not reused."""

    def count(folder, grid=GRID, **options):
        capsys.readouterr()
        run(folder, grid, **options)
        return len(grid) - " ".join(capsys.readouterr().err.split()).count("(saved earlier)")

    return count


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_strategy.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield combinations(["random"], ["own_strategy:Anyone"], passive=False)
    sys.modules.pop("own_strategy", None)


def test_an_interrupted_grid_resumes_to_the_same_results(tmp_path, own, replayed):
    grid = [*GRID[:2], *own]
    Path("interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", grid)
    Path("interrupt").unlink()
    assert replayed(tmp_path / "stopped", grid) == 1
    assert run(tmp_path / "stopped", grid) == run(tmp_path / "whole", grid)


@pytest.mark.slow
def test_stale_or_damaged_runs_are_not_reused(tmp_path, replayed):
    run(tmp_path)
    next(tmp_path.glob("*.json")).write_text("{")
    assert replayed(tmp_path) == 1
    assert replayed(tmp_path, protocol=replace(PROTOCOL, rounds=2)) == 3
    assert replayed(tmp_path, data=data_set(long_table().replace("unsure", "no"))) == 3


def test_runs_of_other_code_are_not_reused(tmp_path, monkeypatch, own, replayed):
    module = tmp_path / "package" / "data" / "questions.py"
    module.parent.mkdir(parents=True)
    module.write_text("")
    monkeypatch.setattr(acal, "__file__", str(tmp_path / "package" / "__init__.py"))
    assert [replayed(tmp_path, own), replayed(tmp_path, own)] == [1, 0]
    for edited in (module, tmp_path / "own_strategy.py"):
        edited.write_text(edited.read_text() + "# Edited.\n")
        assert replayed(tmp_path, own) == 1


@pytest.mark.slow
def test_the_summary_and_its_page(tmp_path):
    runs = run(tmp_path, seeds=(0, 1, 2))
    summary = summarise(runs, DATA, PROTOCOL)
    entropy, random, passive = summary["runs"]
    assert (summary["baseline"], random["js_against_baseline"]) == ("random + random", None)
    assert entropy["test"]["js"] == pytest.approx(sum(r["test"]["js"] for r in runs[GRID[0]]) / 3)
    gap = entropy["test"]["js"] - random["test"]["js"]
    assert entropy["js_against_baseline"]["value"] == pytest.approx(gap)
    assert entropy["delta_percent"] == pytest.approx(100 * (entropy["annotations_used"] / 240 - 1))
    assert (passive["annotations_used"], passive["delta_percent"]) == (240, None)
    assert quality_table(summary)[1][-1][0] == "constant prior"

    page = render(summary, "<script>")
    assert "<script>" not in page
    assert page.count('<figure class="chart">') == 10

    entropy["js_against_baseline"]["ci"] = [-0.2, 0.1]
    assert verdict(summary)[0].startswith("No strategy is clearly better than random + random")
    entropy["js_against_baseline"]["ci"] = [-0.2, -0.1]
    assert verdict(summary)[0] == "Better than random + random on held-out JS: entropy + random."


def test_a_paired_interval():
    result = paired([11, 22, 33], [10, 20, 30])
    assert [result["value"], *result["ci"]] == pytest.approx([2, -0.484, 4.484], abs=1e-3)
    assert paired([1, 2], [0, 0])["ci"] is None


def test_the_verdict_says_what_the_default_saves():
    def run(name, *js):
        curve = [{"annotations": 100 * n, "estimate_js": value} for n, value in enumerate(js, 1)]
        scores = {"test": {"js": 0.1}, "prior": {"js": 0.2}, "annotations_used": 100}
        named = {"name": name, "samples": name.split()[0], "js_against_baseline": None}
        return named | scores | {"curve": curve}

    def last(*js, batch_size=8, most=None, end=0.15):
        runs = [run("random + random", 0.4, 0.3, 0.2, end), run(DEFAULT.name, *js)]
        settings = {"batch_size": batch_size, "min_annotations": 4, "max_annotations": most}
        summary = {"runs": runs, "settings": settings, "data": {"items": 10}}
        return verdict(summary | {"baseline": "random + random"})[-1]

    assert last(0.4, 0.2, 0.1, 0.1).endswith("38% fewer annotations: 250 against 400.")
    assert "equal overlap may be smaller" in last(0.4, 0.2, 0.1, 0.1, batch_size=1)
    assert last(0.4, 0.2, 0.1, 0.1, batch_size=1, most=4).endswith("250 against 400.")
    assert "saves nothing" in last(0.4, 0.3, 0.2, 0.16)
    assert "used up every answer" in last(0.4, 0.2, 0.1, 0.0, end=0.0)
