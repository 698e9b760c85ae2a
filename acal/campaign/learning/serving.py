"""The prediction service behind both ML backend fronts."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from acal.campaign.config import current_config, ordered_questions
from acal.campaign.learning.predictions import as_prediction
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.model.trained import is_blank

UNTRAINED = "untrained"
"""The model version before there is a model."""

TRAINING_ACTIONS = ("START_TRAINING", "PROJECT_UPDATED")
"""What "Start training" sends; older servers send the second."""

_log = logging.getLogger(__name__)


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


def request_training(project: AttachedProject) -> None:
    with project.store() as store:
        store.project.request_training()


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
