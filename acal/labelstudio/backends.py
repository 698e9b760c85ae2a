"""ML backends, webhooks and stored predictions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from acal.labelstudio.connection import Api, RefusedError

NAME = "acal"
"""The backend's title, and the model version under which the pool's predictions are stored.

Label Studio sorts and samples by one version only, so the name stays while the model moves on.
"""

_ANNOTATION_EVENTS = ["ANNOTATION_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED"]


class BackendsApi(Api):
    def connect(self, project: int, url: str, password: str | None) -> None:
        """Make `url` the project's ML backend. Label Studio calls it before it agrees."""
        existing = self._backends(project)
        ours = [one for one in existing if one.title == NAME or one.url.rstrip("/") == url]
        if existing and not ours:
            raise RefusedError(
                f"Project {project} already has the ML backend {existing[0].title!r}. "
                "Remove it under Settings, Model to get acal's predictions in its place.",
                409,
            )
        fields: dict[str, object] = {"project": project, "url": url, "title": NAME}
        fields |= {"auto_update": False, "model_version": NAME, "auth_method": "NONE"}
        if password:
            fields |= {"auth_method": "BASIC_AUTH", "basic_auth_user": NAME}
            fields |= {"basic_auth_pass": password}
        try:
            with self._connection.calling(f"connect to the backend at {url}"):
                if ours:
                    self._sdk.ml.update(ours[0].id, **fields)
                else:
                    self._sdk.ml.create(**fields)
                    # On a busy SQLite, Label Studio replays a request that had half succeeded.
                    for extra in [one for one in self._backends(project) if one.title == NAME][1:]:
                        self._sdk.ml.delete(extra.id)
        except RefusedError as error:
            raise RefusedError(_connection_advice(error, url), error.status) from None
        self.watch(project, url, replacing=[backend.url for backend in ours])

    def disconnect(self, project: int) -> None:
        for backend in self._backends(project):
            if backend.title == NAME:
                with self._connection.calling("remove the ML backend"):
                    for hook in self._webhooks(project, [backend.url]):
                        self._sdk.webhooks.delete(hook.id)
                    self._sdk.ml.delete(backend.id)

    def watch(self, project: int, url: str, replacing: Sequence[str] = ()) -> None:
        """Have Label Studio tell the backend at `url` when the project's annotations change."""
        # The annotator waits for a webhook, so it has no payload: its address names the project.
        fields = {
            "url": f"{url}/webhook?project={project}",
            "send_payload": False,
            "send_for_all_actions": False,
            "actions": _ANNOTATION_EVENTS,
            "is_active": True,
        }
        with self._connection.calling("add a webhook"):
            hooks = self._webhooks(project, [url, *replacing])
            if hooks:
                self._sdk.webhooks.update(hooks[0].id, **fields)
            else:
                self._sdk.webhooks.create(project=project, **fields)
                hooks = self._webhooks(project, [url])
            for extra in hooks[1:]:
                self._sdk.webhooks.delete(extra.id)

    def add_predictions(self, project: int, predictions: Sequence[Mapping[str, Any]]) -> bool:
        """Store `{task, result, score}` records. False unless each is now there just once.

        A task or a label may just have gone, or Label Studio may have replayed the request.
        """
        records = [{**prediction, "model_version": NAME} for prediction in predictions]
        try:
            with self._connection.calling("import the predictions"):
                before = self._count_predictions(project)
                self._sdk.projects.import_predictions(project, request=records)
                return self._count_predictions(project) - before == len(records)
        except RefusedError:
            return False

    def replace_prediction(self, prediction: Mapping[str, Any]) -> None:
        """Store a `{task, result, score}` record in place of the task's earlier one, if any."""
        with self._connection.calling(f"update the prediction of task {prediction['task']}"):
            if ours := self._predictions(prediction["task"]):
                self._sdk.predictions.update(ours[0], **prediction)
            else:
                self._sdk.predictions.create(**prediction, model_version=NAME)
                ours = self._predictions(prediction["task"])
            for extra in ours[1:]:
                self._sdk.predictions.delete(extra)

    def delete_predictions(self, project: int, versions: Collection[str]) -> None:
        """The shared ones, and those of these versions that Label Studio got from the backend."""
        path = f"/api/projects/{project}/model-versions/"
        with self._connection.calling("delete the predictions"):
            for version in self._connection.request("GET", path).keys() & {NAME, *versions}:
                self._connection.request("DELETE", path, {"model_version": version})

    def prediction_versions(self, project: int) -> Sequence[tuple[str, int, str]]:
        """Each model version, its count of predictions and when its last was made; newest first."""
        path = f"/api/projects/{project}/model-versions/?extended=true"
        with self._connection.calling("list the predictions' model versions"):
            rows = self._connection.request("GET", path)["static"]
        return [(row["model_version"] or "", row["count"], row["latest"]) for row in rows]

    def _backends(self, project: int) -> Sequence[Any]:
        with self._connection.calling("list the ML backends"):
            return list(self._sdk.ml.list(project=project))

    def _count_predictions(self, project: int) -> int:
        by_version = self._connection.request("GET", f"/api/projects/{project}/model-versions/")
        return int(by_version.get(NAME, 0))

    def _predictions(self, task: int) -> Sequence[int]:
        return [r.id for r in self._sdk.predictions.list(task=task) if r.model_version == NAME]

    def _webhooks(self, project: int, urls: Sequence[str]) -> Sequence[Any]:
        return [
            hook
            for hook in self._sdk.webhooks.list(project=str(project))
            if hook.project == project
            and (
                hook.url.endswith(f"/webhook?project={project}")
                or hook.url in [f"{url.rstrip('/')}/webhook" for url in urls]
            )
        ]


def _connection_advice(error: RefusedError, url: str) -> str:
    if error.status == 403:
        return (
            f"Label Studio blocks local addresses such as {url}. Start it with "
            "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false."
        )
    return (
        f"Label Studio cannot use the backend at {url}. Set ACAL_BACKEND_URL to an address at "
        "which it reaches acal; inside a container, localhost is that container itself."
    )
