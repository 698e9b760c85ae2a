"""The accounts of the token's organization."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from acal.labelstudio.connection import Api, RefusedError


@dataclass(frozen=True)
class StudioAccount:
    email: str
    joined_at: datetime
    has_login: bool = True
    """False for one that acal made: it has no password, and its email for a username."""


class UsersApi(Api):
    def emails(self) -> dict[int, str]:
        """The email of each present member, by user id."""
        return {user_id: account.email for user_id, account in self.accounts().items()}

    def accounts(self) -> dict[int, StudioAccount]:
        members = self._sdk.organizations.members.with_raw_response.list
        listing, accounts = partial(members, self._organization), {}
        for member in self._listed("the users", listing, page_size=500):
            user, email = member.user, member.user.email.lower()
            # A removed member stays in the list, with "Deleted" for an email.
            if "@" in email:
                has_login = user.username.lower() != email
                accounts[user.id] = StudioAccount(email, user.date_joined, has_login)
        return accounts

    def create(self, email: str) -> int:
        """The id of the account with this email, made if need be. A new one cannot log in."""
        try:
            with self._connection.calling(f"create an account for {email}"):
                return int(self._sdk.users.create(email=email, username=email).id)
        except RefusedError:
            user_ids = {known: user_id for user_id, known in self.emails().items()}
            if email.lower() not in user_ids:
                raise
            return user_ids[email.lower()]

    def delete(self, user_id: int) -> None:
        """With their drafts. Their annotations stay, with no author. Only the owner's token may."""
        with self._connection.deleting(f"the account {user_id}"):
            self._sdk.users.delete(user_id)

    def invite_path(self) -> str:
        """The signup link, without the server's address."""
        with self._connection.calling("give an invite link"):
            token = self._sdk.organizations.invites.get_invite_link().token
        return f"/user/signup/?token={token}"

    @cached_property
    def _organization(self) -> Any:
        with self._connection.calling("name the token's owner"):
            return self._sdk.users.whoami().active_organization
