"""The settings that routing reads. A campaign's settings extend them, and a simulation sets them.

A setting is declared once, as a field. `acal.toml`, `acal set` and the dashboard's form follow.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

LARGEST = 1_000_000_000
"""A limit for numbers that have none of their own."""


Topic = Literal[
    "Goal", "Strategies", "Budget", "Workload", "Agreement", "Pay", "People and Label Studio"
]
Goal = Literal["tasks", "pool"]


@dataclass(frozen=True)
class Shown:
    """Marks a setting that may be changed in a browser. It must name no code or file to load."""

    topic: Topic
    title: str
    explanation: str = ""
    """In place of the field's description."""


def unset(value: object) -> object:
    # TOML has no null.
    is_unset = isinstance(value, str) and value.strip().lower() in ("", "auto", "off")
    return None if is_unset else value


OptionalInt = Annotated[int | None, BeforeValidator(unset)]
OptionalFloat = Annotated[float | None, BeforeValidator(unset)]
OptionalName = Annotated[str | None, BeforeValidator(lambda value: value or None)]
StrategyName = Annotated[str, AfterValidator(lambda name: name.strip())]


class Policy(BaseModel):
    """What the planner may spend, and how it chooses."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    goal: Annotated[
        Goal,
        Shown(
            "Goal",
            "What you need",
            "Tasks is the team's split on each task. Pool is each label's prevalence in the whole "
            "pool, from one answer each to a random part of the tasks.",
        ),
    ] = Field(
        default="tasks",
        description='"tasks" for the split on each task, or "pool" for prevalence to a margin.',
    )
    margin: Annotated[float, Shown("Goal", "Margin, in points")] = Field(
        default=3,
        ge=0.1,
        le=25,
        description="For the pool: how far a label's share may be off, in percentage points.",
    )
    margin_by: Annotated[OptionalName, Shown("Goal", "Margin for each value of")] = Field(
        default=None,
        description="For the pool: a data field, such as system, for each of whose values the "
        "margin must hold.",
    )
    sample_strategy: Annotated[
        StrategyName,
        Shown(
            "Strategies",
            "Which tasks come next",
            "Precision asks where an answer most sharpens the picture of the team. Entropy, margin "
            "and least-confident pick what the model is unsure of.",
        ),
    ] = Field(default="precision", description="Which tasks come next.")
    annotator_strategy: Annotated[
        StrategyName,
        Shown(
            "Strategies",
            "Who labels each",
            "Perspective asks the person whose answer tells most. Semantic diversity varies what "
            "each reads; the others, but for random, seek out views that are missing.",
        ),
    ] = Field(default="perspective", description="Who labels each.")
    budget: Annotated[OptionalInt, Shown("Budget", "Budget")] = Field(
        default=None,
        ge=0,
        le=LARGEST,
        description='New answers to pay for. "auto" is at most 3 a task, random sample included, '
        "or for the pool what the margin takes.",
    )
    min_annotations: Annotated[int, Shown("Budget", "Fewest answers a task")] = Field(
        default=1, ge=0, le=LARGEST, description="Answers that every task gets."
    )
    max_annotations: Annotated[int, Shown("Budget", "Most answers a task")] = Field(
        default=5, ge=1, le=LARGEST, description="The most answers that a task gets."
    )
    stop_width: Annotated[OptionalFloat, Shown("Budget", "Stop early at")] = Field(
        default=None,
        gt=0,
        le=1,
        description="A task gets no more answers once the intervals of its label shares are "
        "this narrow.",
    )
    irr_percent: Annotated[float, Shown("Agreement", "Random sample, in percent")] = Field(
        default=10, ge=0, le=100, description="The share of tasks in the random sample."
    )
    irr_annotators: Annotated[int, Shown("Agreement", "Answers for a sampled task")] = Field(
        default=3, ge=2, le=LARGEST, description="Answers for each task of the random sample."
    )
    inbox_depth: Annotated[int, Shown("Workload", "Inbox depth")] = Field(
        default=20, ge=1, le=1000, description="Open tasks kept in each inbox."
    )
    expiry_hours: Annotated[float, Shown("Workload", "Expiry, in hours")] = Field(
        default=48, gt=0, le=LARGEST, description="Work left this long may go to someone else."
    )
    max_load: Annotated[OptionalFloat, Shown("Workload", "Largest load")] = Field(
        default=2,
        ge=1,
        le=LARGEST,
        description='The most for one person, in fair shares, or "off".',
    )
    daily_cap: Annotated[OptionalInt, Shown("Workload", "Daily cap")] = Field(
        default=None,
        ge=1,
        le=LARGEST,
        description="The most tasks that one person sees in 24 hours.",
    )
    eligibility_field: Annotated[
        OptionalName, Shown("People and Label Studio", "Eligibility field")
    ] = Field(
        default=None,
        description="A data field, such as language. A task with a value there goes only to "
        "people who have that value in their attribute of the same name.",
    )
    balance_by: Annotated[OptionalName, Shown("People and Label Studio", "Balance by")] = Field(
        default=None,
        description="An attribute, such as age, by which each task's people mirror the team.",
    )
    seed: int = Field(default=0, ge=0, description="Fixes the random sample and the test set.")

    @property
    def balance_groups(self) -> bool:
        return self.balance_by is not None


DEFAULT_POLICY = Policy()
