"""What a budget can show, before anyone has answered."""

import math

from acal.analysis.figure import Z
from acal.analysis.replacement import FEWEST_ITEMS
from acal.analysis.splitting import FEWEST_ANNOTATORS, SURE_ANSWERS

TYPICAL_ALPHA = 0.4
YES_NO_PENALTY = 1.2
"""Alpha varies so much more on a yes/no question than the intraclass correlation does."""
WIDE_ALPHA_MARGIN = 0.1


def alpha_margin(items: int, overlap: int) -> float:
    """Half the width of alpha's 95% interval on a typical question, by Fisher's formula."""
    if items < 2 or overlap < 2:
        return math.inf
    spread = (1 - TYPICAL_ALPHA) * (1 + (overlap - 1) * TYPICAL_ALPHA)
    return Z * spread * math.sqrt(2 * YES_NO_PENALTY / (overlap * (overlap - 1) * (items - 1)))


def what_it_can_show(
    *, tasks: int, answers: int, team: int, sample_tasks: int, sample_overlap: int
) -> list[str]:
    """Sentences on the figures that this campaign is too small for; none if it is large enough.

    `answers` is the whole budget. A `team` of 0 is not known yet.
    """
    if not tasks:
        return []
    said = []
    overlap = min(sample_overlap, team or sample_overlap)
    margin = alpha_margin(sample_tasks, overlap)
    if margin >= 0.5:
        said.append("The random sample is too small to say how far people agree.")
    elif margin > WIDE_ALPHA_MARGIN:
        said.append(
            f"The random sample of {sample_tasks:,} tasks will give agreement to about "
            f"\N{PLUS-MINUS SIGN}{margin:.2f}: enough to tell low from high, but not to compare "
            "two close figures."
        )
    if answers < 2 * tasks:
        said.append(
            f"With {answers:,} answers for {tasks:,} tasks, many tasks get one answer or none, "
            "so they will not show how the team splits."
        )
    if team >= FEWEST_ANNOTATORS and answers < SURE_ANSWERS * team:
        said.append(
            f"Each person gives about {answers // team:,} answers. Camps of opinion may not show "
            f"below {SURE_ANSWERS} a person."
        )
    if team > 1 and (each := sample_tasks * overlap // team) < FEWEST_ITEMS:
        said.append(
            f"Each person answers about {each:,} tasks of the random sample. Testing whether a "
            f"model can replace them takes {FEWEST_ITEMS}."
        )
    return said
