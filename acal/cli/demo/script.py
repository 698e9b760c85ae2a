"""What the demo plays: the tasks, and what each annotator will answer."""

import re
from dataclasses import dataclass
from xml.sax.saxutils import quoteattr

from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.errors import AcalError

_MOST_ANNOTATORS = 12


@dataclass(frozen=True)
class Script:
    title: str
    config: LabelConfig
    tasks: dict[str, dict[str, str]]
    """Each task's data, by item id."""
    answers: dict[str, dict[str, dict[str, str]]]
    """By annotator, item id and question. Nobody is asked about an item missing here."""
    ordinal: tuple[str, ...]
    notice: str
    """Whose labels these are."""


def script_of(annotations: Annotations, source: str, most_tasks: int) -> Script:
    """A real data set's first question, cut to a size that one machine replays in minutes."""
    if not annotations.text_columns:
        raise AcalError(f"{source} has no texts to show. Give them with --items and --text-column.")
    question, rows = annotations.question(), annotations.rows()
    texts = dict(zip(annotations.items.index, annotations.texts(), strict=True))
    rows = rows[
        rows["item_id"].isin([item for item, text in texts.items() if "".join(text).strip()])
    ]
    busiest = rows["annotator_id"].value_counts().index[:_MOST_ANNOTATORS]
    rows = rows[rows["annotator_id"].isin(busiest)]
    rows = rows[rows["item_id"].isin(rows["item_id"].unique()[:most_tasks])]
    columns = annotations.text_columns
    fields = ["text"] if len(columns) == 1 else [f"text_{n + 1}" for n in range(len(columns))]
    name = _plain_name(question.name, "_") or "label"
    shown = "".join(
        f'<Header size="5" value={quoteattr(column.replace("$", ""))}/>'
        f'<Text name="_{field}" value="${field}"/>'
        for column, field in zip(columns, fields, strict=True)
    )
    options = "".join(f"<Choice value={quoteattr(label)}/>" for label in question.labels)
    choices = f'<Choices name="{name}" toName="_{fields[-1]}" showInline="true">{options}</Choices>'
    answers: dict[str, dict[str, dict[str, str]]] = {}
    for annotator, own in rows.groupby("annotator_id", sort=True):
        account = _plain_name(str(annotator).partition("@")[0].lower(), "-") or "annotator"
        account += f"-{len(answers)}" if account in answers else ""
        labels = zip(own["item_id"], own["label"], strict=True)
        answers[account] = {item: {name: label} for item, label in labels}
    items = rows["item_id"].unique()
    return Script(
        title=f"Replay of {source}"[:50],
        config=LabelConfig.parse(f"<View>{shown}{choices}</View>"),
        tasks={item: dict(zip(fields, texts[item], strict=True)) for item in items},
        answers=answers,
        ordinal=() if question.scale == "nominal" else (name,),
        notice=(
            f"The labels are those of {source}, replayed: {len(items):,} of its "
            f"{len(texts):,} items, and {len(answers)} of its "
            f"{len(annotations.annotators):,} annotators."
        ),
    )


def _plain_name(name: str, joiner: str) -> str:
    return joiner.join(re.findall(r"[A-Za-z0-9]+", name))
