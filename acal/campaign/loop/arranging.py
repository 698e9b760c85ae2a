"""Which copies an inbox needs, so that its stream serves the right tasks in the right order.

Label Studio serves open copies in the order of their ids, which cannot be changed. So for an
urgent task to come next, the copies before it are withdrawn and written again behind it.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from acal.store.inboxes import Copy


@dataclass(frozen=True)
class InboxChanges:
    new: list[int]
    """The tasks that need a new copy, in order."""
    rewritten: list[Copy]
    """Copies that are outdated, or withdrawn and wanted again."""
    surplus: list[Copy]
    overtaken: list[Copy]
    """Wanted, but in the way of an urgent task. Their tasks are among the `new`."""
    brings_urgent: bool

    @property
    def only_top_up(self) -> bool:
        others = self.rewritten or self.surplus or self.overtaken or self.brings_urgent
        return bool(self.new) and not others


def arrange(
    wanted: Sequence[int],
    urgent: Collection[int],
    open_copies: Sequence[Copy],
    withdrawn: Sequence[Copy],
) -> InboxChanges:
    """`wanted` and `urgent` are task ids. A copy with a draft keeps its place."""
    preferred = sorted((*open_copies, *withdrawn), key=lambda c: (c.open, c.has_draft, c.studio_id))
    best = {copy.task_id: copy for copy in preferred}
    places = [
        best[task].studio_id if task in best else math.inf for task in wanted if task in urgent
    ]
    last_urgent = max(places, default=0)
    found = {task: best[task] for task in wanted if task in best}
    in_the_way = {
        task: copy
        for task, copy in found.items()
        if task not in urgent and copy.studio_id < last_urgent and not copy.has_draft
    }
    # The first of them may be on screen. If so it is answered there, long before it comes again.
    on_screen = min(in_the_way, key=lambda task: in_the_way[task].studio_id, default=None)
    new = [task for task in wanted if task not in found or task in in_the_way]
    return InboxChanges(
        new=sorted(new, key=lambda task: (task not in urgent, task == on_screen)),
        rewritten=[
            copy
            for task, copy in found.items()
            if task not in in_the_way and (copy.outdated or not copy.open)
        ],
        surplus=[copy for copy in open_copies if copy not in found.values()],
        overtaken=[copy for copy in in_the_way.values() if copy.open],
        brings_urgent=any(task in urgent for task in new),
    )
