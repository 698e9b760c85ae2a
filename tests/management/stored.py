"""Campaigns that exist only in a store, for whatever needs no Label Studio."""

import os
import shutil
from functools import cache

import pytest
import typer

from acal.campaign.workspace import Workspace
from acal.cli.app import app
from acal.routing.planning import plan_work
from acal.store.tables import Answer, Assignment, Member, Task
from acal.strategies.snapshot import PairState
from benchmarks.stored_campaign import add_answer, answer_tasks, stored_campaign, train_model

_RANDOM = {"sample_strategy": "random", "annotator_strategy": "random"}
_made = {}


def email(number):
    return f"annotator-{number}@example.com"


def _fresh(home):
    stored_campaign(home, 40, 4, {**_RANDOM, "irr_percent": 0})


def _underway(home):
    campaign = stored_campaign(home, 130, 4, {**_RANDOM, "irr_percent": 20})
    answer_tasks(campaign, range(100))
    train_model(campaign)


def _copy(fill, factory, home, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ACAL_", "LABEL_STUDIO_", "REDIS_URL")):
            monkeypatch.delenv(name)
    if fill not in _made:
        _made[fill] = factory.mktemp("stored")
        fill(_made[fill])
    shutil.copytree(_made[fill], home, dirs_exist_ok=True)
    monkeypatch.chdir(home)
    return Workspace(home).campaign()


@pytest.fixture
def fresh(tmp_path_factory, tmp_path, monkeypatch):
    """40 tasks and 4 people, with nothing assigned. Task and member n have the id n."""
    return _copy(_fresh, tmp_path_factory, tmp_path, monkeypatch)


@pytest.fixture
def underway(tmp_path_factory, tmp_path, monkeypatch):
    """The first 100 of 130 tasks have three answers each, and there is a model."""
    return _copy(_underway, tmp_path_factory, tmp_path, monkeypatch)


@pytest.fixture
def run(capsys):
    """A command's output. A refusal is raised as the AcalError that it is."""

    def output(*arguments):
        capsys.readouterr()
        _command().main([str(argument) for argument in arguments], standalone_mode=False)
        return capsys.readouterr().out

    return output


@cache
def _command():
    return typer.main.get_command(app)


def plan(campaign):
    with campaign.ledger() as ledger:
        plan_work(campaign, ledger, thorough=True)


def pairs(campaign, state=(PairState.PLANNED, PairState.DELIVERED), **where):
    """The (task, member) of some assignments: by default, the open ones."""
    with campaign.ledger() as ledger:
        return {(a.task_id, a.member_id) for a in ledger.find(Assignment, state=state, **where)}


def give(campaign, task, labels, **details):
    """`labels` is by member; None is a skip."""
    with campaign.ledger() as ledger:
        for member, label in labels.items():
            ledger.remove(Assignment, task_id=task, member_id=member)
            add_answer(ledger, task, member, label, **details)


def everything(campaign):
    """All that an action could change."""
    with campaign.ledger() as ledger:
        project = ledger.project
        tables = [
            ledger.frame(table, " ".join(table.__table__.c.keys())).to_csv()
            for table in (Task, Member, Assignment, Answer)
        ]
        state = project.paused, project.pilot_done, project.training_requested_at
    return tables, state, campaign.workspace.settings_file.path.read_text()
