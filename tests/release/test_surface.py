"""Whatever a release offered to programs is still there.

At a release, `ACAL_RECORD_SURFACE=1 pytest tests/release/test_surface.py` adds what is new.
"""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import acal
from acal.campaign.loop import cycle
from acal.campaign.workspace.workspace import Workspace
from acal.cli.demo.servers import free_port
from acal.formats.reader import ReadOptions
from tests.campaign.stored import give, run, underway
from tests.release import surface
from tests.routing.simulation.made_up import long_table

__all__ = ["run", "underway"]

RELEASED = Path(__file__).with_name("surface.txt")
RECORDING = bool(os.environ.get("ACAL_RECORD_SURFACE"))
REPORTS = (
    "status",
    "annotators list",
    "annotators check",
    "tasks show 1",
    "tasks search --label Pointed",
    "tasks queue",
    "pay",
    "route --dry-run",
    "doctor",
    "agreement",
    "agreement votes.csv",
    "evaluate",
    "evaluate votes.csv --predictions uniform.csv",
    "simulate votes.csv --model embeddings --rounds 1 --seeds 1",
)


@pytest.mark.slow
def test_the_released_surface_is_still_there(underway, run, monkeypatch):
    monkeypatch.setenv("ACAL_PORT", str(free_port()))
    monkeypatch.setattr(cycle, "read_changes", lambda *_: None)
    long_table().to_csv("votes.csv", index=False)
    annotations = acal.read("votes.csv")
    uniform = pd.DataFrame(1 / 3, annotations.items.index, annotations.questions[0].labels)
    uniform.to_csv("uniform.csv")
    give(underway, 101, {1: None, 2: None})
    run("set", "adjudicate_disagreements=true", "budget=400")
    found = {
        *surface.commands(),
        *surface.routes(Workspace()),
        *surface.settings(),
        *surface.export_formats(),
        *surface.python_api(
            annotations, acal.agreement(annotations), acal.evaluate(annotations, uniform)
        ),
        *(f"python option {name}" for name in ReadOptions.__annotations__),
        *surface.custom_strategies(annotations.votes()),
    }
    for report in REPORTS:
        printed = json.loads(run(*report.split(), "--json"))
        found |= set(surface.json_keys(f"{report} ", printed))

    released = set(RELEASED.read_text().splitlines())
    if RECORDING:
        RELEASED.write_text("".join(f"{line}\n" for line in sorted(released | found)))
    assert sorted(released - found) == []
