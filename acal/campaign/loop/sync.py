"""The first step of a pass: brings the store up to date with Label Studio."""

from collections.abc import Collection
from datetime import datetime, timedelta

from acal.campaign.campaign import parse_config
from acal.campaign.erasure import finish_erasures
from acal.campaign.judges import sync_judges
from acal.campaign.loop.accounts import sync_accounts
from acal.campaign.loop.changes import read_answers, sweep_tasks
from acal.campaign.loop.inboxes import match_inboxes, newcomers
from acal.campaign.loop.recovery import ROLLBACKS, mend_misread, reconcile
from acal.campaign.register import exchange_register, has_settled
from acal.campaign.rollback import detect_rollback
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Note
from acal.labelstudio.projects import StudioProject
from acal.store.annotators import ON_TEAM, Status, is_made_up
from acal.store.recovery import Repair
from acal.store.rows import now
from acal.store.store import Store

_SWEEP_EVERY = timedelta(seconds=60)


def sync(
    project: AttachedProject, nudged: Collection[int] = (), *, thorough: bool = True
) -> Note | None:
    """Bring the store up to date. Returns why a changed config cannot be used, if so."""
    problem = None if project.is_detached else _read_changes(project, nudged, thorough)
    finish_erasures(project, lambda: not thorough and bool(waiting_newcomers(project)))
    return problem


def waiting_newcomers(project: AttachedProject) -> list[int]:
    with project.store() as store:
        return newcomers(store)


def _read_changes(project: AttachedProject, nudged: Collection[int], thorough: bool) -> Note | None:
    """A sweep also looks at what no counter or cursor shows, and tries again what was refused."""
    studio = project.studio
    with project.store() as store:
        if store.recovery.is_due(Repair.MISREAD):
            mend_misread(store)
        problem = _read_config(store, project.main_project(), studio.server_time)
        detect_rollback(studio, store)
        row = store.project
        last_sweep = row.swept_at
        sweep = thorough or not last_sweep or now() - last_sweep > _SWEEP_EVERY
        database = project.workspace.database
        if sweep:
            database.catch_up()
        # The whole folder may have been put back while no process ran.
        is_first = not row.passed_at or row.passed_at < database.opened_at
        if sweep or is_first or store.recovery.is_due(*ROLLBACKS) or has_settled(store):
            exchange_register(studio, store)
        # A failure may have been a restore, after which ids name other accounts and projects.
        if sweep or row.error or _awaits_an_account(store):
            sync_accounts(studio, store)
        if sweep or row.error:
            match_inboxes(studio, store)
        if not store.recovery.is_due(*ROLLBACKS):
            read_answers(studio, store, nudged, thorough)
            if sweep:
                sweep_tasks(studio, store)
        if store.recovery.is_due(*ROLLBACKS):
            reconcile(studio, store, database)
        if sweep:
            sync_judges(studio, store, project.models.versions.names(), thorough, last_sweep)
            _retry_refused(store)
    return problem


def _read_config(store: Store, found: StudioProject, server_time: datetime) -> Note | None:
    """Note a new config or new instructions. Returns why a new config cannot be used, if so."""
    with store.transaction():
        store.project.title, store.project.show_instructions = found.title, found.show_instructions
        last = store.configs.current()
        if (found.label_config, found.instructions) != (last.label_config, last.instructions):
            try:
                parse_config(found.label_config).check()
            except AcalError as error:
                return error.note.then("The inboxes keep the earlier config.")
            store.configs.add(found.label_config, found.instructions, server_time)
            store.tasks.forget_refusals()
    return None


def _awaits_an_account(store: Store) -> bool:
    """A stranger who has just joined gets theirs with their inbox, which is quicker."""
    team = store.annotators.with_status(*ON_TEAM)
    waiting = (one for one in team if one.user_id is None)
    return any(
        one.status != Status.ACTIVE or not is_made_up(one.email) or store.inboxes.of(one.id)
        for one in waiting
    )


def _retry_refused(store: Store) -> None:
    for answer in store.answers.refused_mirrors():
        answer.mirror_problem = None
    for inbox in store.inboxes.all():
        if inbox.problem:
            inbox.settings_digest = ""
