import re
import stat

from acal.campaign.attachment import backend_password
from acal.web.dashboard import pages
from acal.web.dashboard.pages import setup
from acal.web.dashboard.sessions import dashboard_password, describe_login
from tests.campaign.stored import email, everything
from tests.web.dashboard.client import Dashboard

FORM = {"task": "1", "email": email(1), "verdict": "discard", "budget": "1", "quota": "1"}


def routes(method):
    paths = (
        route.path
        for router in pages.routers()
        for route in router.routes
        if method in route.methods
    )
    projectless = [f"/dashboard{r.path}" for r in setup.projectless.routes if method in r.methods]
    return projectless + [
        "/dashboard/1" + re.sub(r"\{\w+\}", "1", path.replace("{change}", "pause"))
        for path in paths
    ]


def test_no_page_or_action_works_without_a_login(fresh):
    before, http = everything(fresh), Dashboard(fresh, logged_in=False).http
    for method in ("GET", "POST"):
        assert len(routes(method)) > 10
        for path in routes(method):
            response = http.request(method, path, data=FORM, follow_redirects=False)
            assert response.headers["location"].startswith("/dashboard/login"), path
    assert everything(fresh) == before
    assert not [path for path in http.get("/openapi.json").json()["paths"] if "dashboard" in path]


def test_no_action_works_without_its_token_or_from_another_port(fresh):
    before, dashboard, other = everything(fresh), Dashboard(fresh), Dashboard(fresh)
    for path in [*routes("POST"), "/dashboard/logout"]:
        for token, site in (
            ("", "none"),
            (other.csrf, "same-origin"),
            (dashboard.csrf, "same-site"),
        ):
            form, headers = FORM | {"csrf": token}, {"Sec-Fetch-Site": site}
            assert dashboard.http.post(path, data=form, headers=headers).status_code == 403, path
    assert everything(fresh) == before


def test_the_password_is_random_and_private_unless_one_is_set(fresh, monkeypatch):
    workspace, file = fresh.workspace, fresh.workspace.folder / "dashboard-password"
    assert str(file) in describe_login(workspace)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    generated, dashboard = file.read_text().strip(), Dashboard(fresh)
    assert dashboard_password(workspace) == generated

    monkeypatch.setenv("ACAL_PASSWORD", "pässword of our own")
    assert dashboard.http.get("/").url.path == "/dashboard/login"
    for wrong in ("", generated, backend_password(workspace.deployment)):
        assert dashboard.log_in(wrong).status_code == 401
    assert dashboard.log_in("pässword of our own").status_code == 303


def test_guessing_is_slowed_down(fresh):
    dashboard = Dashboard(fresh, logged_in=False)
    assert [dashboard.log_in("guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert dashboard.log_in(dashboard_password(fresh.workspace)).status_code == 429


def test_the_cookie_stays_with_the_dashboard_and_ends_at_logout(fresh):
    dashboard = Dashboard(fresh)
    copied = dict(dashboard.http.cookies)
    policy = dashboard.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    dashboard.http.post("/dashboard/logout", data={"csrf": dashboard.csrf})
    dashboard.http.cookies.update(copied)
    assert dashboard.http.get("/").url.path == "/dashboard/login"

    cookie = dashboard.log_in(dashboard_password(fresh.workspace)).headers["set-cookie"]
    assert {"HttpOnly", "Path=/dashboard", "SameSite=lax"} <= set(cookie.split("; "))


def test_a_login_leads_only_to_the_dashboards_own_pages(fresh):
    dashboard, password = Dashboard(fresh, logged_in=False), dashboard_password(fresh.workspace)
    own = "/dashboard/1/tasks?q=two+words"
    assert dashboard.log_in(password, next=own).headers["location"] == own
    for other in ("//example.com", "https://example.com/dashboard/", "/dashboard/../metrics"):
        assert dashboard.log_in(password, next=other).headers["location"] == "/dashboard/"


def test_settings_that_name_code_or_files_cannot_be_changed(fresh, tmp_path):
    (tmp_path / "own.py").write_text("open('imported', 'w')")
    before, dashboard = everything(fresh), Dashboard(fresh)
    for path in ("settings", "settings/apply"):
        assert "is not one of" in dashboard.post(path, sample_strategy="own:Strategy").text
        dashboard.post(path, encoder=str(tmp_path), embedder=str(tmp_path), seed="3")
    assert everything(fresh) == before
    assert not (tmp_path / "imported").exists()
