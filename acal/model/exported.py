"""A model that leaves the campaign: one folder, with all that it needs and nobody's identity.

The folder holds JSON, safetensors and a card, so nothing is unpickled. acal-model.json has the
format number and the checksums. team.json has the questions, the usual shares, the camps and the
fields. The content model is saved as in a version, beside embedder/ and image-encoder/.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv, softmax

from acal.data.annotations import Floats, Text
from acal.data.distributions import entropy
from acal.data.fields import MediaField, TextField
from acal.data.privacy import SMALLEST_GROUP
from acal.data.questions import Question
from acal.errors import AcalError, Action, Do
from acal.files import replacing
from acal.model.calibration import fit_link
from acal.model.content import (
    ContentModel,
    content_files,
    load_content,
    read_settings,
)
from acal.model.embeddings import Embedder
from acal.model.heads import Head, base_logits, blend, content_priors, side_shares
from acal.model.hub import SENTENCE_FILES, checksum, locate, model_files
from acal.model.images import ImageEmbedder
from acal.model.perspective import INTERVAL

FORMAT = 2
_MOST_ITEMS = 300
_MOST_ANNOTATORS = 100
_LINK_SLACK = 30.0
_ITEMS_PER_PASS = 4096
_MANIFEST, _TEAM, _CARD = "acal-model.json", "team.json", "README.md"
_EMBEDDER, _IMAGE_ENCODER = "embedder", "image-encoder"
_MOST_IMAGE_BYTES = 100 * 1024**2


@dataclass(frozen=True, eq=False)
class CampLink:
    annotators: int
    link: Floats
    """From the terms of the team's and its sides' shares to the camp's logits."""


@dataclass(frozen=True, eq=False)
class TeamHead:
    """One question's way from logits to the shares of the team and its camps, and of no person."""

    question: Question
    prior: Floats
    weight: float
    concentration: float
    """How many answers a prediction is worth."""
    validation_js: float | None
    prior_js: float | None
    camps: dict[str, CampLink]
    side_priors: Floats

    @classmethod
    def of(cls, head: Head, camps: Mapping[str, Sequence[str]]) -> Self:
        """`camps` has annotators' ids by camp. One so small that it names people is left out."""
        large = {name: ids for name, ids in camps.items() if len(ids) >= SMALLEST_GROUP}
        learned = {name: CampLink(len(ids), _link(head, ids)) for name, ids in large.items()}
        figures = head.concentration, head.validation_js, head.prior_js
        return cls(head.question, head.prior, head.weight, *figures, learned, head.side_priors)

    def team(self, logits: Floats) -> Floats:
        return blend(self.prior, self.weight, logits)

    def camp(self, name: str, logits: Floats) -> Floats:
        terms = _terms(self.team(logits), logits)
        shares: Floats = softmax(terms @ self.camps[name].link, axis=1)
        return shares

    def interval(self, shares: Floats) -> tuple[Floats, Floats]:
        """Where each label's share of the whole team's answers would lie."""
        shares = np.clip(shares, 1e-6, 1 - 1e-6)
        for_it, against = self.concentration * shares, self.concentration * (1 - shares)
        low, high = (betaincinv(for_it, against, (1 + way * INTERVAL) / 2) for way in (-1, 1))
        return np.minimum(low, shares), np.maximum(high, shares)

    def to_json(self) -> dict[str, Any]:
        question = self.question
        camps = {
            n: {"annotators": c.annotators, "link": c.link.tolist()} for n, c in self.camps.items()
        }
        about = {"name": question.name, "labels": question.labels, "scale": question.scale}
        priors = {"prior": self.prior.tolist(), "side_priors": self.side_priors.tolist()}
        return vars(self) | priors | {"question": about, "camps": camps}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        about = saved["question"]
        question = Question(about["name"], tuple(about["labels"]), about["scale"])
        camps = {
            n: CampLink(c["annotators"], np.array(c["link"])) for n, c in saved["camps"].items()
        }
        sides = np.array(saved.get("side_priors", []))
        built = {"question": question, "prior": np.array(saved["prior"]), "camps": camps}
        fields: dict[str, Any] = saved | built | {"side_priors": sides}
        return cls(**fields)


