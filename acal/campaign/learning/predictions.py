"""The model's predictions in Label Studio: served on request, and kept on the main tasks.

Both ML backend fronts serve through `predict`. The loop shares a prediction for each task, so that
Label Studio can sort and sample by its score.

After an import, however small, Label Studio recounts every task that has a prediction. That takes
about a second for each thousand, in which other writes to SQLite wait. Writing one task's
prediction holds nobody up, but is some 80 times slower. So a large import waits until nobody is
labelling, and whatever is not imported is written a few tasks at a time.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from acal.campaign.campaign import Campaign, current_config, ordered_questions
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.models import Models
from acal.campaign.workspace import AttachedProject, Workspace
from acal.data.annotations import Floats, Indices, is_blank
from acal.data.distributions import entropy, least_confident, margin
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import Result
from acal.labelstudio.backends import NAME
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.store.rows import now
from acal.store.store import Store

UNTRAINED = "untrained"
"""The model version before there is a model."""
TRAINING_ACTIONS = ("START_TRAINING", "PROJECT_UPDATED")
"""What "Start training" sends; older servers send the second."""
_log = logging.getLogger(__name__)
_RECOUNTED_WHILE_BUSY = 1000
_RECOUNTED_IN_A_LULL = 50_000
_LULL = timedelta(minutes=2)
_TOO_FEW_TO_IMPORT = 50
_NOTICEABLE = 0.05


def as_prediction(
    config: LabelConfig,
    questions: Sequence[Question],
    distributions: Mapping[str, Floats],
    version: str,
) -> dict[str, Any]:
    """`score` is the confidence in the first question, which also leads the result.

    Label Studio drops a prediction's own `meta`, so the figures go into each part of the result.
    """
    labels = {question.name: question.labels for question in questions}
    answers = {name: labels[name][int(distributions[name].argmax())] for name in labels}
    leading = questions[0].name
    controls = {control.name: control for control in config.controls}
    parts: Result = []
    for part in config.result(answers):
        control = controls[part["from_name"]]
        names = [question.name for question in control.questions()]
        known = [name for name in names if name in labels]
        shares = control.shares(
            {n: dict(zip(labels[n], distributions[n], strict=True)) for n in known}
        )
        least_sure = min(known, key=lambda name: distributions[name].max())
        scored = distributions[leading if leading in names else least_sure]
        part["meta"] = {
            "distribution": {label: float(share) for label, share in shares.items()},
            "entropy": float(entropy(scored)),
            "margin": float(margin(scored)),
            "least_confident": float(least_confident(scored)),
            "model_version": version,
        }
        parts.insert(0 if leading in names else len(parts), part)
    return {"result": parts, "score": float(distributions[leading].max()), "model_version": version}


def named_project(workspace: Workspace, name: object) -> AttachedProject | None:
    """The project that a request names, as `id.created`, as an id, or as a project record.

    A request that names none means the only one.
    """
    projects = workspace.projects()
    if name is None and len(projects) == 1:
        return projects[0]
    name = name.get("id") if isinstance(name, Mapping) else name
    return next((p for p in projects if str(name) in (p.uid, str(p.id))), None)


def model_version(project: AttachedProject | None) -> str:
    return (project and project.models.latest_name()) or UNTRAINED


def predict(project: AttachedProject, tasks: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A prediction for each task, with an empty result if it is blank; none without a model."""
    loaded = project.models.served()
    if loaded is None:
        return []
    version, model = loaded
    with project.store() as store:
        config = current_config(store)
    questions = ordered_questions(config, project.settings)
    known = {(question.name, question.labels) for question in model.questions}
    usable = [question for question in questions if (question.name, question.labels) in known]
    if not usable or model.fields != len(config.content({})):
        return []  # The config has changed, and the next version will know it.
    texts = [config.content(task.get("data") or {}) for task in tasks]
    distributions = model.predict(texts)
    predictions: list[dict[str, Any]] = []
    for row, (task, text) in enumerate(zip(tasks, texts, strict=True)):
        if is_blank(text):
            _log.warning("Task %r has no text or image, so it gets no prediction.", task.get("id"))
            predictions.append({"result": [], "score": None, "model_version": version})
        else:
            own = {name: values[row] for name, values in distributions.items()}
            predictions.append(as_prediction(config, usable, own, version))
    return predictions


