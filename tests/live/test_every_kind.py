"""Label Studio's own templates, and tasks whose content is not plain text."""

import io
import json
import math
import struct
import threading
import wave
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from acal.campaign import marks
from acal.cli.demo.servers import free_port
from acal.data.results import chosen_values
from acal.web.gateway.app import serving_gateway
from tests.data.test_templates import NAMES, template
from tests.live.lab import email

FAMILIES = [
    "audio-speech-processing/speaker-segmentation",
    "chat/chat_llm_eval",
    "community-contributions/two-level-sentiment-analysis-of-x-twitter-posts",
    "computer-vision/multipage-documents",
    "conversational-ai/response-selection",
    "generative-ai/human-feedback-collection",
    "natural-language-processing/named-entity-recognition",
    "ranking-and-scoring/serp-ranking",
    "structured-data-parsing/tabular-data",
    "time-series-analysis/activity-recognition",
    "videos/video-object-tracking",
]


def test_each_family_of_templates_runs_live():
    assert {name.split("/")[0] for name in FAMILIES} == {name.split("/")[0] for name in NAMES}


def _answer(config, data):
    """An answer to every question, and a region for each control that asks none."""
    questions = [q for control in config.controls_for(data) for q in control.questions()]
    result = config.result({question.name: question.labels[-1] for question in questions})
    asking = {part["from_name"] for part in result}
    for tag in config.root.walk():
        if tag.targets and tag.name not in asking and "{{" not in tag.name:
            region = {"x": 12.5, "y": 3, "note": f"region of {tag.name}"}
            place = {"from_name": tag.name, "to_name": tag.targets[0], "type": tag.kind}
            result.append(place | {"value": region})
    return result


@pytest.mark.parametrize("name", FAMILIES)
def test_a_template_is_routed_mirrored_and_exported_without_loss(lab, name):
    config, _ = template(name)
    lab.create(0, config.xml, name[-50:])
    path = f"/api/projects/{lab.project}/sample-task/"
    data = lab.manager.call("POST", path, {"label_config": config.xml})["sample_task"]
    data = config.completed(data.get("data", data))
    lab.add_tasks([{"data": data | {"gold": "Not for annotators"}}])
    lab.run("init", "--project", lab.project)
    lab.configure(suggest_labels=False)
    lab.hire("one")
    lab.route()

    one = lab.studio.account("one")
    copy = one.next_task(lab.inbox("one"))
    assert (config.appearance(copy["data"]), "gold" in copy["data"]) == (config.appearance(data), 0)
    result = _answer(config, data)
    one.submit(copy["id"], result, 3)
    lab.route()
    ((mirror,),) = (task["annotations"] for task in lab.tasks())
    assert (marks.marked_result(mirror["result"], {}), mirror["completed_by"]) == (result, one.id)
    assert lab.is_finished()

    lab.run("export", "-o", "out.jsonl", "--free-text")
    text = (lab.home / "out.jsonl").read_text()
    rows = list(map(json.loads, text.splitlines()))
    labels = Counter(config.answers(chosen_values(result)).values())
    assert labels <= Counter(str(row["label"]) for row in rows)
    assert all(part["value"].get("note", "") in text for part in result)
    assert "Not for annotators" in text


def _picture(words, colour):
    picture, file = Image.new("RGB", (360, 60), colour), io.BytesIO()
    ImageDraw.Draw(picture).text((10, 15), words, font_size=24)
    picture.save(file, "PNG")
    return file.getvalue()


def _hum():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        levels = (int(2e4 * math.sin(n / 4) * math.sin(n / 1500)) for n in range(16000))
        sound.writeframes(b"".join(struct.pack("<h", level) for level in levels))
    return file.getvalue()


