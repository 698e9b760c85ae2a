"""When a figure rests on too few people to be shown. Every page and export asks here."""

from acal.analysis.evaluation import METRICS, Scores

SMALLEST_GROUP = 3
"""The figures of a smaller group would tell of its members, pseudonyms or not."""


def smallest_group(identify: bool) -> int:
    """Where people are named anyway, no group is withheld."""
    return 1 if identify else SMALLEST_GROUP


def withheld_metrics(scores: Scores) -> list[str]:
    """The worst-off metrics, as long as nobody has given enough answers to be ranked."""
    is_ranked = scores.by_annotator["ranked"].any()
    return [] if is_ranked else [name for name in METRICS if name.endswith("_worst")]
