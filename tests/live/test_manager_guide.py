import pytest

from acal.demo.local_studio import local_studio
from acal.demo.processes import free_port
from acal.formats.reading import read
from tests.guides import commands
from tests.live.lab import TEXTS, Lab, tone
from tests.servers import StudioServer, wait_for

TEAM = ("annotator-1", "annotator-2")
DEFAULTS = {"ML_BLOCK_LOCAL_IP": "true", "SSRF_PROTECTION_ENABLED": "true"}


@pytest.mark.slow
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
    assert "annotator-1" not in (tmp_path / "report.html").read_text()


def _check_the_doctor(lab, monkeypatch):
    def failures():
        return [line for line in lab.acal("doctor").out.splitlines() if line.startswith("FAIL")]

    (blocked,) = failures()
    assert "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false" in blocked
    with monkeypatch.context() as contained:
        contained.setenv("container", "docker")
        contained.setenv("LABEL_STUDIO_URL", f"http://localhost:{free_port()}")
        assert "localhost is that container itself" in failures()[0]
