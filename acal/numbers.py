"""Figures and names as text. What is undefined shows as a dash."""

import math
import re
from collections.abc import Sequence

DASH = "\N{EN DASH}"


def decimal(value: float | None, places: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return DASH
    return f"{value:z.{places}f}"


def percent(share: float | None) -> str:
    """A whole percentage that never rounds some to none, or most to all."""
    if share is None or not math.isfinite(share):
        return DASH
    if 1e-9 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 - 1e-9 else f"{share:z.0%}"


def count(number: float, noun: str = "") -> str:
    """`1,200`, or with a noun `1,200 items`."""
    text = f"{number:,.0f}"
    return f"{text} {noun}{'' if number == 1 else 's'}" if noun else text


def money(amount: float, currency: str) -> str:
    return f"{amount:,.2f} {currency}".strip()


_LISTED = 8


def listing(values: Sequence[object]) -> str:
    more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return ", ".join(map(str, values[:_LISTED])) + more


def joined(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def printable(text: str) -> str:
    """With a space for each control character that a terminal would obey. Lines stay lines."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