def _link(head: Head, annotator_ids: Sequence[str]) -> Floats:
    """A regression that reproduces the mean of these people's predicted answers."""
    asked = annotator_ids[:: 1 + (len(annotator_ids) - 1) // _MOST_ANNOTATORS]
    seen = head.held_out[:: 1 + len(head.held_out) // _MOST_ITEMS]
    anchor = head.unread
    # New items can lie further out than any that was seen.
    logits = np.vstack([anchor, seen, anchor + 1.5 * (seen - anchor)])
    answers = head.answers(np.repeat(logits, len(asked), axis=0), [*asked] * len(logits))
    shares = answers.reshape(len(logits), len(asked), -1).mean(axis=1)
    terms = _terms(head.team(logits), logits)
    as_the_team = np.eye(terms.shape[1], len(head.prior))
    slack = np.full((len(as_the_team), 1), _LINK_SLACK)
    return fit_link(terms, shares, np.ones(len(logits)), as_the_team, slack)


def _terms(team: Floats, logits: Floats) -> Floats:
    """The logs let a camp lean. The rest let it lean more on some items than on others."""
    shares = team, *side_shares(logits, team.shape[1])
    return np.hstack([t for own in shares for t in (np.log(np.maximum(own, 1e-9)), own, own**2)])


@dataclass(frozen=True, eq=False)
class ExportedModel:
    """What `acal.load_model` returns. It is safe to use from several threads."""

    _content: ContentModel
    _heads: tuple[TeamHead, ...]
    _text_fields: tuple[TextField, ...]
    _image_fields: tuple[MediaField, ...]

    def __repr__(self) -> str:
        return f"<acal model of {', '.join(question.name for question in self.questions)}>"

    @property
    def questions(self) -> tuple[Question, ...]:
        """Each with its `name`, `labels` and `scale`."""
        return tuple(head.question for head in self._heads)

    @property
    def columns(self) -> tuple[str, ...]:
        """What it reads of an item, in order: texts, then the paths of images."""
        return columns_of([*self._text_fields, *self._image_fields])

    @property
    def camps(self) -> dict[str, tuple[str, ...]]:
        """The camps' names, by question. There are none where the team was of one mind."""
        return {head.question.name: tuple(head.camps) for head in self._heads}

    def predict(
        self, texts: str | Iterable[Any] | pd.DataFrame, *, camps: bool = False
    ) -> pd.DataFrame:
        """Predict how the team's answers to each text would be shared among the labels.

        Args:
            texts: Strings. For a model that reads several `columns`: a tuple or a dict for each
                item, or a DataFrame. Ids come from `item_id` or the index, else from the order.
            camps: Add each camp's shares, as `camp_a_LABEL` and so on.

        Returns:
            A row for each item and question: `item_id`, `question`, the likeliest `label`, each
            label's share as `p_LABEL`, their `entropy` in nats, a 90% interval for each share as
            `low_LABEL` and `high_LABEL`, and `informed`, which is false where the prediction is
            only the team's usual mix. `acal.evaluate` takes this table.

        Raises:
            AcalError: An item lacks something that the model reads.
        """
        ids, rows = _rows(texts, self.columns)
        items = [self._item(row) for row in rows]
        passes = [
            self._content.logits(items[begin : begin + _ITEMS_PER_PASS])
            for begin in range(0, max(len(items), 1), _ITEMS_PER_PASS)
        ]
        tables = []
        for head in self._heads:
            parts = [base_logits(part, head.question, len(head.side_priors)) for part in passes]
            tables.append(_table(head, ids, np.vstack(parts), camps))
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def _item(self, row: Mapping[str, Any]) -> Text:
        images = (str(row[field.path] or "") for field in self._image_fields)
        return (*(field.read(row) for field in self._text_fields), *images)


def columns_of(fields: Sequence[TextField | MediaField]) -> tuple[str, ...]:
    """A text that a template puts together needs a column for each of its variables."""
    parts = (f.variables if isinstance(f, TextField) and f.template else [f] for f in fields)
    return tuple(dict.fromkeys(part.path for of_field in parts for part in of_field))


def _table(head: TeamHead, ids: Sequence[Any], logits: Floats, camps: bool) -> pd.DataFrame:
    labels, shares = head.question.labels, head.team(logits)
    low, high = head.interval(shares)

    def by_label(prefix: str, values: Floats) -> dict[str, Floats]:
        return {f"{prefix}_{label}": values[:, at] for at, label in enumerate(labels)}

    columns: dict[str, Any] = {
        "item_id": ids,
        "question": head.question.name,
        "label": np.array(labels)[shares.argmax(axis=1)],
        **by_label("p", shares),
        "entropy": entropy(shares),
        **by_label("low", low),
        **by_label("high", high),
        "informed": (abs(shares - head.prior) > 1e-9).any(axis=1),
    }
    for name in head.camps if camps else ():
        columns |= by_label(name.lower().replace(" ", "_"), head.camp(name, logits))
    return pd.DataFrame(columns)


def _rows(texts: Any, columns: Sequence[str]) -> tuple[list[Any], list[dict[str, Any]]]:
    """The items' ids, and their values by column."""
    ids = texts.index.tolist() if isinstance(texts, pd.Series | pd.DataFrame) else None
    if isinstance(texts, pd.DataFrame):
        texts = texts.to_dict("records")
    entries = [texts] if isinstance(texts, str | Mapping) else list(texts)
    ids, rows = ids or list(range(len(entries))), []
    for at, entry in enumerate(entries):
        if isinstance(entry, Mapping):
            ids[at] = entry.get("item_id", ids[at])
            values = [entry[column] for column in columns if column in entry]
        else:
            several = isinstance(entry, tuple | list | np.ndarray)
            is_dialogue = several and len(entry) > 0 and isinstance(entry[0], Mapping)
            values = list(entry) if several and not is_dialogue else [entry]
        if len(values) != len(columns):
            raise AcalError(
                f"The model reads {', '.join(map(repr, columns))}, and item {ids[at]!r} does not "
                "have exactly those. Give a table or dicts with these names, or tuples in order."
            )
        filled = (None if pd.isna(value) is True else value for value in values)
        rows.append(dict(zip(columns, filled, strict=True)))
    return ids, rows


def write_model(
    folder: Path,
    content: ContentModel,
    heads: Sequence[TeamHead],
    fields: Sequence[TextField | MediaField],
    card: str,
) -> None:
    """Write it whole or not at all, over an earlier export if the folder holds nothing else."""
    check_destination(folder)
    team = {
        "questions": [head.to_json() for head in heads],
        "texts": [asdict(field) for field in fields if isinstance(field, TextField)],
        "images": [field.path for field in fields if isinstance(field, MediaField)],
    }
    files = {_TEAM: json.dumps(team, indent=1).encode(), _CARD: card.encode()}
    with replacing(folder.resolve()) as scratch:
        scratch.mkdir()
        for name, held in (files | content_files(without_paths(content))).items():
            (scratch / name).write_bytes(held)
        if content.used.kernel and team["texts"]:
            _copy(locate(content.embedder.name, SENTENCE_FILES), scratch / _EMBEDDER)
        if content.used.kernel and content.embedder.images:
            _copy(locate(content.embedder.images.name), scratch / _IMAGE_ENCODER)
        paths = sorted(path for path in scratch.rglob("*") if path.is_file())
        checksums = {path.relative_to(scratch).as_posix(): checksum(path) for path in paths}
        manifest = {"format": FORMAT, "acal": version("acal"), "checksums": checksums}
        (scratch / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        if folder.exists():
            check_destination(folder)
            shutil.rmtree(folder.resolve())


def check_destination(folder: Path) -> None:
    """Refuse a folder in which something of the user's would be lost."""
    if not folder.exists():
        return
    with suppress(AcalError, OSError):
        if not any(folder.iterdir()) and not folder.samefile("."):
            return
        checksums = _checksums(folder)
        files = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir()}
        is_ours = files <= {_MANIFEST, *checksums} and not folder.samefile(".")
        if is_ours and not _first_changed(folder, checksums, files & {_CARD}):
            return
    raise AcalError(
        f"{folder} is in use: it is not an empty folder, or an exported model as acal wrote it. "
        "Name a new folder."
    )


def read_model(folder: Path, images: Path = Path()) -> ExportedModel:
    """The paths of images are taken to start at `images`."""
    checksums = _checksums(folder)
    try:
        # The card is the user's to complete.
        if file := _first_changed(folder, checksums, sorted({*checksums, _TEAM} - {_CARD})):
            raise _damaged(folder, f"{file} does not match its checksum")
    except OSError as error:
        raise _damaged(folder, f"{error.filename} cannot be read ({error.strerror})") from error

    def read(file: str) -> bytes:
        return (folder / file).read_bytes()

    team = json.loads(read(_TEAM))
    heads = tuple(map(TeamHead.from_json, team["questions"]))
    seeing = None
    if "images" in read_settings(read):
        fetch, encoder = partial(_image_file, images), str((folder / _IMAGE_ENCODER).resolve())
        seeing = ImageEmbedder(encoder, None, fetch, len(team["images"]))
    embedder = Embedder(str((folder / _EMBEDDER).resolve()), None, images=seeing)
    priors: dict[Question, Floats] = {}
    for head in heads:
        priors |= content_priors(head.question, head.prior, head.side_priors)
    content = load_content(read, priors, embedder)
    texts = tuple(TextField(**field) for field in team["texts"])
    return ExportedModel(
        content, heads, texts, tuple(MediaField(p, "image") for p in team["images"])
    )


def without_paths(content: ContentModel) -> ContentModel:
    """Pretrained models that came from folders go by their last name, as a path can name a user."""

    def public(name: str) -> str:
        return (
            Path(name).name
            if Path(name).is_absolute() or Path(name).expanduser().exists()
            else name
        )

    spec, images = content.spec, content.embedder.images
    spec = replace(spec, encoder=public(spec.encoder), embedder=public(spec.embedder))
    if images:
        images = ImageEmbedder(
            public(images.name), None, partial(_image_file, Path()), images.fields
        )
    return replace(content, spec=spec, embedder=Embedder(spec.embedder, None, images=images))


def _copy(source: Path, target: Path) -> None:
    for name in model_files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _checksums(folder: Path) -> dict[str, str]:
    if not (folder / _MANIFEST).is_file():
        is_version = (folder / "version.json").is_file()
        why = "it is a version that needs its campaign" if is_version else f"it has no {_MANIFEST}"
        raise AcalError(
            f"{folder} is no exported model: {why}. Name a folder that holds one.",
            Do("Export a project's model", Action.EXPORT_MODEL),
        )
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise AcalError(
                f"The model in {folder} has format {manifest['format']}, from a newer acal, and "
                f"this release reads up to {FORMAT}. Upgrade acal."
            )
        return {str(file): value for file, value in manifest["checksums"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{_MANIFEST} cannot be read") from error


def _first_changed(folder: Path, checksums: Mapping[str, str], files: Iterable[str]) -> str | None:
    """Raises OSError if a file cannot be read."""
    return next((file for file in files if checksum(folder / file) != checksums.get(file)), None)


def _damaged(folder: Path, reason: str) -> AcalError:
    return AcalError(
        f"The model in {folder} is damaged: {reason}. "
        "Copy the whole folder again, or export it anew."
    )


def _image_file(start: Path, path: str) -> bytes:
    try:
        file = start / path
        if file.is_file() and file.stat().st_size <= _MOST_IMAGE_BYTES:
            return file.read_bytes()
    except (OSError, ValueError):
        pass
    raise AcalError("There is no such image file, or it is too large.")
