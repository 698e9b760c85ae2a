"""Prevalence as it is reported: figures, sentences, tables and JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from acal.analysis.slices import Kind
from acal.analysis.tables import Cell, Column, ResultTable, fields_as_json
from acal.data.questions import Question
from acal.errors import Note
from acal.numbers import DASH, count, joined

CAMPAIGN = "campaign"
"""The name in `by` of two campaigns that are compared."""
FEWEST_ITEMS = 30
_LABELS_IN_A_SENTENCE, _LABELS_IN_A_ROW = 3, 6


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval. Without answers it has neither."""

    value: float | None
    ci: tuple[float, float] | None

    @property
    def margin(self) -> float:
        """Half of the interval's width."""
        return (self.ci[1] - self.ci[0]) / 2 if self.ci else 0.5

    @property
    def excludes_zero(self) -> bool:
        return self.ci is not None and (self.ci[0] > 0 or self.ci[1] < 0)

    def as_share(self) -> str:
        return self._text("{:z.1%}")

    def as_points(self) -> str:
        """Of a difference between shares."""
        return self._text("{:+z.1f}", 100, " points")

    def as_number(self, sign: str = "") -> str:
        return self._text(f"{{:{sign}z,.{2 if self.margin > 0.01 else 3}f}}")

    def _text(self, form: str, times: float = 1, unit: str = "") -> str:
        if self.value is None or self.ci is None:
            return DASH
        value, low, high = (form.format(times * number) for number in (self.value, *self.ci))
        return f"{value}{unit} ({low} to {high})"


@dataclass(frozen=True, kw_only=True)
class Figures:
    shares: dict[str, Interval]
    """By label: the share of the team that would choose it, on average over the items."""
    majority: dict[str, Interval]
    """By label: the share of items on which more than half of the team would choose it."""
    mean: Interval | None
    """On a scale. Levels that are not numbers count as 1, 2, 3 and so on."""


@dataclass(frozen=True, kw_only=True)
class Part(Figures):
    """The whole pool, or one part of the items, the team or the work."""

    items: int
    """Those with an answer."""
    pool: int
    """Those that the figures speak of, labelled or not."""
    answers: int
    annotators: int
    thin: bool
    """It has too few answered items, or clusters of them, to conclude much."""


@dataclass(frozen=True, kw_only=True)
class Difference(Figures):
    """`first` less `second`. The intervals allow for every comparison under the name `by`."""

    by: str
    first: str
    second: str
    differs: bool
    """The interval of a share or of the mean excludes 0."""


@dataclass(frozen=True)
class TeamChange:
    """What a difference between two campaigns owes to who did the labelling."""

    shared_annotators: int
    is_same_team: bool
    same_people: Figures | None
    """The difference among those who were on both teams. None if nobody was."""
    effect: Figures
    """The rest of it. If nobody was on both teams: how far two such teams differ by chance."""


