import pytest
from PIL import Image

from acal import load_model
from acal.campaign.learning.embeddings import skipped_images
from acal.campaign.learning.predictions import predict
from tests.labelstudio.test_images import serving
from tests.model.pictures import file_of, tiny_encoder

CONFIG = """<View><Image name="photo" value="$image"/>
<Choices name="mood" toName="photo"><Choice value="Warm"/><Choice value="Cold"/></Choices></View>"""


def tinted(number):
    """Even ones are reddish, and odd ones bluish."""
    colour = (240 - number, 60 + number, 40)
    return file_of(Image.new("RGB", (16, 16), colour[::-1] if number % 2 else colour))


def mood(label):
    value = {"choices": [label]}
    return [{"from_name": "mood", "to_name": "photo", "type": "choices", "value": value}]


def test_uploaded_images_are_learned_exported_and_searched_and_bad_ones_are_skipped(
    lab, monkeypatch
):
    lab.create([], CONFIG)
    files = [(f"{n}.png", (f"{n}.png", tinted(n))) for n in range(34)]
    lab.manager.http.post(f"/api/projects/{lab.project}/import", files=files).raise_for_status()
    tasks = sorted(lab.tasks(), key=lambda task: task["id"])
    for number, task in enumerate(tasks[:30]):
        lab.studio.account("one").submit(task["id"], mood(("Warm", "Cold")[number % 2]), 3)
    elsewhere = lab.enter_context(serving())
    lab.add_tasks([{"image": "/data/upload/0/gone.png"}, {"image": f"{elsewhere.url}/a.png"}])
    lab.run("init", "--project", lab.project)
    lab.configure(image_encoder=tiny_encoder(lab.home / "encoder"), irr_percent=0)
    lab.run("train")

    warm, cold = predict(lab.attached, tasks[30:32])
    assert [p["result"][0]["value"]["choices"] for p in (warm, cold)] == [["Warm"], ["Cold"]]
    lab.run("export-model", "-o", "model")
    (lab.home / "warm.png").write_bytes(tinted(30))
    exported = load_model("model").predict(["warm.png"])
    served = warm["result"][0]["meta"]["distribution"]["Warm"]
    assert exported["p_Warm"][0] == pytest.approx(served, abs=0.01)

    like = lab.json("tasks", "search", "--meaning", f"#{tasks[0]['id']}", "--limit", 2)
    assert {str(hit["task"]) for hit in like} == {str(tasks[n]["id"]) for n in (30, 32)}
    assert "reads no text" in lab.acal("tasks", "search", "--meaning", "a sunset").err

    gone, foreign = skipped_images(lab.attached.campaign(), lab.attached.models)
    assert "server answered" in gone
    assert ([fix.setting for fix in foreign.fixes], elsewhere.asked) == (["image_hosts"], [])
    lab.configure(image_hosts=[elsewhere.url])
    lab.run("train")
    assert elsewhere.asked == [("/a.png", None)]
    assert "not an image" in skipped_images(lab.attached.campaign(), lab.attached.models)[1]

    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lab.studio.legacy_token)
    del lab.workspace
    assert lab.attached.images(tasks[0]["data"]["image"]) == tinted(0)
