"""Annotator-centric active learning for Label Studio."""

from importlib import import_module
from typing import TYPE_CHECKING

from acal.errors import AcalError

__all__ = [
    "AcalError",
    "__version__",
    "agreement",
    "camps",
    "evaluate",
    "judge",
    "load_model",
    "plan",
    "prevalence",
    "read",
]

if TYPE_CHECKING:
    from acal.api import agreement, camps, evaluate, judge, load_model, plan, prevalence, read

    __version__: str
else:
    # Loaded on first use: pandas would slow the start of every command.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name in __all__:
            return getattr(import_module("acal.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
