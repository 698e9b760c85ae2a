"""A simulated campaign, written straight into a store. It needs no Label Studio and no network."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.collected import current
from acal.campaign.workspace import Workspace
from acal.demo.sample import sample_script
from acal.routing.learning.scoring import score_pool
from acal.routing.learning.training import lesson, train_version
from acal.store.ledger import Ledger
from acal.store.tables import (
    Answer,
    Assignment,
    ConfigVersion,
    Inbox,
    Member,
    Project,
    Status,
    Task,
    now,
)
from acal.strategies.random_sample import in_random_sample
from acal.strategies.snapshot import PairState

_SCRIPT = sample_script()
_PANEL = list(_SCRIPT.answers.values())
_TEXTS = [task["text"] for task in _SCRIPT.tasks.values()]
_LABELS = _SCRIPT.config.controls[0].labels
_DAYS = 12
_DIMENSIONS = 384


def stored_campaign(
    home: Path, tasks: int, people: int, settings: Mapping[str, object] = {}, project: int = 1
) -> Campaign:
    """Tasks and a team, with no answer yet. Task n has the id n, counting from 1."""
    workspace = Workspace(home)
    if not workspace.settings_file.path.exists():
        workspace.settings_file.path.write_text('label_studio_url = "http://127.0.0.1:8080"\n')
    workspace.settings_file.change(project, {"model": "embeddings", **settings})
    with workspace.database.ledger(project) as ledger:
        began = now() - timedelta(days=_DAYS + 1)
        row = Project(id=project, uid=f"{project}.1", title=_SCRIPT.title, config_version=1)
        row.pseudonym_key, row.started_at, row.passed_at = "simulated", began, now()
        ledger.add(row)
        ledger.flush()
        config = _SCRIPT.config.xml
        ledger.add(ConfigVersion(number=1, label_config=config, instructions="", since=began))
        for item in range(tasks):
            ledger.add(Task(key=f"{item + 1}.0", studio_id=item + 1, data={"text": _text(item)}))
        for number in range(1, people + 1):
            email = f"annotator-{number}@example.com"
            member = ledger.add(Member(user_id=number, email=email, status=Status.ACTIVE))
            ledger.flush()
            ledger.add(Inbox(id=1000 * project + number, member_id=member.id))
    campaign = workspace.campaign(project)
    _embed(campaign, tasks)
    return campaign


def answer_tasks(campaign: Campaign, items: range, each: int = 3) -> None:
    """Have people answer these tasks over the past days, each as one of the sample's panel."""
    collected, rng = current(campaign), np.random.default_rng(items.start)
    pool, members = collected.pool, collected.members
    sampled = in_random_sample(pool.item_ids, collected.policy)
    keenness = np.linspace(2, 1, len(members))
    with campaign.ledger() as ledger:
        for item in items:
            chosen = rng.choice(len(members), each, replace=False, p=keenness / keenness.sum())
            for person in chosen.tolist():
                label = _PANEL[person % len(_PANEL)][str(item % len(_TEXTS))]["tone"]
                days_ago = _DAYS * (items.stop - item) / len(pool) * rng.uniform(0.3, 1.2)
                add_answer(
                    ledger,
                    pool.task_id(item),
                    members[person].id,
                    label,
                    random=bool(sampled[item]),
                    seconds=float(rng.lognormal(2, 0.5)),
                    days_ago=min(days_ago, _DAYS),
                )


def add_answer(
    ledger: Ledger,
    task_id: int,
    member_id: int,
    label: str | None,
    *,
    random: bool = False,
    seconds: float = 5,
    days_ago: float = 0,
) -> None:
    """An answer to a pair that has no past; with no label, a skip."""
    at, pair = now() - timedelta(days=days_ago), {"task_id": task_id, "member_id": member_id}
    answer = Answer(**pair, source_id=member_id, source_digest="", direct=False, current=True)
    answer.result = _SCRIPT.config.result({"tone": label} if label else {})
    answer.choices = f'{{"tone": ["{label}"]}}' if label else "{}"
    answer.skipped, answer.lead_time, answer.config_version = label is None, seconds, 1
    answer.created_at = answer.updated_at = at
    ledger.add(answer)
    state = PairState.ANSWERED if label else PairState.SKIPPED
    strategy = "random-sample" if random else "entropy/semantic-diversity"
    ledger.add(Assignment(**pair, state=state, since=at, strategy=strategy, random=random))


def train_model(campaign: Campaign) -> None:
    collected = current(campaign)
    train_version(campaign, collected, lesson(campaign, collected))
    score_pool(campaign, collected, np.inf)


def _text(item: int) -> str:
    repeat, position = divmod(item, len(_TEXTS))
    return _TEXTS[position] + (f" ({repeat + 1})" if repeat else "")


def _embed(campaign: Campaign, tasks: int) -> None:
    """Made-up vectors that hint at the panel's answers stand in for the embedder's."""
    rng = np.random.default_rng(0)
    strings: Sequence[str] = [*map(_text, range(tasks)), *_LABELS]
    vectors = rng.normal(0, 0.15, (len(strings), _DIMENSIONS))
    for item in range(tasks):
        for answers in _PANEL:
            vectors[item, _LABELS.index(answers[str(item % len(_TEXTS))]["tone"])] += 0.3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    campaign.embedder._cache.put(strings, vectors.astype(np.float32))
