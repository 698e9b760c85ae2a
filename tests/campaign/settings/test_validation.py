"""Whatever is typed for a setting or a term, a refusal is in our own words."""

import re
from datetime import date

import pytest
from pydantic import ValidationError

from acal.campaign.seats import Terms
from acal.campaign.settings.fields import CampaignSettings, Deployment
from acal.campaign.settings.validation import first_problem
from acal.errors import AcalError

WRONG = ("many", "", "nan", "9" * 5000, -1, 2.5, 1e12, True, [1], [{}], {"a": 1}, date(2026, 1, 1))
PYDANTICS = re.compile(
    r"\b(Input|valid|parse|interpret|integer|boolean|[Ss]tring|[Tt]uple|equal)\b"
)


@pytest.mark.parametrize(
    ("model", "needed"),
    [(CampaignSettings, {}), (Deployment, {}), (Terms, {"consent": "Yes.", "seats": 3})],
)
def test_every_field_has_words_for_every_wrong_value(model, needed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    causes = set()
    for name in model.model_fields:
        for value in WRONG:
            try:
                model(**needed | {name: value})
            except ValidationError as error:
                causes.add(first_problem(error)[1])
            except AcalError:
                continue
    assert len(causes) > 3
    assert not [cause for cause in causes if PYDANTICS.search(cause) or "cannot be read" in cause]


def test_a_limit_is_given_as_one_would_write_it():
    with pytest.raises(ValidationError) as refused:
        Terms(consent="Yes.", seats=3, seat_hours=1e9)
    assert first_problem(refused.value) == (("seat_hours",), "it should be at most 100,000")