@dataclass
class Unshared:
    """What the main project lacks. It is put in order once for each scoring, and worked off."""

    scored: Scored
    probabilities: Floats
    missing: Indices
    """The items that have no prediction, the most uncertain first."""
    moved: Indices
    """The items whose prediction is out of date, the furthest first."""
    counts: tuple[int, int]
    """Of the stored predictions. They differ once another process has written any."""


def find_unshared(
    store: Store, campaign: Campaign, models: Models, earlier: Unshared | None
) -> Unshared | None:
    """None while there is no model worth sharing."""
    pool, question = campaign.pool, campaign.question()
    scored = load_scored(models, pool, question)
    # The prior alone would give every task the same score.
    if scored is None or scored.head.weight == 0:
        return None
    counts = store.shared_predictions.counts()
    if earlier and earlier.scored is scored and earlier.counts == counts:
        return earlier
    probabilities = scored.probabilities
    labels, scores = np.array(question.labels)[probabilities.argmax(1)], probabilities.max(1)
    stored = store.shared_predictions.frame().set_index("task_id").reindex(pool.tasks["id"])
    ready, absent = pool.routable & ~np.isnan(scores), stored["label"].isna().to_numpy()
    drift = np.nan_to_num(np.abs(scores - stored["score"].to_numpy(float)), nan=2)
    drift += _NOTICEABLE * (labels != stored["label"].to_numpy())
    missing = np.flatnonzero(ready & absent)
    moved = np.flatnonzero(ready & ~absent & (drift > _NOTICEABLE))
    # Uncertainty sampling serves the lowest scores first, so those matter most.
    missing = missing[np.argsort(scores[missing], kind="stable")]
    moved = moved[np.lexsort((scores[moved], -drift[moved]))]
    return Unshared(scored, probabilities, missing, moved, counts)


def share_predictions(
    studio: Studio, store: Store, campaign: Campaign, unshared: Unshared, most_singly: int
) -> None:
    """Write the next of them."""
    is_first = not unshared.counts[1]
    items, in_bulk = _next_items(campaign, unshared, most_singly)
    if not len(items):
        return
    records = [_record(campaign, unshared, item) for item in items]
    labels = np.array(campaign.question().labels)[unshared.probabilities[items].argmax(1)]
    task_ids = campaign.pool.tasks["id"].to_numpy()[items]
    # Importing appends, so an attempt is noted first, and one that is cut off is never repeated.
    with store.transaction():
        attempted = dict(zip(task_ids.tolist(), labels.tolist(), strict=True))
        rows = store.shared_predictions.note_attempt(attempted)
    if not in_bulk:
        for one in records:
            with suppress(RefusedError):  # The task has just been deleted.
                studio.backends.replace_prediction(one)
    elif not studio.backends.add_predictions(store.project.id, records):
        return  # They will be written singly.
    with store.transaction():
        for row, one in zip(rows, records, strict=True):
            row.score = one["score"]
    unshared.missing = unshared.missing[~np.isin(unshared.missing, items)]
    unshared.moved = unshared.moved[~np.isin(unshared.moved, items)]
    unshared.counts = store.shared_predictions.counts()
    if is_first:
        # Label Studio accepts a version only once it has a prediction of it.
        with suppress(RefusedError):
            studio.projects.use_predictions(store.project.id, NAME)


def _next_items(campaign: Campaign, unshared: Unshared, most_singly: int) -> tuple[Indices, bool]:
    """With whether they are to be imported."""
    if len(unshared.missing) > _TOO_FEW_TO_IMPORT:
        busy = (campaign.answers["created_at"] > now() - _LULL).any()
        room = (_RECOUNTED_WHILE_BUSY if busy else _RECOUNTED_IN_A_LULL) - unshared.counts[0]
        if room > _TOO_FEW_TO_IMPORT:
            return unshared.missing[:room], True
    first = unshared.missing[:most_singly]
    return np.concatenate([first, unshared.moved[: most_singly - len(first)]]), False


def _record(campaign: Campaign, unshared: Unshared, item: int) -> dict[str, Any]:
    question, version = campaign.question(), unshared.scored.version
    shares = {question.name: unshared.probabilities[item]}
    made = as_prediction(campaign.config, [question], shares, version)
    task = int(campaign.pool.item_ids[item])
    return {"task": task, "result": made["result"], "score": made["score"]}
