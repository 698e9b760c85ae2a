"""Notices texts that the default models, which know only English, cannot read."""

from collections import Counter
from collections.abc import Sequence

from acal.data.annotations import Text
from acal.model.spec import ModelSpec

MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLE = 200
_FEWEST_BYTES = 20
_MOST_CHARACTERS = 500
_LEAD = 5.0
"""How far, in log-probability, a language must lead English before a text counts as not English."""
_ENOUGH = 0.25
_NO_LANGUAGE = "zxx"


def language_problem(texts: Sequence[Text], embedder: str) -> str | None:
    """A sentence with the fix, if the default embedder is set and many texts are not English."""
    if embedder != ModelSpec.embedder:
        return None
    spread = (" ".join(text)[:_MOST_CHARACTERS] for text in texts[:: 1 + len(texts) // _SAMPLE])
    sample = [s for s in spread if len(s.strip().encode(errors="replace")) >= _FEWEST_BYTES]
    others = Counter(filter(None, map(_other_language, sample)))
    if not others or others.total() < _ENOUGH * len(sample):
        return None
    return (
        f"About {others.total() / len(sample):.0%} of the texts are not in English (the commonest "
        f"language code is {others.most_common(1)[0][0]!r}), and the default model reads only "
        f'English. In acal.toml, set embedder = "{MULTILINGUAL_EMBEDDER}".'
    )


def _other_language(string: str) -> str | None:
    import py3langid

    scores = dict(py3langid.rank(string.encode(errors="replace").decode()))
    best: str = max(scores, key=scores.__getitem__)
    return best if best != _NO_LANGUAGE and scores[best] - scores["en"] > _LEAD else None
