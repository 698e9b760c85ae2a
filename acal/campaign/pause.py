"""Pausing routing, and resuming it. Each returns what to tell."""

from acal.campaign.pilot import store_pilot
from acal.campaign.workspace import AttachedProject
from acal.errors import Action, Do, Note
from acal.store.projects import PilotState


def pause_routing(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        store_pilot(store, project.campaign().progress, project.settings.pilot_tasks)
        store.project.pause()
    return "Routing is paused. What is in the inboxes stays there, and answers are still collected."


def resume_routing(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        progress = project.campaign().progress
        store_pilot(store, progress, project.settings.pilot_tasks)
        store.project.resume()
    if progress.pilot == PilotState.RUNNING:
        return Note("The pilot goes on.", Do("End it", Action.END_PILOT))
    return "Routing goes on."
