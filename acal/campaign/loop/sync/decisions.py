"""A decision as it stands in the main project: written by acal, and open to change there."""

from typing import Any

from acal.campaign.loop import marks
from acal.data.label_config import LabelConfig
from acal.data.results import chosen_values
from acal.labelstudio.tasks import StudioTask
from acal.store.tasks import Decision, Task

Standing = tuple[Decision | None, dict[str, str] | None, bool]
"""The decision, its final labels, and whether the task is discarded on top of it."""


def decision_mark(task: Task) -> dict[str, Any]:
    """For the task's `meta`. A final label is an annotation, except under a discard."""
    decision, labels, discarded = stored_standing(task)
    mark: dict[str, Any] = {Decision.DISCARDED: True} if discarded else {}
    if decision == Decision.DISAGREEMENT:
        mark[decision] = True
    elif decision == Decision.FINAL and discarded:
        mark[decision] = labels
    return mark


def stored_standing(task: Task) -> Standing:
    discarded = task.decision == Decision.DISCARDED
    decision = task.decision_before_discard if discarded else task.decision
    return Decision(decision) if decision else None, task.final_labels, discarded


def found_standing(task: Task, found: StudioTask, config: LabelConfig) -> Standing:
    """What Label Studio shows. Where that agrees with the store, it is `stored_standing`."""
    mark, (decision, labels, _) = marks.mark_in(found.meta), stored_standing(task)
    discarded = bool(mark.get(Decision.DISCARDED))
    if mark.get(Decision.DISAGREEMENT):
        return Decision.DISAGREEMENT, None, discarded
    if isinstance(covered := mark.get(Decision.FINAL), dict):
        return Decision.FINAL, covered, discarded
    if discarded:
        return decision, labels, True
    final = next(filter(marks.is_final, found.annotations), None)
    if final is None:
        return None, None, False
    shown = config.answers(chosen_values(final.result))
    # A result can say more than the labels that it was made from, or be for an earlier config.
    if labels and shown == config.answers(chosen_values(config.result(labels))):
        return Decision.FINAL, labels, False
    return (Decision.FINAL, shown, False) if shown else (None, None, False)
