import pytest

from acal.data.label_config import LabelConfig
from acal.manage.importing import read_tasks

CONFIG = LabelConfig.parse(
    '<View><Text name="a" value="$Message_body"/><Text name="b" value="$reply"/>'
    '<Choices name="tone" toName="a"><Choice value="x"/><Choice value="y"/></Choices></View>'
)


@pytest.mark.parametrize("header", ["reply,Message_body", "Reply,Message body"])
def test_columns_in_another_spelling_fill_the_fields_that_the_config_shows(tmp_path, header):
    (tmp_path / "more.csv").write_text(f"{header}\nNo thanks.,Would you like some tea?\n")
    rows, _ = read_tasks(tmp_path / "more.csv", CONFIG)
    assert rows == [{"Message_body": "Would you like some tea?", "reply": "No thanks."}]
