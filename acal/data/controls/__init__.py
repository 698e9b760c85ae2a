"""The kinds of question. Each module here but `base` has one, as a subclass of `Control`."""

import pkgutil
from importlib import import_module

from acal.data.controls.base import Control

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

CONTROL_TYPES: dict[str, type[Control]] = {kind.tag: kind for kind in Control.__subclasses__()}
"""By tag."""
