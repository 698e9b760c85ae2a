"""Answers that were begun and not submitted."""

from acal.labelstudio.connection import Connection


class Drafts:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def delete_by(self, task: int, user_id: int) -> None:
        with self._connection.deleting(f"the drafts of task {task}"):
            for draft in self._connection.request("GET", f"/api/tasks/{task}/drafts"):
                # The only place where a draft gives its author's id: "name email, id".
                if draft["created_username"].rpartition(" ")[2] == str(user_id):
                    self._connection.request("DELETE", f"/api/drafts/{draft['id']}/")
