"""Files of tasks into the real Label Studio, by the command and in the browser."""

import os
import pty
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from acal.formats.reader import read
from tests.live.lab import CONFIG, email
from tests.live.manager import Manager

NOTE = "Nur für uns: diese Person hat sich schon oft beschwert"
FIRST = f"id,Nachricht,Vermerk,text\n1,Danke,{NOTE},geheim\n2,Zu spät,{NOTE},geheim\n"
SECOND = f"Vermerk,text,id,Nachricht\n{NOTE},geheim,3,Gut so\n"
PAIR = """<View><Text name="ask" value="$ask"/><Text name="reply" value="$reply"/>
<Choices name="tone" toName="reply"><Choice value="Fine"/><Choice value="Rude"/></Choices></View>"""


def write(lab, name, content):
    (lab.home / name).write_text(content, encoding="utf-8")
    return lab.home / name


def test_a_choice_is_asked_for_once_and_outlives_a_restore(lab):
    write(lab, "config.xml", CONFIG)
    write(lab, "first.csv", FIRST.replace(",text", ",Kanal"))
    make = "init", "--title", "Asked for", "--config", "config.xml", "--tasks", "first.csv"
    refusal = lab.acal(*make)
    assert (refusal.status, "'Nachricht': 'Danke', 'Zu spät'" in refusal.err) == (2, True)
    assert "--text-column text=Nachricht" in refusal.err
    assert "Asked for" not in [one.title for one in lab.workspace.studio.projects.all()]

    write(lab, "first.csv", FIRST)
    lab.run(*make, "--text-column", "text=Nachricht")
    lab.project = lab.attached.id
    lab.run("backup", "backup.zip")
    lab.run("restore", "backup.zip", "--yes")
    assert "Imported 1 task." in lab.run("import", write(lab, "second.csv", SECOND))
    assert lab.acal("import", write(lab, "third.csv", "id,text\n4,geheim\n")).status == 2
    hidden = {"Vermerk": NOTE, "data.text": "geheim"}
    assert lab.tasks()[2]["data"] == {"item_id": "3", "text": "Gut so"} | hidden

    lab.hire("one")
    lab.route()
    shown = sorted(value for task in lab.waiting("one") for value in task["data"].values())
    assert shown == ["Danke", "Gut so", "Zu spät"]


def test_a_terminal_is_asked_and_a_project_with_no_stored_choice_is_not_guessed_at(lab):
    lab.create([{"text": "Danke", "Vermerk": NOTE}])
    lab.run("init", "--project", lab.project)
    assert lab.acal("import", write(lab, "notes.csv", f"id,Vermerk\n3,{NOTE}\n")).status == 2
    write(lab, "more.csv", f"Vermerk,Nachricht\n{NOTE},Gut so\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n2\n")
    command = [sys.executable, "-m", "acal", "import", "more.csv"]
    subprocess.run(command, stdin=terminal, stderr=terminal, check=True, timeout=120)
    assert "Give a number from 0 to 2" in os.read(keyboard, 10_000).decode()
    os.close(keyboard)
    os.close(terminal)
    assert "1 were there already" in lab.run("import", "more.csv")
    assert [task["data"]["text"] for task in lab.tasks()] == ["Danke", "Gut so"]


@pytest.mark.parametrize("named", [(), ("--identify",)])
def test_every_column_comes_back_in_exports_that_read_back(lab, named):
    lab.start(tasks=0, team=["one", "two"], irr_percent=100, budget=100)
    names = ["label", "annotator", "judge", "score", "rater1", "rater2", "question", "channel"]
    rows = [f"Thanks.,Pointed,x,gpt,{n},a,b,Why,{n}" for n in (1, 2)] + [
        "No.,Neutral,y,m,3,b,b,How,1"
    ]
    file = write(lab, "a.csv", "\n".join([",".join(["text", *names]), *rows]))
    assert "Imported 3 tasks. 1 task will look the same" in lab.run("import", file)
    assert "Imported 0 tasks; 3 were there" in lab.run("import", file)
    for task in lab.tasks():
        lab.submit("one", task, "Friendly")
        lab.submit("two", task, "Neutral")
    lab.route()
    # Columns about annotators are published only with their names.
    kept = [name for name in names if named or not name.startswith(("annotator", "rater"))]
    for kind in ("csv", "jsonl", "parquet", "wide", "lewidi", "huggingface"):
        lab.run("export", "--format", kind, "-o", f"out-{kind}", *named)
        back = read(lab.home / f"out-{kind}")
        assert sorted(back.table["label"]) == ["Friendly"] * 3 + ["Neutral"] * 3, kind
        assert back.table["annotator_id"].nunique() == 2, kind
        assert (email("one") in set(back.table["annotator_id"])) == bool(named), kind
        assert set(kept) <= set(back.items.columns), kind
        assert sorted(back.items["score"]) == ["1", "2", "3"], kind


def test_columns_are_picked_in_the_browser(lab, browser):
    manager = Manager(lab, browser, width=390)
    page = manager.page

    def upload(name, content):
        page.get_by_label("File of tasks").set_input_files(write(lab, name, content))
        press("Read the file")

    def press(button):
        manager.press(button)
        assert manager.fits()

    def data():
        lab.project = int(re.search(r"/dashboard/(\d+)/", page.url)[1])
        return [task["data"] for task in lab.tasks()]

    link = f"{lab.studio.url}/pictures/7"
    upload("pictures.csv", f"id,Nachricht,Vermerk,Bild\n1,Danke,{NOTE},{link}\n")
    page.get_by_role("checkbox", name="Nachricht").check()
    page.get_by_role("checkbox", name="Bild").check()
    page.get_by_label("Show the links in Bild as").select_option("image")
    page.get_by_label("Labels, one on each line").fill("Plain\nBusy")
    press("Make the project")
    assert data() == [{"item_id": "1", "Nachricht": "Danke", "Bild": link, "Vermerk": NOTE}]
    assert [field.path for field in lab.attached.campaign().config.image_fields] == ["Bild"]

    page.goto(f"{manager.url}/dashboard/setup")
    upload("pairs.csv", "answer,ask,reply\nAt noon,When?,The secret one\n")
    for column in ("answer", "ask"):
        page.get_by_role("checkbox", name=column).check()
    page.get_by_text("Use a labelling config of your own").click()
    page.get_by_label("Labelling config").fill(PAIR)
    press("Make the project")
    expect(page.get_by_role("alert")).to_contain_text("Not made yet")
    expect(page.locator(".texts")).to_have_text("ask: When?reply:")
    page.get_by_label("Column for reply").select_option(label="answer")
    press("Read it again")
    expect(page.locator(".texts")).to_have_text("ask: When?reply: At noon")
    press("Make the project")
    assert data() == [{"ask": "When?", "reply": "At noon", "data.reply": "The secret one"}]

    manager.open("Import")
    upload("more.csv", "reply,answer,ask\nAnother secret,Here,Where?\n")
    expect(page.locator(".texts")).to_have_text("ask: Where?reply: Here")
    manager.open("Import")
    upload("other.csv", f"ask,said,Vermerk\nWho?,Nobody,{NOTE}\n")
    expect(page.get_by_role("alert")).to_contain_text("annotators should see as reply")
    page.get_by_label("Column for reply").select_option(label="said")
    press("Read it again")
    press("Import 1 task")
    assert data()[1] == {"ask": "Who?", "reply": "Nobody", "Vermerk": NOTE}
