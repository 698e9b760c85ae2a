"""The accounts of the token's organization."""

from functools import cached_property
from typing import Any

from acal.studio.connection import Connection


class Users:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sdk = connection.sdk

    def emails(self) -> dict[int, str]:
        """The email of each present member, by user id."""
        emails: dict[int, str] = {}
        organization, page_number = self._me.active_organization, 1
        while True:
            with self._connection.calling("list the users"):
                page = self._sdk.organizations.members.with_raw_response.list(
                    organization, page=page_number, page_size=500
                )
            # A removed member stays in the list, with "Deleted" for an email.
            users = (member.user for member in page.items if "@" in member.user.email)
            emails |= {user.id: user.email.lower() for user in users}
            if not page.response.next:
                return emails
            page_number += 1

    def invite_path(self) -> str:
        """The signup link, without the server's address."""
        with self._connection.calling("give an invite link"):
            token = self._sdk.organizations.invites.get_invite_link().token
        return f"/user/signup/?token={token}"

    @cached_property
    def _me(self) -> Any:
        with self._connection.calling("name the token's owner"):
            return self._sdk.users.whoami()
