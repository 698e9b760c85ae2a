"""The rules of a campaign."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """What the planner may spend, and how it chooses. docs/settings.md explains each field."""

    sample_strategy: str = "precision"
    annotator_strategy: str = "perspective"
    min_annotations: int = 1
    max_annotations: int = 5
    budget: int | None = None
    irr_percent: float = 10
    irr_annotators: int = 3
    inbox_depth: int = 20
    expiry_hours: float = 48
    max_load: float | None = 2
    stop_width: float | None = None
    balance_groups: bool = False
    seed: int = 0
    expected_annotators: int = 0
    """How many are still to arrive. Their share of the budget and of the sample waits for them."""
    first_release: bool = False
    """Attached under the first release, whose default budget and random sample it keeps."""
