import re
from pathlib import Path

import pytest

from acal.campaign.settings.fields import SECRETS, CampaignSettings, Deployment
from acal.campaign.settings.file import SettingsFile
from acal.errors import AcalError
from acal.routing.policy import Policy


@pytest.fixture
def file(tmp_path):
    made = SettingsFile(tmp_path)
    made.create("http://localhost:8080")
    return made


def test_every_commented_default_is_the_default(file):
    file.path.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", file.path.read_text()))
    assert file.campaign(1) == CampaignSettings()
    assert file.campaign(1).model_dump().items() >= Policy().model_dump().items()
    assert file.deployment().port == 9090


def test_the_environment_beats_dotenv_beats_the_project_beats_the_top(file, monkeypatch):
    file.path.write_text("budget = 1\n[projects.7]\nbudget = 2\n", encoding="utf-8-sig")
    assert (file.campaign(6).budget, file.campaign(7).budget) == (1, 2)
    file.path.with_name(".env").write_text("ACAL_BUDGET=3\nUNRELATED=1\n")
    assert file.campaign(7).budget == 3
    monkeypatch.setenv("ACAL_BUDGET", "4")
    assert file.campaign(7).budget == 4
    with pytest.raises(AcalError, match="ACAL_BUDGET is set"):
        file.change(7, {"budget": 5})


def test_a_change_is_refused_where_a_variable_in_small_letters_would_override_it(file):
    file.path.with_name(".env").write_text("acal_budget=3\n")
    assert file.campaign(7).budget == 3
    with pytest.raises(AcalError, match="ACAL_BUDGET is set"):
        file.change(7, {"budget": 5})


def test_a_change_keeps_the_comments_and_a_refused_one_keeps_everything(file):
    original = file.path.read_text()
    file.change(7, {"budget": "120", "max_load": "off", "ordinal": "tone, mood"})
    changed = file.path.read_text()
    assert changed.startswith(original)
    settings = file.campaign(7)
    assert (settings.budget, settings.max_load, settings.ordinal) == (120, None, ("tone", "mood"))

    with pytest.raises(AcalError, match="irr_percent = 101"):
        file.change(7, {"budget": 1, "irr_percent": 101})
    assert file.path.read_text() == changed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgit = 5", "Did you mean budget"),
        ("budget = -1", "budget = -1 is not valid"),
        ("expiry_hours = nan", "expiry_hours"),
        ("sample_strategy = entropy", "with text in quotes"),
        ('annotator_strategy = "best"', "Choose one of"),
        ("min_annotations = 6", "above max_annotations"),
        ('password = "hunter2"', "is a secret. Set ACAL_PASSWORD"),
        ("[projects.tones]\nbudget = 1", r"\[projects.12\]"),
        ("[projects.1]\nport = 1", "no setting 'port' under"),
    ],
)
def test_a_bad_setting_names_cause_and_fix(file, text, message):
    file.path.write_text(text)
    with pytest.raises(AcalError, match=message) as refusal:
        file.campaign(1)
    assert "hunter2" not in str(refusal.value)


def test_a_login_in_an_address_is_refused_without_repeating_it(file, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", "http://me:hunter2@localhost")
    with pytest.raises(AcalError, match="LABEL_STUDIO_URL is not valid") as refusal:
        file.deployment()
    assert "hunter2" not in str(refusal.value)


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text()
    names = [SECRETS.get(n, n) for n in (*Deployment.model_fields, *CampaignSettings.model_fields)]
    assert [name for name in names if f"`{name}`" not in page] == []
