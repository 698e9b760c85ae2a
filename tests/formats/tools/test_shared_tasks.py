import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import LEWIDI_2025, votes


def test_other_json_that_is_keyed_by_item_is_not_lewidi(save):
    found = read(save({"i": {"text": "Hi", "annotations": {"rater_1": "x", "rater_2": "y"}}}))
    assert "LeWiDi" not in found.read_as
    assert votes(found) == [("i", "rater_1", "x"), ("i", "rater_2", "y")]


def test_lewidi_makes_no_label_of_an_object(save):
    with pytest.raises(AcalError, match="item 40: an annotation is a list or an object"):
        read(save({"40": LEWIDI_2025["40"] | {"annotations": {"Ann1": {"label": "2"}}}}))


def test_mftc_makes_no_label_of_an_object(save):
    tweet = {"tweet_id": 1, "annotations": [{"annotator": "a", "annotation": {"care": 1}}]}
    with pytest.raises(AcalError, match="tweet 1: an annotation should be labels"):
        read(save([{"Corpus": "Sample", "Tweets": [tweet]}]))