@contextmanager
def _bucket(content):
    """A stand-in for S3, whose every object is this one."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("access-control-allow-origin", "*")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _upload(lab, name, content):
    path = f"/api/projects/{lab.project}"
    sent = lab.manager.http.post(
        f"{path}/import?commit_to_project=false", files={"file": (name, content)}
    )
    (number,) = sent.raise_for_status().json()["file_upload_ids"]
    return "/data/" + lab.manager.call("GET", f"/api/import/file-upload/{number}")["file"]


@pytest.fixture
def page(browser):
    opened = browser.new_page(viewport={"width": 1280, "height": 1400})
    opened.set_default_timeout(90_000)
    yield opened
    opened.close()


def _open_inbox(lab, page):
    lab.run("init", "--project", lab.project)
    lab.hire("one")
    lab.route()
    if not lab.workspace.deployment.gateway_is_set_up:
        lab.log_in(page, lab.workspace.inbox_link(lab.inbox("one")), "one")
    else:
        lab.enter_context(serving_gateway(lab.workspace, lambda _: None))
        page.goto(lab.run("annotators", "link", email("one")).split()[1])


def _submit(lab, page):
    page.screenshot(path=lab.home / "inbox.png")
    with page.expect_response(lambda r: "/annotations" in r.url and r.status == 201):
        page.get_by_role("button", name="Submit").first.click()
    lab.run("export", "-o", "out.jsonl")
    rows = map(json.loads, (lab.home / "out.jsonl").read_text().splitlines())
    return [row["label"] for row in rows]


MEDIA = """<View><Header value="$about.title"/>
<Image name="uploaded" value="$uploaded" maxWidth="360px"/>
<Image name="local" value="$local" maxWidth="360px"/>
<Image name="cloud" value="$about.cloud" maxWidth="360px"/>
<Image name="pages" valueList="$pages" maxWidth="360px"/>
<Audio name="sound" value="$sound"/><Text name="note" value="$note" valueType="url"/>
<Choices name="fits" toName="uploaded" value="$options"/></View>"""


@pytest.mark.parametrize("way", ["direct", "gateway"])
def test_an_inbox_shows_uploads_local_files_cloud_links_and_sound(lab, page, monkeypatch, way):
    if way == "gateway":
        monkeypatch.setenv("ACAL_GATEWAY_PORT", str(free_port()))
    lab.create(0, '<View><Image name="image" value="$image"/></View>', "Media")
    links = {
        "uploaded": _upload(lab, "up.png", _picture("An upload", "navy")),
        "sound": _upload(lab, "hum.wav", _hum()),
        "note": _upload(lab, "note.txt", b"A text behind a link"),
    }
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", {"label_config": MEDIA})
    (lab.home / "local.png").write_bytes(_picture("A local file", "darkgreen"))
    lab.manager.call(
        "POST", "/api/storages/localfiles/", {"project": lab.project, "path": str(lab.home)}
    )
    endpoint = lab.enter_context(_bucket(_picture("From a bucket", "darkred")))
    storage = {"project": lab.project, "bucket": "pictures", "s3_endpoint": endpoint}
    storage |= {"aws_access_key_id": "id", "aws_secret_access_key": "key", "region_name": "here"}
    lab.manager.call("POST", "/api/storages/s3/", storage)
    about = {"title": "A nested title", "cloud": "s3://pictures/one.png", "gold": "Hidden"}
    data = links | {"about": about, "pages": ["s3://pictures/two.png", links["uploaded"]]}
    data |= {"local": f"/data/local-files/?d={lab.home.name}/local.png"}
    lab.add_tasks([data | {"options": [{"value": "Matches"}, {"value": "Differs"}]}])
    failed = []
    page.on("response", lambda r: r.status >= 400 and "127.0.0.1" in r.url and failed.append(r.url))
    _open_inbox(lab, page)

    for words in ("A nested title", "A text behind a link", "00:00:02:000"):
        shown = page.get_by_text(words).or_(page.locator(f"input[value='{words}']"))
        shown.locator("visible=true").first.wait_for()
    drawn = "[...document.querySelectorAll('.lsf-editor img')].filter(i => i.naturalWidth == 360)"
    page.wait_for_function(f"{drawn}.length >= 4")
    assert not [url for url in failed if "/data/" in url or "/resolve/" in url]
    assert "Hidden" not in json.dumps(lab.tasks(lab.inbox("one"))[0]["data"])
    page.locator("input[name=Differs]").check()
    assert _submit(lab, page) == ["Differs"]


def test_a_preference_is_chosen_in_the_browser(lab, page):
    config = """<View><Header value="$prompt"/>
    <Text name="a" value="$a"/><Text name="b" value="$b"/>
    <Pairwise name="better" toName="a,b"/></View>"""
    task = {"prompt": "Name a prime.", "a": "Nine is prime.", "b": "Seven is prime."}
    lab.create([task | {"model_a": "small", "model_b": "large"}], config, "Preference")
    _open_inbox(lab, page)
    page.get_by_text(task["b"], exact=True).locator("visible=true").click()
    expect(page.get_by_text("large", exact=True)).to_have_count(0)
    assert _submit(lab, page) == ["right"]
