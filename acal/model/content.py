"""What an item's text and images say of its answers: the prior that people's answers refine.

Up to three parts read an item, and their changes to the prior's logits add up. Each part is fitted
alone, and held-out items decide its factor, and whether the content beats the prior at all.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from acal.data.annotations import Floats, Mask, Text, is_blank
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.calibration import FEWEST_ITEMS, evidence_weight, fit_mixture
from acal.model.embeddings import Embedder
from acal.model.regressions import HeldOut, KernelHead, fit_kernel_head
from acal.model.spec import ModelSpec
from acal.model.targets import Targets
from acal.model.words import WordHead, fit_word_head

if TYPE_CHECKING:
    from acal.model.network import Network

Read = Callable[[str], bytes]
"""From the name of one of a saved model's files to what it holds."""
_ITEMS_PER_PASS = 16_384
_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ITEMS = 2000
_FEWEST_FOR_TINYBERT = 500
"""On fewer texts it adds nothing to the regressions, and takes most of the time."""


class Mixture(NamedTuple):
    """The factor of each part's change to the prior's logits; zero where it does not help."""

    kernel: float = 0.0
    network: float = 0.0
    words: float = 0.0


@dataclass(frozen=True, eq=False)
class ContentModel:
    """Immutable, so safe to use from several threads."""

    spec: ModelSpec
    questions: tuple[Question, ...]
    priors: dict[str, Floats]
    """By question name: the distribution for an item that nothing is known of."""
    fields: int
    """How many strings an item has: its texts, then the addresses of its images."""
    mixtures: dict[str, Mixture]
    kernel: KernelHead | None
    network: Network | None
    words: WordHead | None
    embedder: Embedder

    def logits(self, items: Sequence[Text]) -> dict[str, Floats]:
        """By question name: a row for each item. One that cannot be read gets the prior's."""
        logits = {name: np.tile(np.log(p), (len(items), 1)) for name, p in self.priors.items()}
        filled = np.flatnonzero([not is_blank(item) for item in items])
        for begin in range(0, len(filled), _ITEMS_PER_PASS):
            rows = filled[begin : begin + _ITEMS_PER_PASS]
            for name, change in self._changes([items[row] for row in rows]):
                logits[name][rows] += change
        return logits

    @property
    def used(self) -> Mixture:
        """Each part's largest factor. A part that helps with no question need not run."""
        return Mixture(*map(max, zip(*self.mixtures.values(), strict=True)))

    def warm_up(self) -> None:
        """Do the loading and importing that the first prediction would wait for."""
        if self.used.kernel:
            self.embedder.load(self.fields)
        if self.words:
            self.words.changes(self.embedder.texts_of([("",) * self.fields]))

    def _changes(self, items: Sequence[Text]) -> Iterator[tuple[str, Floats]]:
        used = self.used
        if any(used) and any(len(item) != self.fields for item in items):
            raise AcalError(
                f"The model reads {self.fields} text field(s) or images, and was given another "
                "number. If the labelling config has changed, train it again."
            )
        if self.kernel and used.kernel:
            vectors = self.embedder.embed_fields(items)
            seen = np.asarray(vectors.any(axis=(1, 2)))[:, None]
            for name, logits in self.kernel.logits(vectors).items():
                yield name, self.mixtures[name].kernel * seen * (logits - np.log(self.priors[name]))
        texts = self.embedder.texts_of(items)
        written = _has_text(texts)[:, None]
        if self.network and used.network:
            for name, change in _by_question(self.network.outputs(texts), self.questions).items():
                yield name, self.mixtures[name].network * written * change
        if self.words and used.words:
            for name, change in self.words.changes(texts).items():
                yield name, self.mixtures[name].words * written * change


def _has_text(texts: Sequence[Text]) -> Mask:
    return np.array([not is_blank(text) for text in texts], dtype=bool)


def _by_question(outputs: Floats, questions: Sequence[Question]) -> dict[str, Floats]:
    ends = np.cumsum([len(question.labels) for question in questions])
    parts = np.split(outputs, ends[:-1], axis=1)
    return {question.name: part for question, part in zip(questions, parts, strict=True)}


