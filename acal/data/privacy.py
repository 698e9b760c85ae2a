"""When a figure rests on too few people to be shown. Every page and export asks here."""

SMALLEST_GROUP = 3
"""The figures of a smaller group would tell of its members, pseudonyms or not."""


def smallest_group(identify: bool) -> int:
    """Where people are named anyway, no group is withheld."""
    return 1 if identify else SMALLEST_GROUP
