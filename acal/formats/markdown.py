"""The little Markdown that a data card needs."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$]")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape(text: str) -> str:
    """Users' words as one line that Markdown shows as typed."""
    marked = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", marked)
