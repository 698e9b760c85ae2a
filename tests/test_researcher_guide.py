import json

import pytest

from acal.cli.demo.samples import sample_script
from tests.guides import commands


@pytest.mark.slow
def test_the_researchers_guide_runs(acal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = sample_script()
    export = [
        {
            "id": int(item) + 1,
            "data": data,
            "annotations": [
                {"completed_by": number + 1, "result": sample.config.result(answers[item])}
                for number, answers in enumerate(sample.answers.values())
            ],
        }
        for item, data in sample.tasks.items()
    ]
    (tmp_path / "export.json").write_text(json.dumps(export))

    outcomes = [acal(*command[1:]) for command in commands("guide-researcher.md")]
    assert [outcome.err for outcome in outcomes if outcome.status] == []
    assert json.loads(outcomes[2].out)["annotations"] == 1000
    assert "5,000 items" in outcomes[4].out
    assert len((tmp_path / "published.csv").read_text().splitlines()) == 1001
    assert len(json.loads((tmp_path / "comparison" / "results.json").read_text())["runs"]) == 4
    assert (tmp_path / "report.html").exists()
    assert (tmp_path / "comparison" / "report.html").exists()
