"""What the dashboard hands out loads in the tools that it is meant for."""

import io
import zipfile

import pandas as pd
import pytest

from tests.campaign.stored import give
from tests.web.dashboard.client import Dashboard

pytestmark = pytest.mark.slow


def test_crowd_kit_and_datasets_load_the_downloads(fresh, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    aggregation = pytest.importorskip("crowdkit.aggregation")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    for task in range(1, 31):
        give(fresh, task, {1: "Neutral", 2: "Pointed", 3: "Pointed"})
    dashboard = Dashboard(fresh)

    def download(name):
        return dashboard.post("export", format=name).content

    table = pd.read_csv(io.BytesIO(download("crowd-kit")))
    assert aggregation.MajorityVote().fit_predict(table).tolist() == ["Pointed"] * 30
    zipfile.ZipFile(io.BytesIO(download("huggingface"))).extractall(tmp_path)
    cache = {"cache_dir": str(tmp_path / "cache")}
    splits = datasets.load_dataset(str(tmp_path / "project-1-huggingface"), **cache)
    assert sum(splits.num_rows.values()) == 90
    for name, builder, expected in (
        ("csv", "csv", 90),
        ("jsonl", "json", 90),
        ("parquet", "parquet", 90),
        ("wide", "csv", 30),
        ("soft-labels", "csv", 30),
    ):
        (path := tmp_path / f"{name}.{builder}").write_bytes(download(name))
        assert len(getattr(datasets.Dataset, f"from_{builder}")(str(path), **cache)) == expected, (
            name
        )