@dataclass(frozen=True, eq=False)
class ContentFit:
    model: ContentModel
    held_out: dict[str, Floats]
    """By question name: for each item, logits that its own votes had no part in."""
    weights: dict[str, float]
    """By question name, from 0 to 1: how sure it is that the content beats the prior."""
    measured: Mask
    """The items whose held-out logits come from the content, so that they show its quality."""


def fit_content(
    items: Sequence[Text],
    item_ids: Sequence[str],
    questions: tuple[Question, ...],
    targets: Mapping[str, Targets],
    spec: ModelSpec,
    embedder: Embedder,
    *,
    validation: Mask | None = None,
) -> ContentFit:
    """Learn each question's targets. They have a row for each item, as `validation` has.

    `validation` items serve only for early stopping and calibration. By default the regressions
    are cross-fitted on all items, and only the network sets some aside. Items with nothing to
    read, such as audio, give a model that always predicts the prior.
    """
    fields = max(map(len, items), default=0)
    items = [(*item, *[""] * (fields - len(item))) for item in items]
    texts = embedder.texts_of(items)
    reserved = np.zeros(len(items), dtype=bool) if validation is None else validation
    checked = _hashed_part(item_ids) if validation is None else reserved
    readable = written = _has_text(texts)

    kernel, words, network = None, None, None
    of_kernel: dict[str, HeldOut] = {}
    of_words: dict[str, HeldOut] = {}
    of_network: dict[str, Floats] = {}
    if (spec.uses_embedder or embedder.images) and (_has_text(items) & ~reserved).any():
        vectors = embedder.embed_fields(items)
        readable = np.asarray(vectors.any(axis=(1, 2)))
        if (taught := readable & ~reserved).any():
            kernel, of_kernel = fit_kernel_head(vectors, _of(targets, readable), taught, spec.seed)
    if spec.uses_words and (taught := written & ~reserved).any():
        words, of_words = fit_word_head(texts, _of(targets, written), taught, spec.seed)
    if _worth_fine_tuning(spec, checked[written]):
        network = _fine_tuned(texts, targets, written, checked, spec)
        outputs = np.zeros((len(items), len(network.bias)))
        rows = np.flatnonzero(written & checked)
        outputs[rows] = network.outputs([texts[row] for row in rows])
        of_network = _by_question(outputs, questions)

    weights, mixtures, logits = {}, {}, {}
    for name, target in _of(targets, readable).items():
        parts = ("kernel", of_kernel, readable), ("words", of_words, written)
        regressions = {part: (of[name], rows) for part, of, rows in parts if name in of}
        weights[name], mixtures[name], logits[name] = _blend(
            target, regressions, of_network.get(name), written & checked
        )
    priors = {name: target.prior for name, target in targets.items()}
    model = ContentModel(
        spec, questions, priors, fields, mixtures, kernel, network, words, embedder
    )
    everywhere = validation is None and kernel is not None
    return ContentFit(model, logits, weights, readable if everywhere else readable & checked)


def _worth_fine_tuning(spec: ModelSpec, checked: Mask) -> bool:
    if (
        spec.uses_words
        and spec.encoder == ModelSpec.encoder
        and len(checked) < _FEWEST_FOR_TINYBERT
    ):
        return False
    return spec.uses_encoder and FEWEST_ITEMS <= int(checked.sum()) < len(checked)


def _blend(
    target: Targets,
    regressions: Mapping[str, tuple[HeldOut, Mask]],
    network: Floats | None,
    checked: Mask,
) -> tuple[float, Mixture, Floats]:
    """One question's weight, mixture and held-out logits. A regression comes with the items that
    it could read. The network is held out only on the `checked` ones, so it is mixed in last."""
    weight, factors, change = 0.0, {}, np.zeros_like(target.shares)
    for held_out, rows in regressions.values():
        weight = max(weight, evidence_weight(held_out.untuned, target, rows, cross_fitted=True))
    if weight:
        parts = np.stack([own.calibrated * rows[:, None] for own, rows in regressions.values()])
        found = fit_mixture(parts, target, (0.7, 0.5) if len(parts) > 1 else (1.0,))
        factors = dict(zip(regressions, found, strict=True))
        change += np.tensordot(found, parts, 1)
    if network is not None and (evidence := evidence_weight(network, target, checked)):
        on_checked = replace(target, weights=target.weights * checked)
        usual = (0.7, 0.4) if weight else (0.0, 1.0)
        others, own = fit_mixture(np.stack([change, network]), on_checked, usual)
        factors = {part: others * factor for part, factor in factors.items()} | {"network": own}
        change[checked] = others * change[checked] + own * network[checked]
        weight = max(weight, evidence)
    return weight, Mixture(**factors), np.log(target.prior) + change


