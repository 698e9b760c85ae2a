"""The Moral Foundations Twitter Corpus: a yes/no question for each moral element."""

from typing import Any

from acal.errors import AcalError
from acal.formats.cells import frame_of, mapping, tidy
from acal.formats.columns import ANNOTATOR, ITEM, LABEL
from acal.formats.containers.json_text import Document
from acal.formats.labels import Declared
from acal.formats.layout import Layout
from acal.formats.layouts.extract import ANSWER_COLUMNS, Extract, Tool, items_of, objects, ticks

_QUESTION = "annotation"
_ELEMENTS = (
    *("care", "harm", "fairness", "cheating", "loyalty", "betrayal"),
    *("authority", "subversion", "purity", "degradation", "non-moral"),
)


def _fits(document: Document, layout: Layout) -> bool:
    return any({"Corpus", "Tweets"} <= set(mapping(corpus)) for corpus in document.records()[:20])


def _read(document: Document, layout: Layout) -> Extract:
    layout.refuse(document.name, TOOL.name, ITEM, ANNOTATOR, LABEL)
    name = document.name
    data: dict[str, dict[str, Any]] = {}
    rows = []
    for corpus in objects(document.records(), name, "the corpora"):
        for tweet in objects(corpus.get("Tweets"), name, "Tweets"):
            item = tidy(tweet.get("tweet_id"))
            votes = objects(tweet.get("annotations"), f"{name}, tweet {item}", "annotations")
            if not item or not all(tidy(vote.get("annotator")) for vote in votes):
                raise AcalError(
                    f"{name}, tweet {item or len(data) + 1}: a tweet_id or an annotator is "
                    "missing. Fill it in, or remove the tweet."
                )
            if not all(isinstance(vote.get("annotation"), str) for vote in votes):
                raise AcalError(
                    f'{name}, tweet {item}: an annotation should be labels such as "care,harm". '
                    "Mend it, or remove the tweet."
                )
            data[item] = {"text": tweet.get("tweet_text"), "corpus": corpus.get("Corpus")}
            for vote in votes:
                label = ticks(tidy(vote.get("annotation")).split(","))
                row = item, tidy(vote["annotator"]), _QUESTION, label
                rows.append(dict(zip(ANSWER_COLUMNS, row, strict=True)))
    declared = Declared(_ELEMENTS, multiple=True, conditional=True)
    return Extract(name, frame_of(rows, ANSWER_COLUMNS), items_of(data), {_QUESTION: declared})


TOOL = Tool("the Moral Foundations Twitter Corpus", Document, _fits, _read)
