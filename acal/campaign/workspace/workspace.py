"""An workspace with the projects that are attached to it: where every command starts."""

import threading
from contextlib import suppress
from pathlib import Path

from acal.campaign.workspace.project import AttachedProject, Installation
from acal.errors import AcalError
from acal.store.projects import Project


class Workspace(Installation):
    def __init__(self, home: Path | None = None) -> None:
        super().__init__(home)
        self._projects: dict[str, AttachedProject] = {}
        self._taken_in: set[str] = set()
        self._guard = threading.Lock()

    def projects(self) -> list[AttachedProject]:
        """Those that are attached."""
        return [project for row, project in self._load() if not row.detached_at]

    def all_projects(self) -> list[AttachedProject]:
        """With the detached ones, which keep their people, answers, pay and models."""
        return [project for _, project in self._load()]

    def projects_with_jobs(self) -> list[AttachedProject]:
        """A detached one has jobs only while someone is erased from it, or it is to be trained."""
        return [
            project
            for row, project in self._load()
            if not row.detached_at or row.training_requested_at or _is_erasing(project)
        ]

    def upload(self, project: AttachedProject) -> None:
        """Put in PostgreSQL what a job needs from this folder, before another machine runs it."""
        self.settings_file.upload()
        if self.database.shared and project.uid not in self._taken_in:
            with suppress(AcalError):  # The job meets the same trouble, and reports it.
                project.models.take_in(project.settings)
                self._taken_in.add(project.uid)

    def project(self, project_id: int | None = None) -> AttachedProject:
        """The named project, or the only one. A detached one counts if none is attached."""
        projects = (self.projects() if project_id is None else []) or self.all_projects()
        matching = [project for project in projects if project_id in (None, project.id)]
        if len(matching) == 1:
            return matching[0]
        known = ", ".join(str(project.id) for project in projects)
        if project_id is None and projects:
            raise AcalError(f"There are several projects ({known}). Name one with --project.")
        if projects:
            raise AcalError(
                f"Project {project_id} is not attached; acal has these: {known}. "
                f"Attach it with `acal init --project {project_id}`."
            )
        raise AcalError(
            f"No project is attached in {self.home}. Run `acal init --project ID` here, or set "
            "ACAL_HOME to the folder where you ran it."
        )

    def _load(self) -> list[tuple[Project, AttachedProject]]:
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
            return list(zip(rows, self._projects.values(), strict=True))


def _is_erasing(project: AttachedProject) -> bool:
    with project.store() as store:
        return bool(store.recovery.register.due_erasures())
