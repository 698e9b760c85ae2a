"""The dashboard of a stored campaign, with no loop running behind it."""

import re
from html import unescape

from fastapi.testclient import TestClient

from acal.web.app import create_app
from acal.web.dashboard.rendering import MENU
from acal.web.dashboard.sessions import dashboard_password

PAGES = (
    *(path for group in MENU.values() for path in group),
    "start",
    "tasks?view=all",
    "tasks?view=uncertain",
    "tasks?view=prioritised",
    "tasks?view=decided",
    "tasks?view=discarded",
    "tasks?q=e&page=2",
    "balance?q=e",
    "balance?label=Pointed",
)


class Dashboard:
    def __init__(self, attached, logged_in=True):
        self.http = TestClient(create_app(attached.workspace))
        self.base = f"/dashboard/{attached.id}/"
        if logged_in:
            self.log_in(dashboard_password(attached.workspace))
            self.csrf = re.search(r'name="csrf" value="(.*?)"', self.page("export"))[1]

    def log_in(self, password, **fields):
        form = {"password": password, **fields}
        return self.http.post("/dashboard/login", data=form, follow_redirects=False)

    def page(self, path):
        response = self.http.get(self.base + path, follow_redirects=False)
        assert response.status_code == 200, path
        return response.text

    def post(self, path, files=None, **fields):
        return self.http.post(self.base + path, data={"csrf": self.csrf, **fields}, files=files)

    def words(self, path):
        return words(self.page(path))


def words(page):
    """What a reader sees of a page's main part."""
    main = page.partition("<main")[2].partition(">")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", main)).split())


def hidden_fields(page, action):
    """Those of the page's first form that posts there."""
    form = re.search(rf'action="[^"]*/{action}".*?</form>', page, re.DOTALL)[0]
    found = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form)
    return {name: unescape(value) for name, value in found}
