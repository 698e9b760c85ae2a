"""A simulated campaign, written straight into a store. It needs no Label Studio and no network."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np

from acal.campaign.learning.scores import score_pool
from acal.campaign.learning.training import train_version, training_set
from acal.campaign.workspace import AttachedProject, Workspace
from acal.cli.demo.samples import sample_script
from acal.store.annotators import Status
from acal.store.answers import Answer
from acal.store.assignments import Offer, State
from acal.store.projects import Project
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Task

_SCRIPT = sample_script()
_PANEL = list(_SCRIPT.answers.values())
_TEXTS = [task["text"] for task in _SCRIPT.tasks.values()]
_LABELS = _SCRIPT.config.controls[0].labels
_DAYS = 12
_DIMENSIONS = 384


def stored_campaign(
    home: Path, tasks: int, people: int, settings: Mapping[str, object] = {}, project: int = 1
) -> AttachedProject:
    """Tasks and a team, with no answer yet. Task n has the id n, counting from 1."""
    workspace = Workspace(home)
    if not workspace.settings_file.path.exists():
        workspace.settings_file.path.write_text('label_studio_url = "http://127.0.0.1:8080"\n')
    workspace.settings_file.change(project, {"model": "embeddings", **settings})
    with workspace.database.store(project) as store:
        began = now() - timedelta(days=_DAYS + 1)
        row = Project(id=project, uid=f"{project}.1", title=_SCRIPT.title)
        row.pseudonym_key, row.started_at, row.passed_at = "simulated", began, now()
        store.attach(row)
        store.configs.add(_SCRIPT.config.xml, "", began)
        store.tasks.add(
            [Task(key=f"{n + 1}.0", studio_id=n + 1, data={"text": _text(n)}) for n in range(tasks)]
        )
        for number in range(1, people + 1):
            email = f"annotator-{number}@example.com"
            annotator = store.annotators.add(email, number, Status.ACTIVE)
            store.inboxes.add(1000 * project + number, annotator.id)
    attached = workspace.project(project)
    _embed(attached, tasks)
    return attached


def answer_tasks(attached: AttachedProject, items: range, each: int = 3) -> None:
    """Have people answer these tasks over the past days, each as one of the sample's panel."""
    campaign, rng = attached.campaign(), np.random.default_rng(items.start)
    pool, annotators = campaign.pool, campaign.annotators
    keenness = np.linspace(2, 1, len(annotators))
    with attached.store() as store:
        for item in items:
            chosen = rng.choice(len(annotators), each, replace=False, p=keenness / keenness.sum())
            for person in chosen.tolist():
                label = _PANEL[person % len(_PANEL)][str(item % len(_TEXTS))]["tone"]
                days_ago = _DAYS * (items.stop - item) / len(pool) * rng.uniform(0.3, 1.2)
                add_answer(
                    store,
                    pool.task_id(item),
                    annotators[person].id,
                    label,
                    random=bool(campaign.random_sample[item]),
                    seconds=float(rng.lognormal(2, 0.5)),
                    days_ago=min(days_ago, _DAYS),
                )


def add_answer(
    store: Store,
    task_id: int,
    annotator_id: int,
    label: str | None,
    *,
    random: bool = False,
    seconds: float = 5,
    days_ago: float = 0,
) -> None:
    """An answer to a pair that is new or open; with no label, a skip."""
    at, pair = now() - timedelta(days=days_ago), {"task_id": task_id, "annotator_id": annotator_id}
    answer = Answer(**pair, source_id=annotator_id, source_digest="", direct=False, current=True)
    answer.result = _SCRIPT.config.result({"tone": label} if label else {})
    answer.choices = f'{{"tone": ["{label}"]}}' if label else "{}"
    answer.skipped, answer.lead_time = label is None, seconds
    answer.config_version = store.project.config_version
    answer.created_at = answer.updated_at = at
    store.answers.add(answer)
    state = State.ANSWERED if label else State.SKIPPED
    strategy = "random-sample" if random else "entropy/semantic-diversity"
    row = store.assignments.of_pair(task_id, annotator_id)
    row = row or store.assignments.adopt(Offer(task_id, annotator_id, strategy), None, state, at)
    row.random = random
    store.assignments.complete(row, skipped=not label, at=at)


def train_model(attached: AttachedProject) -> None:
    campaign = attached.campaign()
    train_version(campaign, attached.models, training_set(campaign))
    score_pool(campaign, attached.models, np.inf)


def _text(item: int) -> str:
    repeat, position = divmod(item, len(_TEXTS))
    return _TEXTS[position] + (f" ({repeat + 1})" if repeat else "")


def _embed(attached: AttachedProject, tasks: int) -> None:
    """Made-up vectors that hint at the panel's answers stand in for the embedder's."""
    rng = np.random.default_rng(0)
    strings: Sequence[str] = [*map(_text, range(tasks)), *_LABELS]
    vectors = rng.normal(0, 0.15, (len(strings), _DIMENSIONS))
    for item in range(tasks):
        for answers in _PANEL:
            vectors[item, _LABELS.index(answers[str(item % len(_TEXTS))]["tone"])] += 0.3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    attached.models.text_embedder(attached.campaign()).store(strings, vectors.astype(np.float32))
