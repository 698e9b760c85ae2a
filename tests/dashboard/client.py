"""The dashboard of a stored campaign, with no loop running behind it."""

import re

from fastapi.testclient import TestClient

from acal.server.app import create_app
from acal.server.dashboard.login import dashboard_password

PAGES = (
    "",
    "annotators",
    "pay",
    "agreement",
    "agreement/log",
    "model",
    "tasks",
    "tasks?view=uncertain",
    "tasks?view=prioritised",
    "tasks?view=decided",
    "tasks?view=discarded",
    "tasks?q=e&page=2",
    "balance",
    "balance?q=e",
    "balance?label=Pointed",
    "adjudication",
    "settings",
    "export",
)


class Dashboard:
    def __init__(self, campaign, logged_in=True):
        self.http = TestClient(create_app(campaign.workspace))
        self.base = f"/dashboard/{campaign.id}/"
        if logged_in:
            self.log_in(dashboard_password(campaign.workspace))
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