def _of(targets: Mapping[str, Targets], rows: Mask) -> dict[str, Targets]:
    return {name: replace(t, weights=t.weights * rows) for name, t in targets.items()}


def _hashed_part(item_ids: Sequence[str]) -> Mask:
    digests = b"".join(
        hashlib.blake2b(name.encode(), digest_size=4, person=b"validation").digest()
        for name in item_ids
    )
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_ITEMS / max(len(item_ids), 1))
    return np.frombuffer(digests, ">u4") < share * 2**32


def _fine_tuned(
    texts: Sequence[Text],
    targets: Mapping[str, Targets],
    rows: Mask,
    checked: Mask,
    spec: ModelSpec,
) -> Network:
    from acal.model.network import Network, fine_tune

    outputs = sum(len(target.prior) for target in targets.values())
    network = Network.pretrained(spec.encoder, len(texts[0]), outputs)
    fine_tune(
        network,
        [texts[row] for row in np.flatnonzero(rows)],
        [replace(t, shares=t.shares[rows], weights=t.weights[rows]) for t in targets.values()],
        checked[rows],
        spec.max_epochs,
        spec.seed,
    )
    return network


def content_files(model: ContentModel) -> dict[str, bytes]:
    """The parts that are in use, as JSON and safetensors files that name no person and no item.

    The pretrained models that they read through are not among them.
    """
    settings = {"spec": asdict(model.spec), "fields": model.fields, "mixtures": model.mixtures}
    files = {}
    if images := model.embedder.images:
        settings["images"] = {"encoder": images.name, "fields": images.fields}
    if (kernel := model.kernel) and model.used.kernel:
        settings["embedder"] = model.embedder.name
        arrays = {"landmarks": kernel.landmarks, **_numbered(model, kernel.coefficients)}
        files["kernel.safetensors"] = array_file(arrays)
    if model.network and model.used.network:
        settings["fine_tuned"] = True
        files |= model.network.files()
    if (words := model.words) and model.used.words:
        settings["words"] = True
        arrays = {"buckets": words.buckets, **_numbered(model, words.coefficients)}
        files["words.safetensors"] = array_file(arrays)
    return files | {"model.json": json.dumps(settings).encode()}


def read_settings(read: Read) -> dict[str, Any]:
    """`embedder` names the embedder, if any is needed; `images` has `encoder` and `fields`."""
    return dict(json.loads(read("model.json")))


def load_content(read: Read, priors: Mapping[Question, Floats], embedder: Embedder) -> ContentModel:
    """`priors` has the questions in the order in which they were saved."""
    settings, questions = read_settings(read), tuple(priors)
    spec, fields = ModelSpec(**settings["spec"]), settings["fields"]
    kernel, network, words = None, None, None
    if "embedder" in settings:
        arrays = load(read("kernel.safetensors"))
        kernel = KernelHead(arrays["landmarks"], _named(questions, arrays))
    if "fine_tuned" in settings:
        from acal.model.network import Network

        network = Network.load(spec.encoder, read)
    if "words" in settings:
        arrays = load(read("words.safetensors"))
        words = WordHead(arrays["buckets"], _named(questions, arrays))
    mixtures = {name: Mixture(*factors) for name, factors in settings["mixtures"].items()}
    named = {question.name: prior for question, prior in priors.items()}
    return ContentModel(spec, questions, named, fields, mixtures, kernel, network, words, embedder)


def array_file(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def _numbered(model: ContentModel, arrays: Mapping[str, Floats]) -> dict[str, NDArray[Any]]:
    return {str(n): arrays[q.name] for n, q in enumerate(model.questions) if q.name in arrays}


def _named(questions: tuple[Question, ...], arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    return {q.name: arrays[str(n)] for n, q in enumerate(questions) if str(n) in arrays}
