import re
import zipfile

import pytest
from playwright.sync_api import expect

from acal.cli.demo.servers import free_port, local_studio
from acal.formats.reader import read
from tests.guides import commands
from tests.live.lab import TEXTS, Lab, email, tone
from tests.live.manager import Manager
from tests.servers import StudioServer, wait_for

TEAM = ("annotator-1", "annotator-2")
DEFAULTS = {"ML_BLOCK_LOCAL_IP": "true", "SSRF_PROTECTION_ENABLED": "true"}


@pytest.mark.slow
@pytest.mark.usefixtures("with_encoder")
def test_the_managers_guide_runs_on_a_label_studio_with_default_settings(
    acal, tmp_path, monkeypatch
):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    monkeypatch.chdir(tmp_path)
    with (
        local_studio(tmp_path / "label-studio", free_port(), DEFAULTS) as server,
        Lab(StudioServer(server.url), tmp_path, acal) as lab,
    ):
        lab.create([{"data": {"text": TEXTS[0]}, "annotations": [{"result": tone("Neutral")}]}])
        lab.add_tasks([{"text": text} for text in TEXTS[1:8]])
        for name, task in zip(TEAM, lab.tasks()[1:], strict=False):
            lab.submit(name, task)
        ours = {"http://localhost:8080": server.url, "YOUR_TOKEN": lab.studio.token}
        for program, *arguments in commands("guide-manager.md", ours | {" 12": f" {lab.project}"}):
            if program == "export":
                monkeypatch.setenv(*arguments[0].split("=", 1))
            elif arguments == ["up"]:
                monkeypatch.setenv("ACAL_PORT", lab.up().url.rpartition(":")[2])
                wait_for(lambda: not sum(map(lab.work, TEAM)) and lab.is_finished(), "the end")
                _check_the_doctor(lab, monkeypatch)
                lab.check()
                lab.close()
            else:
                lab.run(*arguments)

    assert len(read(tmp_path / "dataset").table) == len(lab.submitted) > 8
    # A pseudonym can begin with the same digit.
    assert not re.search(r"annotator-1\b", (tmp_path / "report.html").read_text())


def test_the_managers_guide_leads_from_a_pilot_to_a_data_set_in_the_browser(
    lab, browser, monkeypatch, tmp_path
):
    monkeypatch.setenv("ACAL_MODEL", "embeddings")
    lab.create(20, title="Following the guide")
    for name in TEAM:
        lab.studio.account(name)
    manager = Manager(lab, browser)
    page = manager.page

    def work_until(state):
        def reached():
            sum(map(lab.work, TEAM))
            return lab.status()["state"] == state and not lab.status()["unmirrored"]

        wait_for(reached, state)

    page.get_by_label("Following the guide").check()
    manager.press("Use this project")
    page.get_by_role("link", name="Next: choose people").click()
    for name in TEAM:
        page.get_by_role("checkbox", name=email(name)).check()
    manager.press("Add the ticked")
    page.get_by_role("link", name="Next: see the cost").click()
    page.get_by_label("Pilot tasks").fill("12")
    manager.press("Update the figures")
    manager.press("Start the campaign", "has started")

    manager.open("Annotators")
    assert f"/projects/{lab.inbox(TEAM[0])}/data" in page.content()
    work_until("paused")
    assert len(lab.submitted) == 12 * len(TEAM)
    for name, shown in (("Agreement", "alpha"), ("Tasks", "contested"), ("Plan", "argin")):
        manager.open(name)
        expect(page.locator("main")).to_contain_text(shown)
    manager.open("Overview")
    manager.press("Resume routing")
    work_until("finished")
    assert manager.sees("Finished")

    manager.open("Export")
    page.get_by_role("radio", name="huggingface").check()
    zipfile.ZipFile(manager.save("Download")).extractall(tmp_path / "published")
    (published,) = (tmp_path / "published").iterdir()
    assert len(read(published).table) == len(lab.submitted) > 12 * len(TEAM)
    report = manager.save("Download the report").read_text(encoding="utf-8")
    assert "Krippendorff" in report
    assert email(TEAM[0]) not in report + (published / "README.md").read_text(encoding="utf-8")
    lab.check()

    manager.open("Detach")
    page.get_by_label("I have what I need").check()
    with lab.attached.training_locked(wait=600):
        pass
    manager.press("Detach the project", "is detached")
    assert sum(len(task["annotations"]) for task in lab.tasks()) == len(lab.submitted)
    assert not manager.complaints


def _check_the_doctor(lab, monkeypatch):
    def failures():
        return [line for line in lab.acal("doctor").out.splitlines() if line.startswith("FAIL")]

    (blocked,) = failures()
    assert "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false" in blocked
    with monkeypatch.context() as contained:
        contained.setenv("container", "docker")
        contained.setenv("LABEL_STUDIO_URL", f"http://localhost:{free_port()}")
        assert "localhost is that container itself" in failures()[0]
