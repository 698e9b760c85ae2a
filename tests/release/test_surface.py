"""Whatever a release's manual offered to programs is still there.

At a release, `ACAL_RECORD_SURFACE=1 pytest tests/release/test_surface.py` adds what is new.
"""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import acal
from acal.campaign.workspace import Workspace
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
    "doctor",
    "practice",
    "prevalence",
    "prevalence votes.csv --by part",
    "agreement",
    "agreement votes.csv",
    "camps votes.csv",
    "plan votes.csv",
    "judge votes.csv --judges judges.csv",
    "evaluate",
    "evaluate votes.csv --predictions uniform.csv",
    "simulate votes.csv --model embeddings --rounds 1 --seeds 1",
)


@pytest.mark.slow
def test_the_released_surface_is_still_there(underway, run, monkeypatch):
    monkeypatch.setenv("ACAL_PORT", str(free_port()))
    votes = long_table()
    votes.assign(part=votes["item_id"].factorize()[0] % 2).to_csv("votes.csv", index=False)
    annotations = acal.read("votes.csv")
    uniform = pd.DataFrame(1 / 3, annotations.items.index, annotations.questions[0].labels)
    uniform.to_csv("uniform.csv")
    first = annotations.table.drop_duplicates("item_id")
    first[["item_id", "label"]].assign(judge="first").to_csv("judges.csv", index=False)
    agreement, evaluation = acal.agreement(annotations), acal.evaluate(annotations, uniform)
    judged, planned = acal.judge(annotations, "judges.csv"), acal.plan(annotations)
    prevalence = acal.prevalence(annotations)
    results = {
        "read()": annotations,
        "read().questions[]": annotations.questions[0],
        "prevalence()": prevalence,
        "prevalence().overall": prevalence.overall,
        "agreement()": agreement,
        "agreement().krippendorff_alpha": agreement.krippendorff_alpha,
        "evaluate()": evaluation,
        "evaluate().scores": evaluation.scores,
        "camps()": acal.camps(annotations),
        "plan()": planned,
        "plan().options[]": planned.options[0],
        "judge()": judged,
        "judge().judges[]": judged.judges[0],
    }
    give(underway, 101, {1: None, 2: None})
    run("set", "adjudicate_disagreements=true", "budget=400")
    found = {
        *surface.commands(),
        *surface.routes(Workspace()),
        *surface.settings(),
        *surface.export_formats(),
        *surface.python_api(results),
        *(f"python acal.read({name}=)" for name in ReadOptions.__annotations__),
        *surface.custom_strategies(),
    }
    for report in REPORTS:
        printed = json.loads(run(*report.split(), "--json"))
        found |= set(surface.json_keys(f"{report} ", printed))

    released = set(RELEASED.read_text().splitlines())
    if RECORDING:
        promised = sorted(released | surface.shown(found))
        RELEASED.write_text("".join(f"{line}\n" for line in promised))
    assert sorted(released - found) == []