@dataclass(frozen=True)
class Weighting:
    attributes: tuple[str, ...]
    effective_annotators: float
    """How many people of equal weight the weighted team is worth (Kish's formula)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Prevalence:
    """How much of a pool the team would give each label of one question."""

    question: Question
    overall: Part
    by: dict[str, dict[str, Part]]
    differences: tuple[Difference, ...]
    team_change: TeamChange | None
    population: Weighting | None
    judges: tuple[str, ...]
    """The models whose labels narrowed the intervals."""
    cluster: str | None
    notes: tuple[Note, ...]
    kinds: dict[str, Kind] = field(repr=False)
    """What each name of `by` cuts."""

    @property
    def sentence(self) -> str:
        """The answer. Of two campaigns, it is the change between them."""
        whole = self.overall
        if not whole.answers:
            return f"There are no answers to {self.question.name} yet."
        if self.team_change:
            return self._change_sentence()
        who = "the weighted team" if self.population else "the team"
        start = f"Over the pool of {count(whole.pool, 'item')},"
        first, *rest = self.commonest(_LABELS_IN_A_SENTENCE)
        if whole.mean:
            most = f', and {whole.shares[first].as_share()} of it would choose "{first}"'
            mean = f"the mean answer of {who} would be {whole.mean.as_number()}"
            return f"{start} {mean}{'' if self.question.bins else most}."
        said = [f'{whole.shares[first].as_share()} of {who} would choose "{first}"']
        said += [f'{whole.shares[label].as_share()} "{label}"' for label in rest]
        return f"{start} {joined(said)}."

    @property
    def team_sentence(self) -> str:
        """Of two campaigns: how much of the change may come from a changed team."""
        if not (change := self.team_change):
            return ""
        if change.is_same_team:
            return "The same people labelled both, so none of that comes from a changed team."
        if change.same_people is None:
            effect = self._leading(change.effect)
            most = (
                f"{effect.margin:.2f}"
                if change.effect.mean
                else f"{100 * effect.margin:.1f} points"
            )
            return (
                "Nobody labelled both, so a change in the items cannot be told from the change of "
                f"team. Two teams of people like these differ by up to {most} by chance alone, "
                "which the interval does not allow for."
            )
        return (
            f"The changed team accounts for {self._changed(change.effect)} of that. For the "
            f"{count(change.shared_annotators, 'annotator')} on both teams, the change is "
            f"{self._changed(change.same_people)}."
        )

    @property
    def basis(self) -> str:
        """What it rests on, in a line."""
        whole, weighted = self.overall, self.population
        people = count(whole.annotators, "annotator")
        if weighted:
            people += f", who are worth {weighted.effective_annotators:.1f} once weighted,"
        judged = f", and the labels of {joined(self.judges)}" if self.judges else ""
        answers, items = count(whole.answers, "answer"), count(whole.items, "item")
        return f"From {answers} by {people} on {items}{judged}."

    @property
    def method(self) -> str:
        """How it was estimated, for a paper."""
        weighted = self.population
        people = (
            f"the annotators were raked to stated shares of {joined(weighted.attributes)} "
            f"(an effective size of {weighted.effective_annotators:.1f})"
            if weighted
            else "every annotator counted equally"
        )
        judged = f" and to the pool's labels from {joined(self.judges)}" if self.judges else ""
        units = f"clusters of items with the same {self.cluster}" if self.cluster else "items"
        return (
            f"Prevalence was estimated from {count(self.overall.answers, 'answer')} with weights "
            f"calibrated to the pool of {count(self.overall.pool, 'item')}{judged}, so that "
            f"{people}. The 95% intervals treat {units} as sampled and annotators as fixed."
        )

    def commonest(self, most: int) -> list[str]:
        """Labels, the most chosen first."""
        shares = self.overall.shares
        return sorted(shares, key=lambda label: -(shares[label].value or 0))[:most]

    def label_table(self) -> ResultTable[str]:
        whole = self.overall
        return ResultTable(
            self.question.labels,
            [
                Column("Label", str),
                Column("Share of the team", lambda label: whole.shares[label].as_share()),
                Column("Items with a majority", lambda label: whole.majority[label].as_share()),
            ],
        )

    def part_table(self, name: str, *, majority: bool = False) -> ResultTable[str]:
        """The shares of the team, or of the items with a majority."""
        parts = self.by[name]

        def part_name(part: str) -> Cell:
            tag = "no answers" if not parts[part].answers else "thin" * parts[part].thin
            return Cell(part, tag=tag, tone="caution")

        def shares(label: str) -> Column[str]:
            return Column(
                label,
                lambda part: (parts[part].majority if majority else parts[part].shares)[
                    label
                ].as_share(),
            )

        size = "People" if self.kinds[name] == "annotators" else "Items"
        mean: Column[str] = Column("Mean", lambda part: _number(parts[part].mean))
        return ResultTable(
            list(parts),
            [
                Column(name, part_name),
                Column(
                    size,
                    lambda at: count(parts[at].items if size == "Items" else parts[at].annotators),
                ),
                Column("Answers", lambda part: count(parts[part].answers), is_minor=True),
                *([mean] if self.overall.mean and not majority else []),
                *map(shares, self._shown_labels()),
            ],
        )

    def difference_table(self, name: str) -> ResultTable[Difference]:
        """The clear differences come first."""

        def pair(row: Difference) -> Cell:
            tag = "differs" if row.differs else "not clear"
            return Cell(
                f"{row.first} less {row.second}",
                tag=tag,
                tone="caution" if row.differs else "plain",
            )

        def shares(label: str) -> Column[Difference]:
            return Column(label, lambda row: row.shares[label].as_points())

        rows = sorted(
            (row for row in self.differences if row.by == name), key=lambda r: not r.differs
        )
        mean: Column[Difference] = Column("Mean", lambda row: _number(row.mean, "+"))
        means = [mean] if self.overall.mean else []
        return ResultTable(
            rows, [Column("Difference", pair), *means, *map(shares, self._shown_labels())]
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON."""
        return {
            "question": self.question.name,
            **fields_as_json(self.question, "scale", "labels"),
            **fields_as_json(self, "sentence", "overall", "by", "differences", "team_change"),
            **fields_as_json(self, "population", "judges", "cluster", "method", "notes"),
        }

    def _shown_labels(self) -> Iterator[str]:
        shown = self.commonest(_LABELS_IN_A_ROW)
        return (label for label in self.question.labels if label in shown)

    def _change_sentence(self) -> str:
        change, parts = self._change, self.by[CAMPAIGN]
        was, now = (self._leading(parts[name]) for name in (change.second, change.first))
        what, worded = f'The share of the team that would choose "{self._moved}"', Interval.as_share
        if change.mean:
            what, worded = "The team's mean answer", Interval.as_number
        verdict = "a change of" if change.differs else "no clear change, at"
        return (
            f"{what} was {worded(was)} in {change.second} and is {worded(now)} in {change.first}: "
            f"{verdict} {self._changed(change)}."
        )

    @property
    def _change(self) -> Difference:
        return next(row for row in self.differences if row.by == CAMPAIGN)

    @property
    def _moved(self) -> str:
        """The label that changed most, and of two the rarer."""
        shares = self._change.shares
        rarest = self.commonest(len(shares))[::-1]
        return max(rarest, key=lambda label: round(abs(shares[label].value or 0), 6))

    def _leading(self, figures: Figures) -> Interval:
        return figures.mean or figures.shares[self._moved]

    def _changed(self, figures: Figures) -> str:
        return _number(figures.mean, "+") if figures.mean else self._leading(figures).as_points()


def _number(figure: Interval | None, sign: str = "") -> str:
    return figure.as_number(sign) if figure else DASH
