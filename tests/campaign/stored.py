"""Campaigns that exist only in a store, for whatever needs no Label Studio."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import cache

import pytest
import typer

from acal.campaign.loop import passes
from acal.campaign.workspace import Workspace
from acal.cli.app import app
from acal.store.assignments import OPEN
from acal.store.rows import now
from tests.campaign.stored_campaign import add_answer, answer_tasks, stored_campaign, train_model

_RANDOM = {"sample_strategy": "random", "annotator_strategy": "random"}
_made = {}


def email(number):
    return f"annotator-{number}@example.com"


def _fresh(home):
    stored_campaign(home, 40, 4, {**_RANDOM, "irr_percent": 0})


def _underway(home):
    attached = stored_campaign(home, 130, 4, {**_RANDOM, "irr_percent": 20})
    answer_tasks(attached, range(100))
    train_model(attached)


def _copy(fill, factory, home, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ACAL_", "LABEL_STUDIO_", "REDIS_URL")):
            monkeypatch.delenv(name)
    if fill not in _made:
        _made[fill] = factory.mktemp("stored")
        fill(_made[fill])
    shutil.copytree(_made[fill], home, dirs_exist_ok=True)
    monkeypatch.chdir(home)
    attached = Workspace(home).project()
    with attached.store() as store:
        # The original may be minutes old, and its loop would then seem to have stopped.
        store.project.passed_at = now()
    return attached


@pytest.fixture
def fresh(tmp_path_factory, tmp_path, monkeypatch):
    """40 tasks and 4 people, with nothing assigned. Task and annotator n have the id n."""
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


def plan(attached):
    passes.plan(attached, passes.Pacing())


def pairs(attached, state=OPEN, **where):
    """The (task, annotator) of some assignments: by default, the open ones."""
    with attached.store() as store:
        rows = store.assignments.in_state(*state if isinstance(state, tuple) else [state])
    chosen = (row for row in rows if all(getattr(row, k) == v for k, v in where.items()))
    return {(row.task_id, row.annotator_id) for row in chosen}


def give(attached, task, labels, **details):
    """`labels` is by annotator; None is a skip."""
    with attached.store() as store:
        for annotator, label in labels.items():
            add_answer(store, task, annotator, label, **details)


def everything(attached):
    """All that an action could change."""
    with closing(sqlite3.connect(attached.workspace.folder / "state.sqlite3")) as database:
        return list(database.iterdump()), attached.workspace.settings_file.path.read_text()
