"""Adding outside models' labels to a project from a file, and removing them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acal.campaign.judges import PoolJudges, as_stored
from acal.campaign.learning.training import retrain
from acal.campaign.pool import SOURCE_ID
from acal.campaign.workspace.project import AttachedProject
from acal.errors import AcalError
from acal.formats.predictions import read_judges


def import_judges(project: AttachedProject, files: Sequence[Path]) -> list[str]:
    """Keep the labels; a model's new label for a task replaces its old one. Says what was done.

    A table names tasks by their id in Label Studio, or by the id that they were imported with.
    """
    with project.locked():
        campaign = project.campaign()
        if not campaign.questions:
            raise AcalError(
                "The labelling config has no question that a model's label could answer."
            )
        pool = campaign.pool
        own_ids = zip(pool.data_field(SOURCE_ID), pool.item_ids, pool.flag("deleted"), strict=True)
        source_ids = {str(own): task for own, task, gone in own_ids if own is not None and not gone}
        found = read_judges(files, campaign.questions, pool.item_ids, source_ids)
        task_ids, told = pool.tasks["id"].to_numpy(), []
        with project.store() as store:
            for judges in found.values():
                question, stored = judges.question, store.judges.from_files()
                for name, rows, new in zip(
                    judges.names, judges.probabilities, judges.covered, strict=True
                ):
                    earlier = [stored[name]] if name in stored else []
                    if before := PoolJudges.of(earlier, pool).on(question):
                        rows = np.where(new[:, None], rows, before.probabilities[0])
                    kept = rows.any(axis=1)
                    by_task = dict(
                        zip(task_ids[kept].tolist(), rows[kept].round(6).tolist(), strict=True)
                    )
                    labels = earlier[0].labels if earlier else {}
                    store.judges.put(name, labels | {question.name: as_stored(question, by_task)})
                    about = f" on {question.name!r}" * (len(campaign.questions) > 1)
                    told.append(f"Imported {name}'s labels{about} for {new.sum():,} tasks.")
            retrain(store, project.models)
    return [*told, *dict.fromkeys(note for judges in found.values() for note in judges.notes)]


def remove_judge(project: AttachedProject, name: str) -> str:
    with project.locked(), project.store() as store:
        if judge := store.judges.from_files().get(name):
            store.judges.delete(judge)
            retrain(store, project.models)
            return f"The labels that were imported for {name} are removed."
        if name in store.judges.in_studio():
            raise AcalError(
                f"The labels of {name} are predictions in Label Studio. Delete that model version "
                "there, under the project's Settings, Predictions."
            )
        names = ", ".join(store.judges.from_files()) or "none"
        raise AcalError(f"No labels were imported for a model {name!r}. Those there are: {names}.")
