"""Noticing that values have changed, and keeping what was worked out from them until then."""

import json
from collections.abc import Callable
from functools import cache, lru_cache, partial, wraps
from hashlib import sha256
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def digest(*values: object) -> str:
    """A short name for some JSON values. Stored rows hold these, so it must never change."""
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def cached_for_latest(function: Function) -> Function:
    """Like `functools.cache`, but a new first argument drops the results of the one before."""

    @lru_cache(maxsize=1)
    def results(source: object) -> Callable[..., object]:
        return cache(partial(function, source))

    @wraps(function)
    def cached(source: object, *others: object) -> object:
        return results(source)(*others)

    return cast(Function, cached)
