"""The line that says how the files were read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from acal.data.annotations import PAIR, Annotations
from acal.formats.cells import listing
from acal.formats.layouts.extract import Extract
from acal.numbers import count


def read_as(annotations: Annotations, extracts: Sequence[Extract], left_out: Counter[str]) -> str:
    """It goes into pseudonymous reports, so it names no file that stands for a person."""
    are_people = any(extract.stands_for_annotator for extract in extracts)
    kind = "sheet" if len({e.sheet for e in extracts}) == len(extracts) > 1 else "file"
    files = (
        count(len(extracts), kind)
        if len(extracts) > 1 or are_people
        else Path(extracts[0].name).name
    )
    layouts = " and ".join(dict.fromkeys(extract.layout for extract in extracts))
    sources = []
    for role in ("items", "annotators", "labels"):
        if columns := dict.fromkeys(n for e in extracts for n in e.columns.get(role, ())):
            sources.append(f"{role} from {listing(columns, 4)}")
        elif role == "annotators" and are_people:
            sources.append(f"an annotator for each {kind}")
        elif role == "items" and all(extract.columns.get(role) == () for extract in extracts):
            sources.append("items by content" if len(extracts) > 1 else "an item for each row")
    is_simple = len(annotations.questions) == 1 and annotations.unlabelled is None
    answers = annotations.table if is_simple else annotations.answers()[PAIR]
    items = answers["item_id"].nunique()
    left_out = left_out + Counter({"unanswered item": len(annotations.items) - items})
    dropped = ", ".join(count(n, what) for what, n in left_out.items()) or "nothing"
    where = f" ({'; '.join(sources)})" if sources else ""
    return (
        f"Read {files} as {layouts}{where}: "
        f"{count(len(annotations.annotators), 'annotator')}, {count(items, 'item')}, "
        f"{count(len(answers), 'answer')}. Left out: {dropped}."
    )
