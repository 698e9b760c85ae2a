"""What columns are usually called."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.formats.cells import listing


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its letter case and punctuation: "Item ID" and "item_id" are one."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def keys(names: str) -> frozenset[str]:
    return frozenset(map(key, names.split()))


@dataclass(frozen=True)
class Role:
    """What a column is for. `tiers` are its usual names, the surest first."""

    content: str
    flag: str
    tiers: tuple[frozenset[str], ...]

    def __contains__(self, name: str) -> bool:
        return any(key(name) in tier for tier in self.tiers)

    def find(self, source: str, columns: Iterable[str], given: str | None = None) -> str | None:
        """The column that plays this role, if any. Two with an equal claim are refused."""
        columns = list(columns)
        if given is not None:
            return named(source, columns, given, self.flag)
        for tier in self.tiers:
            found = [name for name in columns if key(name) in tier]
            if len(found) > 1:
                raise AcalError(
                    f"{source}: each of the columns {listing(found)} could hold {self.content}. "
                    f"Name the right one with {self.flag}, or rename the others."
                )
            if found:
                return found[0]
        return None

    def missing(self, source: str, columns: Iterable[str]) -> AcalError:
        return AcalError(
            f"{source}: cannot tell which column holds {self.content}. "
            f"Name it with {self.flag}. The columns are {listing(columns, 20)}."
        )


def lookup(columns: Iterable[str], name: str) -> str | None:
    """The column with this name, exactly or else in another spelling."""
    columns = list(columns)
    alike = (column for column in columns if key(name) and key(column) == key(name))
    return name if name in columns else next(alike, None)


def named(source: str, columns: Iterable[str], name: str, flag: str) -> str:
    """The column that the user asked for."""
    columns = list(columns)
    if (found := lookup(columns, name)) is None:
        raise AcalError(
            f"{source} has no column {name!r}. Give {flag} one of {listing(columns, 20)}."
        )
    return found


ITEM = Role(
    "the item ids",
    "--item-column",
    (
        keys("item_id"),
        keys("task_id text_id comment_id tweet_id sentence_id instance_id example_id sample_id"),
        keys("doc_id document_id post_id unit_id message_id review_id utterance_id pair_id"),
        keys("item task unit instance example hit_id"),
        keys("id"),
        keys("uid subject subject_id sample doc case case_id"),
    ),
)
ANNOTATOR = Role(
    "the annotators",
    "--annotator-column",
    (
        keys("annotator_id"),
        keys("rater_id worker_id coder_id labeler_id labeller_id judge_id completed_by"),
        keys("annotator rater worker coder labeler labeller judge performer annotated_by"),
        keys("annotator_email rater_email worker_email annotator_name rater_name coder_name"),
        keys("participant participant_id respondent respondent_id reviewer reviewer_id observer"),
        keys("assessor assessor_id evaluator evaluator_id turker turker_id prolific_pid"),
        keys("user_id"),
        keys("user username email email_address"),
    ),
)
PERHAPS_AUTHORS = keys("user user_id username email email_address")
"""These may name the writer of a text rather than its annotator."""
LABEL = Role(
    "the labels",
    "--label-column",
    (
        keys("label"),
        keys("labels annotation rating choice judgement judgment vote q_overall"),
        keys("answer"),
        keys("class category code score value sentiment stance"),
    ),
)
TEXT = Role(
    "the texts",
    "--text-column",
    (
        keys("text"),
        keys("tweet_text comment_text review_text post_text item_text full_text sentence"),
        keys("tweet content body utterance message post review document passage dialogue"),
        keys("comment headline prompt"),
    ),
)
ROLES = (ITEM, ANNOTATOR, LABEL, TEXT)

TEXT_PREFIX = "text."
ATTRIBUTE_PREFIX = "annotator."
"""These mark texts and annotators' attributes whose own names would not give them away."""


@dataclass(frozen=True)
class Choices:
    """What the user said about the files."""

    items: tuple[str, ...] = ()
    """The columns that together identify an item."""
    annotators: tuple[str, ...] = ()
    """One column of annotator ids, or the several columns of a wide table."""
    labels: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    question: str | None = None
    config: LabelConfig | None = None
    per_file: bool | None = None
    """Whether each file is another annotator's; None leaves that to the evidence."""
    several_files: bool = False

    @property
    def may_be_anonymous(self) -> bool:
        """Whether a file can stand for its annotator."""
        return self.several_files if self.per_file is None else self.per_file

    def names(self) -> frozenset[str]:
        return frozenset(map(key, (*self.items, *self.labels, *self.annotators, *self.texts)))

    def refuse(self, source: str, layout: str, *roles: Role) -> None:
        """Refuse a flag that a layout with fixed columns cannot obey."""
        given = {ITEM: self.items, ANNOTATOR: self.annotators, LABEL: self.labels}
        if role := next((role for role in roles if given[role]), None):
            raise AcalError(
                f"{source} is {layout}, which fixes {role.content}. Leave out {role.flag}."
            )
