"""Pausing, the pilot, and changes of settings. Each action returns what to tell."""

from acal.campaign.pilot import store_pilot
from acal.campaign.workspace import AttachedProject
from acal.errors import Advice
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
        return Advice("The pilot goes on.", terminal="`acal pilot --end` ends it.")
    return "Routing goes on."
