"""A perspective model as JSON and arrays."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from acal.data.questions import Question
from acal.model.perspective.model import Perspectives
from acal.model.perspective.priors import ItemPrior
from acal.model.perspective.space import Space

Arrays = dict[str, NDArray[Any]]

_OWN = ("team", "habits", "doubt", "spread", "answers")
_OF_PRIOR = ("centres", "slopes", "explained", "drift", "shape")


def to_stored(model: Perspectives) -> tuple[dict[str, Any], Arrays]:
    names = {"annotator_ids": model.annotator_ids, "members": model.members}
    arrays = {key: getattr(model, key) for key in _OWN}
    arrays |= {key: getattr(model.prior, key) for key in _OF_PRIOR}
    arrays |= {"points": model.space.points, "basis": model.space.habits}
    numbers = {"misfit_worth": model.misfit_worth, "items": model.items}
    return names | numbers | {"sources": model.prior.names}, arrays


def from_stored(question: Question, names: Mapping[str, Any], arrays: Arrays) -> Perspectives:
    return Perspectives(
        question,
        tuple(names["annotator_ids"]),
        names["members"],
        Space(arrays["points"], arrays["basis"]),
        prior=ItemPrior(tuple(names["sources"]), *(arrays[key] for key in _OF_PRIOR)),
        misfit_worth=names["misfit_worth"],
        items=names["items"],
        **{key: arrays[key] for key in _OWN},
    )
