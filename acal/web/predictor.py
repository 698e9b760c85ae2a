"""Runs the prediction service in a child, so that loading torch never delays a health check."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from acal.campaign.jobs import own_workspace
from acal.campaign.learning import predictions as serving
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError
from acal.runtime import Child, Value


class _Reply(NamedTuple):
    predictions: list[dict[str, Any]]
    version: str | None
    """The one that answers now."""
    is_loading_another: bool


class Predictor:
    def __init__(self, workspace: Workspace, child: Child) -> None:
        self._workspace, self._child = workspace, child
        self._warmed: dict[str, str] = {}
        self._served: dict[str, str] = {}

    def version(self, project: AttachedProject | None) -> str:
        """The version that answers. Label Studio allows too little time to ask the child.

        It asks for a prediction wherever a task has none of this version, and stores what it gets.
        So naming one that is still loading would double the predictions of the one before.
        """
        latest = serving.model_version(project)
        if project is None or latest == serving.UNTRAINED:
            return latest
        return self._served.setdefault(project.uid, latest)

    async def predict(
        self, project: AttachedProject, tasks: Sequence[Mapping[str, Any]]
    ) -> list[dict[str, Any]]:
        with _explaining_death():
            return (await asyncio.wrap_future(self._ask(project, tasks))).predictions

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        """Run something else that needs a model, and wait for it."""
        with _explaining_death():
            return self._child.submit(function, *arguments).result()

    def warm(self) -> None:
        """Load each project's newest version before anyone has to wait for it."""
        for project in self._workspace.projects():
            latest = project.models.versions.latest()
            if latest and latest != self._warmed.get(project.uid):
                self._warmed[project.uid] = latest
                self._served.setdefault(project.uid, latest)
                self._ask(project, [])

    def stop(self) -> None:
        self._child.stop()

    def _ask(self, project: AttachedProject, tasks: Sequence[Mapping[str, Any]]) -> Future[_Reply]:
        reply = self._child.submit(_answer, project.id, tasks)
        reply.add_done_callback(partial(self._note_version, project.uid))
        return reply

    def _note_version(self, uid: str, reply: Future[_Reply]) -> None:
        if reply.cancelled() or reply.exception():
            return
        _, version, is_loading_another = reply.result()
        if version is None:
            self._served.pop(uid, None)
        else:
            self._served[uid] = version
        if is_loading_another:
            self._warmed.pop(uid, None)  # So that `warm` asks again.


@contextmanager
def _explaining_death() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise AcalError("The model's process died, and is restarting. Try again.") from None


def _answer(project_id: int, tasks: Sequence[Mapping[str, Any]]) -> _Reply:
    project = own_workspace().project(project_id)
    predictions = serving.predict(project, tasks) if tasks else []
    if served := project.models.served():
        return _Reply(predictions, served.name, served.name != project.models.latest_name())
    return _Reply(predictions, None, False)
