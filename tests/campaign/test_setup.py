"""What setting up in the browser makes and keeps."""

import pytest

from acal.campaign.imports import open_tasks, place_columns, read_tasks
from acal.campaign.setup import (
    SimpleQuestion,
    field_names,
    save_access,
    simple_config,
)
from acal.campaign.workspace import Workspace
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.formats.layout import Layout


def test_a_config_made_from_a_file_shows_its_columns_and_asks_its_labels(tmp_path):
    path = tmp_path / "posts.csv"
    rows = ["Photo link,Überschrift,文,hidden", "https://example.com/a.png,A <b> title,猫,x"]
    path.write_text("\n".join(rows), encoding="utf-8")
    kinds = open_tasks(path).kinds
    shown = {name: kinds[name] for name in ("Überschrift", "文", "Photo link")}
    labels = ['Says "no" & <leaves>', "$ 5", "", "$ 5"]
    config = LabelConfig.parse(
        simple_config(shown, SimpleQuestion("Which?", labels, rationale=True))
    )
    config.check()
    layout = Layout(texts=tuple(f"{f}={c}" for c, f in field_names(list(shown)).items()))
    ((row,), _) = read_tasks(place_columns(path, config, layout), config)
    assert config.content(row) == ("A <b> title", "猫", "https://example.com/a.png")
    assert (config.questions()[0].labels, config.rationales) == (tuple(labels[:2]), ("why",))
    assert (row["hidden"], "hidden" in config.shown_data(row)) == ("x", False)
    with pytest.raises(AcalError, match="dollar sign"):
        simple_config(shown, SimpleQuestion("", ["$5", "$10"]))


def test_every_shown_column_gets_a_field_of_its_own():
    assert len(set(field_names(["文", "column_1", "a b", "a-b", "column_3"]).values())) == 5


@pytest.mark.parametrize(
    ("content", "ticked"),
    [
        ("id,Текст,Заметка\n1,Да,Длинная заметка не для чужих глаз\n", []),
        ("id,Текст,likes\n1,Да,4\n", ["Текст"]),
        ("notes,tweet\nA long note that reads like prose,Hi\n", ["tweet"]),
        ("url,diagnosis\nhttps://example.com/a.png,a broken left arm\n", ["url"]),
    ],
)
def test_no_column_is_ticked_for_reading_like_prose(tmp_path, content, ticked):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    assert open_tasks(tmp_path / "a.csv").likely_shown == ticked


def test_a_bad_address_or_token_or_one_that_is_overridden_is_not_kept(fresh, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "from-the-environment")
    for url, token, reason in (
        ("localhost:8080", "token", "no web address"),
        ("http://studio.invalid", "two\nlines", "not a token"),
        ("http://studio.invalid", "another", "overrides a saved one"),
    ):
        with pytest.raises(AcalError, match=reason):
            save_access(Workspace(fresh.workspace.home), url, token)
    assert not (fresh.workspace.home / ".env").exists()
