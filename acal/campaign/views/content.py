"""What the model cannot read of the pool, each as a sentence with its fix."""

from collections import defaultdict

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.workspace.models import Models

_REASONS_SHOWN = 3
_TASKS_SHOWN = 5


def skipped_images(campaign: Campaign, models: Models) -> list[str]:
    """The commonest reasons why images were skipped, with some of the tasks."""
    if not (images := models.embedder_of(campaign).images):
        return []
    pool = campaign.pool
    links = {item: pool.contents[item][-images.fields :] for item in np.flatnonzero(pool.in_use)}
    problems = images.problems([link for own in links.values() for link in own])
    tasks: dict[str, list[str]] = defaultdict(list)
    for item, own in links.items():
        for reason in {problems[link] for link in own if link in problems}:
            tasks[reason].append(pool.item_ids[item])
    return [
        f"The model skipped an image in {len(ids):,} task(s), such as "
        f"{', '.join(ids[:_TASKS_SHOWN])}; they are still routed. {reason}"
        for reason, ids in sorted(tasks.items(), key=lambda pair: -len(pair[1]))[:_REASONS_SHOWN]
    ]
