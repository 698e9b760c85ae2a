"""Whether texts are in English, which decides the pretrained models that read them."""

from collections.abc import Sequence
from functools import lru_cache
from heapq import nsmallest
from zlib import crc32

from acal.data.annotations import Text
from acal.errors import AcalError
from acal.runtime import give_back

_SAMPLE = 500
_MOST_CHARACTERS = 500
_LEAD = 10.0
"""How far, in log-probability, a language must lead English before a text counts as not English."""
_OTHER_SHARE, _FEWEST_OTHERS = 0.05, 3
"""Up to 2% of short English chat passes for another language."""
_NO_LANGUAGE = "zxx"


def in_english(texts: Sequence[Text]) -> bool:
    """Whether nearly all fields are. Numbers and links count as English."""
    distinct = {field for text in texts for field in text if field and not field.isspace()}
    fields = (field[:_MOST_CHARACTERS].encode(errors="replace") for field in distinct)
    # Drawn by hash, so that a few more texts hardly change the sample, or the answer.
    sample = tuple(nsmallest(_SAMPLE, fields, key=crc32))
    enough = max(_OTHER_SHARE * len(sample), min(_FEWEST_OTHERS, len(sample)))
    return not sample or _in_other_languages(sample) < enough


@lru_cache(maxsize=8)
def _in_other_languages(sample: tuple[bytes, ...]) -> int:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    # The library's shared identifier would hold 100 MB for good.
    try:
        identifier, others = LanguageIdentifier.from_model_file(MODEL_FILE), 0
    except OSError as error:
        raise AcalError(
            f"Cannot unpack the model that tells languages apart: {error.strerror}. "
            "Check the free space in the folder for temporary files."
        ) from error
    for ranked in (identifier.rank(field.decode()) for field in sample):
        best, score = ranked[0]
        others += best != _NO_LANGUAGE and score - dict(ranked)["en"] > _LEAD
    del identifier
    give_back()
    return others
