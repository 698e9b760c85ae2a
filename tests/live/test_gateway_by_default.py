"""With no setting, nobody is handed Label Studio, and whoever has it already carries on."""

import re
import socket

import httpx
import pytest

from acal.cli.demo.servers import StudioSession, free_port
from acal.errors import AcalError
from tests.live.gateway.visitors import Visitor
from tests.live.lab import email
from tests.live.manager import Manager
from tests.servers import PASSWORD, wait_for

QUICK = {"model": "embeddings", "sample_strategy": "random", "annotator_strategy": "random"}


def links(lab):
    return {p["email"].partition("@")[0]: p["link"] for p in lab.json("annotators", "list")}


def label_one(lab, link):
    visitor = Visitor(lab, link.partition("/link/")[0])
    lab.callback(visitor.http.close)
    wait_for(lambda: visitor.heading(link) == "labelling", "a task")
    visitor.answer(visitor.wait_for_task())
    return visitor


def test_a_campaign_begun_without_the_gateway_goes_on_and_new_people_get_it(lab, monkeypatch):
    with monkeypatch.context() as before:
        before.setenv("ACAL_GATEWAY_PORT", "off")
        lab.start(6, ["one"], budget=30, **QUICK)
        told = lab.run("annotators", "add", "--invite", email("signs-up"), email("never-did"))
        invitation, direct = re.search(r"signup/\?token=(\w+)", told)[1], links(lab)["one"]

    with socket.create_server(("127.0.0.1", 0)) as other_program:
        taken = other_program.getsockname()[1]
        lab.workspace.settings_file.remember_gateway_port(taken)
        lab.up()
    gateway = lab.workspace.deployment.gateway_address
    assert gateway != f"http://127.0.0.1:{taken}"

    StudioSession(lab.studio.url, email("signs-up"), PASSWORD, invitation)
    wait_for(lambda: links(lab)["signs-up"], "the inbox of someone invited earlier")
    lab.hire("two")
    added = lab.acal("annotators", "add", "--invite", email("no-account"), email("never-did"))
    assert "signup" not in added.out + added.err
    assert "on this machine only" in added.err
    found = links(lab)
    assert found["one"] == direct
    assert {name for name in found if found[name].startswith(f"{gateway}/link/")} == {
        "no-account",
        "never-did",
    }
    assert found["no-account"] in added.out
    visitor = label_one(lab, found["no-account"])
    assert visitor.http.delete(f"/api/projects/{lab.project}/").is_client_error
    with pytest.raises(AcalError, match="did not let"):
        StudioSession(lab.studio.url, email("no-account"), PASSWORD, invitation)
    lab.work("one", 1)
    wait_for(lambda: (s := lab.status())["annotations"] == 2 and not s["unmirrored"], "both")
    lab.check()

    # The account that acal made is no use in the next project without a link either.
    lab.run("init", "--project", lab.create(2))
    told = lab.run("annotators", "add", email("no-account"), "--project", lab.project)
    assert f"{gateway}/link/" in told


def test_set_up_asks_where_annotators_reach_it_and_needs_no_restart(lab, browser):
    lab.run("init", "--project", lab.create(4))
    lab.configure(**QUICK)
    manager = Manager(lab, browser)
    page, port = manager.page, free_port()
    page.goto(f"{manager.url}/dashboard/{lab.project}/start/people")
    page.screenshot(path=lab.home / "asked.png", full_page=True)
    assert not page.get_by_label("Invite those").count()

    page.get_by_label("Their address").fill(manager.url)
    manager.press("Save the choice")
    assert "cannot listen on port" in page.get_by_role("alert").inner_text()
    page.get_by_label("Their address").fill(f"http://127.0.0.1:{port}/")
    manager.press("Save the choice", f"lead to http://127.0.0.1:{port}.")
    page.get_by_label("Email addresses").fill(email("from-the-browser"))
    manager.press("Add", "Added")
    page.screenshot(path=lab.home / "chosen.png", full_page=True)
    manager.open("Annotators")
    assert "signup" not in page.content()
    link = page.get_by_role("button", name="Copy link").get_attribute("data-copy")
    assert link.startswith(f"http://127.0.0.1:{port}/link/")

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(answers, "the gateway to move")
    label_one(lab, link)

    page.goto(f"{manager.url}/dashboard/{lab.project}/start/people")
    page.get_by_text("Change it").click()
    page.get_by_label("Their address").fill("https://label.example.com")
    manager.press("Save the choice", "lead to https://label.example.com.")

    def is_cookie_for_https_alone():
        try:
            return "secure" in httpx.get(link, trust_env=False).headers["set-cookie"]
        except httpx.TransportError:
            return False

    wait_for(is_cookie_for_https_alone, "the gateway to take its new address")
    assert not manager.complaints
