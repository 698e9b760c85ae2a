"""Exports a model with a card that says what it predicts, from whom, and how well."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from acal.analysis.camps import camp_name
from acal.analysis.division import split_team
from acal.data.annotations import Annotations, Votes, is_blank
from acal.data.fields import MediaField, TextField
from acal.errors import AcalError, Use
from acal.formats.markdown import escape, table
from acal.model.content import ContentModel
from acal.model.embeddings import Embedder
from acal.model.exported import TeamHead, columns_of, without_paths, write_model
from acal.model.heads import Head
from acal.model.language import in_english
from acal.model.spec import ModelSpec
from acal.model.training import Model, train


@dataclass(frozen=True)
class Origin:
    """What a model learned from."""

    source: str
    """Such as "a file of annotations"."""
    items: int
    answers: int
    annotators: int
    by_workload: bool
    """Whether an annotator counts by their number of answers, or everyone equally."""


def train_and_export(annotations: Annotations, spec: ModelSpec, folder: Path) -> list[TeamHead]:
    """Learn every question of a data set that has answers."""
    texts = annotations.texts()
    votes = [v for q in annotations.questions if len(v := annotations.votes(q.name))]
    labelled = np.unique([item for question in votes for item in question.item.tolist()])
    if all(is_blank(texts[item]) for item in labelled):
        raise AcalError(
            "No item has both a text and an answer, so there is nothing to learn from.",
            Use("Name the texts", text_columns=...),
            Use("If they are in another file, name it", items=...),
        )
    # A file names no team, so the model speaks for the answers that it holds.
    answers = sum(question.annotator_counts().sum(axis=1) for question in votes)
    team = dict(zip(votes[0].annotator_ids, np.asarray(answers, dtype=float), strict=True))
    spec = spec.for_language(english=in_english(texts))
    embedder = Embedder(spec.embedder, None)
    model = train(texts, votes, spec, embedder, team=team)
    people, most = int(np.count_nonzero(answers)), max(map(len, votes))
    origin = Origin("a file of annotations", len(labelled), most, people, by_workload=True)
    fields = [TextField(column, "paragraphs") for column in annotations.text_columns]
    return export(model, votes, fields, origin, folder)


def export(
    model: Model,
    votes: Sequence[Votes],
    fields: Sequence[TextField | MediaField],
    origin: Origin,
    folder: Path,
) -> list[TeamHead]:
    """Write the model without its annotators. The `votes` only show who is in which camp."""
    by_name = {question.question.name: question for question in votes}
    heads = [
        TeamHead.of(head, _camp_members(head, by_name.get(name)))
        for name, head in model.heads.items()
    ]
    card = _card(without_paths(model.content), heads, columns_of(fields), origin)
    write_model(folder, model.content, heads, fields, card)
    return heads


def _camp_members(head: Head, votes: Votes | None) -> dict[str, list[str]]:
    if votes is None or not head.knows_people:
        return {}
    split, modelled = split_team(votes), set(head.annotator_ids)
    people = list(zip(votes.annotator_ids, split.camp, strict=True))
    return {
        camp_name(number): [name for name, camp in people if camp == number and name in modelled]
        for number in range(split.camps if split.camps > 1 else 0)
    }


def _card(
    content: ContentModel, heads: Sequence[TeamHead], columns: Sequence[str], origin: Origin
) -> str:
    counted = "by their number of answers" if origin.by_workload else "equally"
    rows = [
        [
            escape(h.question.name),
            _shares(h),
            _figure(h.validation_js),
            _figure(h.prior_js),
            _camps(h),
        ]
        for h in heads
    ]
    header = [
        "Question",
        "Labels, with the team's usual shares",
        "JS",
        "JS of the usual shares",
        "Camps",
    ]
    blind = [escape(head.question.name) for head in heads if not head.weight]
    paragraphs = [
        "---\nlibrary_name: acal\ntags: [soft-labels, perspectivism]\n---",
        "# A model of a team's judgements",
        "For a new item, this model predicts how one team of annotators would divide among the "
        f"labels. It reads {', '.join(map(escape, columns))}.",
        "## Use",
        "    acal predict FOLDER texts.csv -o predictions.csv",
        '```python\nimport acal\n\nacal.load_model("FOLDER").predict(texts)\n```',
        "It needs acal, and no server or network.",
        "## Training",
        f"It learned from {origin.source}: {origin.answers:,} answers to {origin.items:,} items "
        f"by {origin.annotators:,} annotator(s), who count {counted}. acal {version('acal')} wrote "
        f"it on {datetime.now(UTC):%Y-%m-%d}.",
        "\n".join(f"- {part}" for part in _parts(content)),
        "## Quality",
        table(header, rows),
        "JS is the Jensen-Shannon divergence, in nats, between the predicted and the observed "
        "shares of items that were held out; lower is better. Those items also calibrated the "
        "model, so test it on your own data with `acal evaluate --predictions`.",
        f"**The content did not help with {', '.join(blind)}.** There every item gets the team's "
        "usual shares." * bool(blind),
        "## Limits",
        "- It speaks for this team, under their instructions, on items like theirs. Other people "
        "may judge otherwise, and the likeliest label is no ground truth.\n"
        "- It holds no annotator's name, id, answers or own parameters. A camp is stored only as "
        "a whole. A model of very few people still shows how they judge.\n"
        "- It holds no item as such, but its weights and embeddings derive from the items, and "
        "can reveal some of their content. Share it only as far as you could share those.\n"
        "- The pretrained models keep their own licences.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _parts(content: ContentModel) -> list[str]:
    used, images, parts = content.used, content.embedder.images, []
    if used.kernel and content.fields > (images.fields if images else 0):
        parts.append(f"A regression on sentence embeddings from {escape(content.spec.embedder)}.")
    if used.kernel and images:
        parts.append(f"A regression on image embeddings from {escape(images.name)}.")
    if used.words:
        parts.append("A regression on hashed words, pairs of words and pieces of words.")
    if used.network:
        parts.append(f"A fine-tuned copy of {escape(content.spec.encoder)}.")
    return parts


def _shares(head: TeamHead) -> str:
    shares = zip(head.question.labels, head.prior, strict=True)
    return ", ".join(f"{escape(label)} {share:.0%}" for label, share in shares)


def _figure(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.4f}"


def _camps(head: TeamHead) -> str:
    return (
        ", ".join(f"{name} ({c.annotators} annotators)" for name, c in head.camps.items())
        or "none found"
    )
