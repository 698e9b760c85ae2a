"""Finds a strategy by name: `label-minority` is the class in annotators/label_minority.py."""

import inspect
import pkgutil
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, cast

from acal.errors import AcalError
from acal.routing.strategies.base import AnnotatorStrategy, SampleStrategy, Strategy
from acal.routing.strategies.policy import Policy

Kind = Literal["sample", "annotator"]

_BASES = {"sample": SampleStrategy, "annotator": AnnotatorStrategy}


@cache
def names(kind: Kind) -> tuple[str, ...]:
    """The built-in strategies."""
    modules = pkgutil.iter_modules(import_module(f"acal.routing.strategies.{kind}s").__path__)
    return tuple(sorted(module.name.replace("_", "-") for module in modules))


def sample_strategy(name: str) -> type[SampleStrategy]:
    return cast(type[SampleStrategy], _find("sample", name))


def annotator_strategy(name: str) -> type[AnnotatorStrategy]:
    return cast(type[AnnotatorStrategy], _find("annotator", name))


def needs_embeddings(policy: Policy) -> bool:
    """Whether either of the policy's strategies reads the snapshot's embeddings."""
    sampler = sample_strategy(policy.sample_strategy)
    chooser = annotator_strategy(policy.annotator_strategy)
    return sampler.needs_embeddings or chooser.needs_embeddings


def _find(kind: Kind, name: str) -> type[Strategy]:
    if ":" in name:
        return _users_own(kind, name)
    if name not in names(kind):
        raise AcalError(
            f"There is no {kind} strategy {name!r}. Choose one of {', '.join(names(kind))}, "
            "or name your own as module:object."
        )
    module = import_module(f"acal.routing.strategies.{kind}s.{name.replace('-', '_')}")
    [found] = (
        member
        for member in vars(module).values()
        if _is_strategy(member, kind) and member.__module__ == module.__name__
    )
    return cast(type[Strategy], found)


def _users_own(kind: Kind, name: str) -> type[Strategy]:
    module, _, attribute = name.partition(":")
    # An installed command does not look in the working folder, where a user's file will be.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
    except Exception as error:
        raise AcalError(
            f"Cannot load the {kind} strategy {name!r}: {error}. Write it as module:object, with "
            "the module installed or in the working folder."
        ) from error
    if not _is_strategy(found, kind):
        raise AcalError(
            f"{name} is not usable as the {kind} strategy. Make it a subclass of "
            f"acal.strategies.{_BASES[kind].__name__} with a `scores` method."
        )
    return cast(type[Strategy], found)


def _is_strategy(member: object, kind: Kind) -> bool:
    return (
        isinstance(member, type)
        and issubclass(member, _BASES[kind])
        and not inspect.isabstract(member)
    )
