"""From an empty folder to a finished campaign with no terminal, by keyboard, on a phone."""

import io
import re
import stat
import wave

from PIL import Image
from playwright.sync_api import expect

from tests.live.lab import TEXTS, email
from tests.live.manager import Manager
from tests.servers import wait_for

SHOWS_MEDIA = """<View><Image name="image" value="$image"/><Audio name="audio" value="$audio"/>
<Choices name="kind" toName="image"><Choice value="Plain"/><Choice value="Busy"/></Choices>
</View>"""


class Keyboard:
    def __init__(self, manager):
        self.manager, self.page = manager, manager.page

    def fill(self, label, text):
        self.manager.tab_to(self.page.get_by_label(label).first)
        self.page.keyboard.press("Control+A")
        self.page.keyboard.type(text)

    def tick(self, start):
        self.manager.tab_to(self.page.get_by_label(re.compile(rf"^\s*{re.escape(start)}")).first)
        self.page.keyboard.press("Space")

    def choose_file(self, path):
        self.manager.tab_to(self.page.get_by_label("File of tasks"))
        self.page.get_by_label("File of tasks").set_input_files(path)

    def press(self, name, shown):
        """A button or a link. The page that it leads to shows these words."""
        assert self.manager.fits(), self.page.url
        named = (self.page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
        self.manager.tab_to(next(named).or_(next(named)).first)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        expect(self.page.locator("main")).to_contain_text(shown)


def upload_media(lab):
    """A task whose files only Label Studio's own users can fetch."""
    picture, sound = io.BytesIO(), io.BytesIO()
    Image.radial_gradient("L").save(picture, "PNG")
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16_000))
    data, address = {}, f"/api/projects/{lab.project}/"
    for field, name, content in (("image", "a.png", picture), ("audio", "a.wav", sound)):
        files = {name: (name, content.getvalue())}
        lab.manager.http.post(f"{address}import?commit_to_project=false", files=files)
        uploads = lab.manager.call("GET", f"{address}file-uploads?all=true")
        stored = next(one["file"] for one in uploads if one["file"].endswith(name))
        data[field] = "/data/upload/" + stored.partition("upload/")[2]
    lab.add_tasks([data])


def test_a_campaign_is_set_up_run_and_detached_in_the_browser(lab, browser, monkeypatch, tmp_path):
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("ACAL_MODEL", "embeddings")
    one, _ = lab.studio.account("one"), lab.studio.account("two")
    pictures = lab.create([], SHOWS_MEDIA, "Pictures and sounds")
    upload_media(lab)
    manager = Manager(lab, browser, width=390)
    page, keys = manager.page, Keyboard(manager)

    keys.fill("Address", f"{lab.studio.url}/projects/")
    keys.fill("Token", "0" * 40)
    keys.press("Connect", "rejected the token")
    keys.fill("Token", lab.studio.token)
    keys.press("Connect", "Pictures and sounds")
    assert stat.S_IMODE((lab.home / ".env").stat().st_mode) == 0o600

    rows = [f'{n},"{text}",web' for n, text in enumerate(TEXTS[:6])]
    (tmp_path / "our messages.csv").write_text("\n".join(["id,Message body,source", *rows[:4]]))
    keys.choose_file(tmp_path / "our messages.csv")
    keys.press("Read the file", "The file has 4 rows")
    keys.tick("Message body")
    keys.fill("Question", "How does <this> come across?")
    keys.press("Make the project", "two or more labels")
    keys.fill("Labels, one on each line", "Friendly\nNeutral\nPointed")
    keys.press("Make the project", "One of: Friendly, Neutral, Pointed")
    expect(page.locator("main")).to_contain_text(TEXTS[0])
    lab.project = int(re.search(r"/dashboard/(\d+)/", page.url)[1])

    keys.press("Next: choose people", "Nobody is on the team yet")
    keys.tick(email("one"))
    keys.tick(email("two"))
    keys.press("Add the ticked", "2 annotators on the team")
    keys.press("Next: see the cost", "With this team of 2")
    keys.fill("Budget", "6")
    keys.fill("Pay for an answer", "0.25")
    keys.press("Start the campaign", "here is the cost again")
    expect(page.locator(".tiles")).to_contain_text("1.50")
    assert not lab.waiting("one")
    keys.press("Start the campaign", "The campaign has started")
    task = wait_for(lambda: lab.waiting("one"), "work")[0]
    assert "web" not in task["data"].values()
    answer = {"from_name": "answer", "to_name": "shown_Message_body", "type": "choices"}
    one.submit(task["id"], [answer | {"value": {"choices": ["Pointed"]}}], 3)
    wait_for(lambda: lab.status()["annotations"] == 1, "the answer")

    (tmp_path / "more.csv").write_text("\n".join(["id,Message body,source", *rows[2:]]))
    manager.open("Import")
    keys.choose_file(tmp_path / "more.csv")
    keys.press("Read the file", "more.csv holds 4 tasks")
    keys.press("Import 4 tasks", "Imported 2 tasks; 2 were there already")

    keys.press("Projects", "our messages")
    keys.press("Add a project", "Pick one from Label Studio")
    page.get_by_label("Pictures and sounds").check()
    keys.press("Use this project", "One of: Plain, Busy")
    image, audio = page.locator("main img"), page.locator("audio")
    wait_for(lambda: image.evaluate("image => image.naturalWidth") == 256, "the image")
    audio.evaluate("audio => { audio.preload = 'auto'; audio.load() }")
    wait_for(lambda: audio.evaluate("audio => audio.duration") == 2, "the sound")
    keys.press("Next: choose people", "From an earlier campaign")
    keys.press("Add its team", "2 annotators on the team")
    keys.press("Overview", "has not been started")

    page.goto(f"{manager.url}/dashboard/{lab.project}/detach")
    inbox = lab.inbox("one")
    keys.tick("I have what I need")
    with lab.attached.training_locked(wait=600):
        pass
    keys.press("Detach the project", "is detached")
    assert [project.id for project in lab.workspace.projects()] == [pictures]
    assert lab.manager.http.get(f"/api/projects/{inbox}/").status_code == 404
    assert sum(len(task["annotations"]) for task in lab.tasks()) == 1
    assert not manager.complaints
