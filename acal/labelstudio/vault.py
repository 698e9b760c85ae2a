"""Texts that acal keeps in Label Studio, where no page shows them.

Each is the description of a label that is linked to no project, the one free record of its API.
"""

from itertools import count
from typing import Any

from acal.labelstudio.connection import Connection
from acal.labelstudio.projects import Projects

_KEEPING = "keep acal's register"


class Vault:
    def __init__(self, connection: Connection, projects: Projects) -> None:
        self._connection, self._projects = connection, projects

    def read(self, name: str) -> str | None:
        label = self._find(name, "id,title,description")
        return str(label["description"] or "") if label else None

    def write(self, name: str, text: str) -> None:
        label = self._find(name, "id,title,links")
        if label is None or label["links"]:
            label = self._create(name)
        with self._connection.calling(_KEEPING):
            path = f"/api/labels/{label['id']}/?fields=id"
            self._connection.request("PATCH", path, {"description": text})

    def _create(self, name: str) -> Any:
        """A label needs a project to be made for, and Label Studio fails if that has a webhook.

        So it gets one of its own, which then goes, with any that an interrupted attempt has left.
        """
        project = self._projects.create(title=name)
        try:
            with self._connection.calling(_KEEPING):
                new = {"title": name, "value": name, "project": project, "from_name": "acal"}
                return self._connection.request("POST", "/api/labels/", [new])[0]
        finally:
            self._projects.delete_empty([p.id for p in self._projects.all() if p.title == name])

    def _find(self, name: str, fields: str) -> Any:
        for number in count(1):
            with self._connection.calling("list the labels"):
                path = f"/api/labels/?fields={fields}&page={number}"
                page = self._connection.request("GET", path)
            found = next((label for label in page["results"] if label["title"] == name), None)
            if found or not page["next"]:
                break
        return found
