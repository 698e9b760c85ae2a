"""An installation with the projects that are attached to it: where every command starts."""

import threading
from contextlib import suppress
from pathlib import Path

from acal.errors import AcalError
from acal.workspace.installation import Installation
from acal.workspace.project import AttachedProject


class Workspace(Installation):
    def __init__(self, home: Path | None = None) -> None:
        super().__init__(home)
        self._projects: dict[str, AttachedProject] = {}
        self._taken_in: set[str] = set()
        self._guard = threading.Lock()

    def projects(self) -> list[AttachedProject]:
        if self.deployment.database_url is None and not self.folder.exists():
            return []
        rows = self.database.projects()
        with self._guard:
            # The objects are kept for what they have loaded.
            self._projects = {
                row.attachment: self._projects.get(row.attachment)
                or AttachedProject(self, row.id, row.uid)
                for row in rows
            }
            return list(self._projects.values())

    def upload(self, project: AttachedProject) -> None:
        """Put in PostgreSQL what a job needs from this folder, before another machine runs it."""
        self.settings_file.upload()
        if self.database.shared and project.uid not in self._taken_in:
            with suppress(AcalError):  # The job meets the same trouble, and reports it.
                project.models.take_in(project.settings)
                self._taken_in.add(project.uid)

    def project(self, project_id: int | None = None) -> AttachedProject:
        """The named project, or the only one."""
        projects = self.projects()
        matching = [project for project in projects if project_id in (None, project.id)]
        if len(matching) == 1:
            return matching[0]
        attached = ", ".join(str(project.id) for project in projects)
        if project_id is None and projects:
            raise AcalError(f"Several projects are attached ({attached}). Name one with --project.")
        if projects:
            raise AcalError(
                f"Project {project_id} is not attached; these are: {attached}. "
                f"Attach it with `acal init --project {project_id}`."
            )
        raise AcalError(
            f"No project is attached in {self.home}. Run `acal init --project ID` here, or set "
            "ACAL_HOME to the folder where you ran it."
        )
