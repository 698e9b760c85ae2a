import pytest

from acal.campaign.imports import read_tasks
from acal.data.label_config import LabelConfig
from acal.errors import AcalError

CONFIG = LabelConfig.parse(
    '<View><Text name="a" value="$Message_body"/><Text name="b" value="$reply"/>'
    '<Choices name="tone" toName="a"><Choice value="x"/><Choice value="y"/></Choices></View>'
)


@pytest.mark.parametrize("header", ["reply,Message_body", "Reply,Message body"])
def test_columns_in_another_spelling_fill_the_fields_that_the_config_shows(tmp_path, header):
    (tmp_path / "more.csv").write_text(f"{header}\nNo thanks.,Would you like some tea?\n")
    rows, _ = read_tasks(tmp_path / "more.csv", CONFIG)
    assert rows == [{"Message_body": "Would you like some tea?", "reply": "No thanks."}]


def test_a_file_of_links_alone_fills_an_image_field_and_is_refused_for_texts(tmp_path):
    path, link = tmp_path / "links.csv", "https://example.com/a.png"
    path.write_text(f"id,url\nn1,{link}\n")
    pictures = LabelConfig.parse(
        '<View><Image name="a" value="$image"/><Rating name="appeal" toName="a"/></View>'
    )
    assert read_tasks(path, pictures)[0] == [{"item_id": "n1", "image": link}]
    with pytest.raises(AcalError, match="has links in url and no column of text"):
        read_tasks(path, CONFIG)
