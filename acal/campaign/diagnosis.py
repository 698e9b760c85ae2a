"""Checks every connection and setting, and says how to mend what fails."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from acal.campaign.attachment import connect_backend
from acal.campaign.campaign import ordered_questions, parse_config
from acal.campaign.links import local_only_note
from acal.campaign.settings.fields import Deployment, is_loopback, local_url
from acal.campaign.status import loop_problem, without_backend
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError, Action, Do, Note
from acal.labelstudio.connection import NoAnswerError
from acal.model.hub import fetch, locate
from acal.store.database import BusyError
from acal.store.rows import now

_LEAST_FREE_MEGABYTES = 200
_LONGEST_WAIT = {"routing": timedelta(seconds=60), "training": timedelta(minutes=30)}


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: Note


def diagnose(workspace: Workspace) -> Iterator[Diagnosis]:
    """Checks that depend on a failed one are left out."""
    deployment = workspace.deployment
    yield _check("Folder", lambda: _folder(workspace))
    yield (database := _check("Database", lambda: _database(workspace)))
    if deployment.redis_url:
        yield _check("Redis and workers", lambda: _redis(workspace, database.ok))
    yield (studio := _check("acal to Label Studio", lambda: _studio(workspace)))
    yield (server := _check("acal up", lambda: _server(deployment)))
    if deployment.gateway_port is not None and server.ok:
        yield _check("Annotators' links", lambda: _gateway(deployment))
    elif deployment.gateway_port is None and studio.ok:
        yield _check("Annotators' links", lambda: _links(workspace))
    for project in workspace.projects() if database.ok else ():
        yield from _project_checks(project, studio.ok, server.ok)


def _project_checks(
    project: AttachedProject, studio_ok: bool, server_ok: bool
) -> Iterator[Diagnosis]:
    name = f"Project {project.id}"
    if studio_ok:
        yield _check(f"{name}: config and settings", lambda: _config(project))
    yield _check(f"{name}: models", lambda: _models(project))
    yield _check(f"{name}: loop", lambda: _loop(project))
    if studio_ok and server_ok:
        yield _check(f"{name}: Label Studio to acal", lambda: _backend(project))


def _check(name: str, run: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, Note(run()))
    except AcalError as error:
        return Diagnosis(name, False, error.note)


def _folder(workspace: Workspace) -> str:
    folder = workspace.folder if workspace.folder.exists() else workspace.home
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise AcalError(f"Cannot write in {folder}: {error.strerror}. Check ACAL_HOME.") from None
    free = shutil.disk_usage(folder).free // 2**20
    if free < _LEAST_FREE_MEGABYTES:
        raise AcalError(f"The disk of {folder} has only {free} MB free. Make room on it.")
    return f"{folder} is writable, with {free:,} MB free."


def _database(workspace: Workspace) -> str:
    if not (projects := workspace.projects()):
        workspace.project()
    workspace.database.check()
    return (
        f"It is undamaged. Attached projects: {', '.join(str(project.id) for project in projects)}."
    )


def _redis(workspace: Workspace, database_ok: bool) -> str:
    # Redis and RQ are loaded only where they are used.
    from acal.campaign.workers import connect, explaining_redis, open_queue

    url, projects = workspace.deployment.redis_url, workspace.projects() if database_ok else []
    assert url is not None
    with explaining_redis(), connect(url.get_secret_value()) as redis:
        for name, patience in _LONGEST_WAIT.items():
            for job in open_queue(name, redis).get_jobs(0, 1):
                waits = job.enqueued_at and now() - job.enqueued_at.replace(tzinfo=UTC) > patience
                if waits and not any(_is_running(name, project) for project in projects):
                    fix = Do("Start a worker", Action.SERVE_QUEUE, name)
                    raise AcalError(f"Nothing takes {name} jobs.", fix)
    return "Redis answers, and every job has a worker."


def _is_running(job: str, project: AttachedProject) -> bool:
    """By its lock, since Redis lists a killed worker as busy for hours."""
    try:
        with project.locked(wait=0) if job == "routing" else project.training_locked(wait=0):
            return False
    except BusyError:
        return True


def _studio(workspace: Workspace) -> str:
    url = workspace.studio_url
    try:
        users = workspace.studio.users.emails()
    except NoAnswerError as error:
        if _is_local(url) and _in_container():
            raise AcalError(
                error.note.then(
                    "acal runs in a container, where localhost is that container itself. For "
                    "another container, use its name, as in http://label-studio:8080; for the "
                    "host, http://host.docker.internal:8080."
                )
            ) from None
        raise
    studio = workspace.studio
    clocks = "" if studio.tells_time else " It does not tell its time, so keep both clocks right."
    return f"{url}, version {studio.version}, accepts the token. Accounts: {len(users)}.{clocks}"


def _links(workspace: Workspace) -> str:
    host = urlsplit(workspace.public_url).hostname or ""
    internal = host == "host.docker.internal" or not ("." in host or is_loopback(host))
    if workspace.deployment.public_url is None and internal:
        raise AcalError(
            f"Links would lead to {workspace.public_url}, which looks like a name that only "
            "containers know. Set ACAL_PUBLIC_URL to the address that people open."
        )
    reach = ", and so work on this machine only" if is_loopback(host) else ""
    return f"They lead to {workspace.public_url}{reach}."


def _gateway(deployment: Deployment) -> str:
    if not _answers(url := local_url(deployment.gateway_host, deployment.usual_gateway_port)):
        raise AcalError(f"The gateway does not answer at {url}. The server's log says why.")
    leads = f"They lead to {deployment.gateway_address}."
    return caution.after(leads) if (caution := local_only_note(deployment)) else leads


def _server(deployment: Deployment) -> str:
    if not _answers(deployment.own_url):
        raise AcalError(
            f"Nothing answers at {deployment.own_url}. If the server has another port, set "
            "ACAL_PORT, and if it is in another container, run this there.",
            Do("Otherwise start it", Action.START_SERVER),
        )
    return f"It answers at {deployment.own_url}."


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=5, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _config(project: AttachedProject) -> str:
    config = parse_config(project.main_project().label_config)
    config.check()
    leading = ordered_questions(config, project.settings)[:1]
    return " ".join(
        [*(f"The question {q.name!r} drives routing." for q in leading), *config.limits]
    )


def _models(project: AttachedProject) -> str:
    settings, campaign = project.settings, project.campaign()
    fetch(settings.model_spec, english=campaign.pool.in_english)
    if campaign.config.image_fields and campaign.questions:
        locate(settings.image_encoder)
    here = "The encoder and the embedder are here."
    if (latest := project.models.versions.latest()) is None:
        return f"{here} No version is trained yet."
    project.models.versions.heads(latest)
    return f"{here} The latest version is {latest}."


def _loop(project: AttachedProject) -> str:
    with project.store() as store:
        poll_seconds = project.workspace.deployment.poll_seconds
        if problem := loop_problem(store.project, poll_seconds) or store.project.training_error:
            raise AcalError(problem)
        return f"Its last pass was at {store.project.passed_at:%F %T} UTC."


def _backend(project: AttachedProject) -> str:
    deployment = project.workspace.deployment
    url = deployment.backend_url or deployment.own_url
    if _is_local(url) and not _is_local(project.workspace.studio_url):
        raise AcalError(
            f"Label Studio is told to call {url}, but it runs elsewhere, where that address is "
            "its own machine or container. Set ACAL_BACKEND_URL to one that reaches acal."
        )
    # Label Studio calls /health and /setup before it accepts a backend, so this is the test.
    if problem := connect_backend(project):
        raise AcalError(without_backend(problem))
    return f"Label Studio reaches the backend at {url}."


def _is_local(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")


def _in_container() -> bool:
    marked = any(Path(path).exists() for path in ("/.dockerenv", "/run/.containerenv"))
    return marked or bool({"container", "KUBERNETES_SERVICE_HOST"} & os.environ.keys())
