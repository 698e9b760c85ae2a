"""The controls that ask questions. A new kind is a module here and an entry in `CONTROL_TYPES`."""

from acal.data.controls.base import Control
from acal.data.controls.choices import ChoiceList
from acal.data.controls.number import Number
from acal.data.controls.pairwise import Pairwise
from acal.data.controls.rating import Rating
from acal.data.controls.taxonomy import Taxonomy

CONTROL_TYPES: tuple[type[Control], ...] = (ChoiceList, Rating, Pairwise, Taxonomy, Number)
