import re

import pytest

from acal.model.language import MULTILINGUAL_EMBEDDER, language_problem
from acal.model.spec import ModelSpec

ENGLISH = [("The soup was cold, and nobody came to ask.",), ("lol u r such a noob omg \ud83d",)]
GERMAN = [("Die Suppe war kalt, und niemand hat nachgefragt.",)]


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (GERMAN * 500, "100% .* 'de'"),
        ([("", "スープは冷めていました。")], "100% .* 'ja'"),
        (ENGLISH + GERMAN * 2, "50% .* 'de'"),
    ],
)
def test_another_language_names_the_setting(texts, said):
    problem = language_problem(texts, ModelSpec.embedder)
    assert re.search(f'{said}.*embedder = "{MULTILINGUAL_EMBEDDER}"', problem)
    assert language_problem(texts, MULTILINGUAL_EMBEDDER) is None


@pytest.mark.parametrize(
    "texts", [[], [()], [("ok",), ("",)], [("12345 67890 12345 67890",)], ENGLISH * 10 + GERMAN]
)
def test_english_and_what_is_no_language_pass(texts):
    assert language_problem(texts, ModelSpec.embedder) is None
