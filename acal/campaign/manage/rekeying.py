"""Choosing the key to a project's pseudonyms."""

from acal.campaign.workspace import AttachedProject


def rekey(project: AttachedProject) -> None:
    project.choose_pseudonym_key(keep=False)


def keep_key(project: AttachedProject) -> None:
    project.choose_pseudonym_key(keep=True)
