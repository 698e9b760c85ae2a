"""docker-compose.yml's commands and environment, run as local processes on real servers."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from acal.cli.demo.servers import free_port, running
from tests.live.gateway.visitors import Visitor
from tests.live.lab import Lab
from tests.servers import PASSWORD, PostgresServer, StudioServer, wait_for

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
ENV_FILE = {
    "MANAGER_EMAIL": "Manager@example.com",
    "MANAGER_PASSWORD": PASSWORD,
    "LABEL_STUDIO_API_KEY": "0123456789abcdef0123456789abcdef01234567",
    "ACAL_PASSWORD": "the dashboard's password",
    "POSTGRES_PASSWORD": "p@ss/word:with#signs",
}


def test_the_stack_is_pinned_checked_and_closed():
    assert {name for name, service in SERVICES.items() if "ports" in service} == {
        "label-studio",
        "backend",
    }
    assert not [name for name in ("worker", "trainer") if "volumes" in SERVICES[name]]
    for service in SERVICES.values():
        assert "healthcheck" in service
        assert "build" in service or re.search(r":\d+\.\d+", service["image"])
        for name, value in service.get("environment", {}).items():
            assert not re.search("PASSWORD|TOKEN|KEY", name) or re.search(r":\?|:-\}", value)
    example = (ROOT / ".env.example").read_text().splitlines()
    assert all(f"{name}=" in example for name in ENV_FILE)


def interpolated(value, **given):
    """As Compose fills in ${NAME:-default}, the innermost first."""
    innermost = re.compile(r"\$\{(\w+):-([^${}]*)\}")
    while innermost.search(value):
        value = innermost.sub(lambda found: given.get(found[1], found[2]), value)
    return value


def test_what_the_env_file_gives_reaches_the_containers():
    given = {"ACAL_NOTIFY": "a", "ACAL_NOTIFY_ANNOTATORS": "b", "HF_TOKEN": "c"}
    for name in ("backend", "worker", "trainer"):
        found = {k: interpolated(v, **given) for k, v in SERVICES[name]["environment"].items()}
        assert found.items() >= given.items()
    backend = SERVICES["backend"]
    port, published = backend["environment"]["ACAL_GATEWAY_PORT"], backend["ports"][1]
    assert interpolated(port, GATEWAY_PORT="7000") == "7000"
    assert interpolated(published, GATEWAY_PORT="7000") == "127.0.0.1:7000:7000"
    assert interpolated(port, GATEWAY_PORT="7000", ACAL_GATEWAY_PORT="off") == "off"


class Stack:
    """Stands in for Compose: only addresses and paths are changed, to loopback and a folder."""

    def __init__(self, folder, postgres, redis):
        self.folder = folder
        self.ports = {"5432": postgres.port, "6379": redis.port}
        self.ports |= {"8080": free_port(), "9090": free_port(), "9091": free_port()}

    def local(self, value):
        if not re.fullmatch(r"\$\{\w+:\?.*\}", value):
            value = interpolated(value)
            value = re.sub(
                r"\b(5432|6379|8080|9090|9091)\b", lambda m: str(self.ports[m[0]]), value
            )
            value = re.sub(
                r"(?<=[/@])(label-studio|backend|postgres|redis)(?=:\d)", "127.0.0.1", value
            )
            return (
                str(self.folder) + value
                if value.startswith("/")
                else value.replace("0.0.0.0", "127.0.0.1")
            )
        return ENV_FILE[value[2:].partition(":")[0]]

    def own_environment(self, name):
        own = {k: self.local(v) for k, v in SERVICES[name].get("environment", {}).items()}
        return own | ({"POSTGRE_HOST": "127.0.0.1"} if "POSTGRE_HOST" in own else {})

    def environment(self, name):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        foreign = ("ACAL_", "LABEL_STUDIO_", "REDIS_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        inherited["ACAL_ENCODER"] = os.environ["ACAL_ENCODER"]
        return inherited | {"PATH": path} | self.own_environment(name)

    def command(self, name):
        return [self.local(part).replace("$$", "$") for part in SERVICES[name]["command"]]

    def serve(self, name, port):
        return running(
            name, self.command(name), self.folder, self.environment(name), self.ports[port]
        )

    def work(self, name, cleanup):
        log = cleanup.enter_context((self.folder / f"{name}.log").open("ab"))
        own_disk = {"ACAL_HOME": tempfile.mkdtemp(prefix=name, dir=self.folder)}
        environment = self.environment(name) | own_disk
        process = subprocess.Popen(self.command(name), env=environment, stderr=log)
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        return process

    def is_healthy(self, name):
        test = SERVICES[name]["healthcheck"]["test"][1:]
        command = ["127.0.0.1" if part == name else self.local(part) for part in test]
        return subprocess.run(command, env=self.environment(name)).returncode == 0


@pytest.mark.slow
@pytest.mark.usefixtures("with_encoder")
def test_the_stack_runs_two_projects_through_restarts(tmp_path, redis, monkeypatch, acal):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    with ExitStack() as cleanup:
        postgres = PostgresServer(ENV_FILE["POSTGRES_PASSWORD"])
        postgres.start()
        cleanup.callback(postgres.remove)
        postgres.execute((ROOT / "backend" / "databases.sql").read_text())
        stack = Stack(tmp_path, postgres, redis)
        studio_url = cleanup.enter_context(stack.serve("label-studio", "8080")).url
        backend = cleanup.enter_context(stack.serve("backend", "9090"))
        workers = [stack.work(name, cleanup) for name in ("worker", "worker", "trainer")]
        assert all(map(stack.is_healthy, SERVICES))
        assert httpx.post(f"{studio_url}/user/signup/").status_code == 403

        for name, value in stack.own_environment("backend").items():
            monkeypatch.setenv(name, value)
        studio = StudioServer(studio_url, owner_exists=True)
        labs = [cleanup.enter_context(Lab(studio, tmp_path / "data", acal)) for _ in range(2)]
        for lab, tasks in zip(labs, (8, 2), strict=True):
            lab.create(tasks)
            lab.run("init", "--project", lab.project)
            lab.configure(inbox_depth=2, model="tinybert", annotator_strategy="random")
            link = lab.hire("one").split()[1]
        gateway = f"http://127.0.0.1:{stack.ports['9091']}"
        assert link.startswith(f"{gateway}/link/")
        visitor = Visitor(labs[1], gateway)
        wait_for(lambda: visitor.heading(link) == "labelling", "the gateway to serve a task")
        visitor.answer(visitor.next_task())
        assert "1 answered" in visitor.http.get("/progress.json").text
        first = labs[0]
        wait_for(lambda: first.work("one"), "a first round")

        redis.stop()
        wait_for(lambda: not httpx.get(f"{backend.url}/ready").json()["jobs"], "/ready to notice")
        redis.start()
        wait_for(lambda: first.work("one"), "work after Redis restarted empty")
        postgres.stop()
        assert httpx.get(f"{backend.url}/ready", timeout=30).status_code == 503
        postgres.start()
        workers[0].kill()
        for lab in labs:
            wait_for(
                lambda lab=lab: not lab.work("one") and lab.is_finished(), "the campaign's end"
            )
            lab.check()
            assert lab.status()["budget"]["spent"] == len(lab.submitted)
        wait_for(
            lambda: all(lab.attached.models.versions.latest() for lab in labs), "both models", 300
        )

        wait_for(lambda: httpx.get(f"{backend.url}/ready").is_success, "readiness")
        assert httpx.get(f"{backend.url}/metrics").status_code == 401
        metrics = httpx.get(f"{backend.url}/metrics", auth=("", ENV_FILE["ACAL_PASSWORD"])).text
        assert f'acal_answers{{project="{first.project}"}} 8.0' in metrics
        wait_for(lambda: acal("doctor").status == 0, "a clean bill of health")

        written = [*tmp_path.glob("*.log"), tmp_path / "data" / "acal.toml"]
        for name in ("LABEL_STUDIO_API_KEY", "ACAL_PASSWORD", "POSTGRES_PASSWORD"):
            assert not [path for path in written if ENV_FILE[name] in path.read_text()]

        hooks = f"/api/webhooks/?project={first.project}"
        assert first.manager.call("GET", hooks)
        first.run("detach", "--project", first.project)
        assert not first.manager.call("GET", hooks)
        assert not first.manager.call("GET", f"/api/ml/?project={first.project}")
