"""The menu: a bar of groups, and under it the pages of the open group."""

from acal.store.projects import Project

MENU = {
    "Overview": {"": "Overview"},
    "Team": {
        "annotators": "Annotators",
        "joining": "Joining",
        "pay": "Answers and hours",
    },
    "Tasks": {
        "tasks": "Tasks",
        "balance": "Balance",
        "adjudication": "Adjudication",
        "import": "Import",
    },
    "Results": {
        "agreement": "Agreement",
        "agreement/log": "IRR log",
        "camps": "Camps",
        "model": "Model",
        "judges": "Other models",
        "export": "Export",
    },
    "Campaign": {
        "settings": "Settings",
        "pilot": "Pilot",
        "plan": "Plan",
        "messages": "Messages",
        "detach": "Detach",
    },
}
"""Each page's name, by its address under the project's."""

_ONLY_WHILE_ATTACHED = ("import", "settings", "pilot", "plan", "messages")


def menu_of(project: Project) -> dict[str, dict[str, str]]:
    if not project.detached_at:
        return MENU
    return {
        group: {path: name for path, name in pages.items() if path not in _ONLY_WHILE_ATTACHED}
        for group, pages in MENU.items()
    }


def locate(path: str) -> tuple[str, str]:
    """The group and the menu's page that an address lies under."""
    above = (
        (group, page)
        for group, pages in MENU.items()
        for page in pages
        if not page or f"{path}/".startswith(f"{page}/")
    )
    return max(above, key=lambda found: len(found[1]))
