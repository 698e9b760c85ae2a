"""The brake on guessing a password."""

import math
import threading
import time

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from acal.campaign.manage.connecting import accepts_password
from acal.campaign.settings.fields import Deployment

_FREE_GUESSES = 5
_LONGEST_WAIT_SECONDS = 60
_FORGOTTEN_SECONDS = 900
_REMEMBERED = 1000


def client_address(request: HTTPConnection) -> str:
    """Behind a proxy that FORWARDED_ALLOW_IPS names, uvicorn gives the proxy's client here."""
    return request.client.host if request.client else ""


class Throttle:
    """After a few wrong passwords from an address, it waits twice as long for each next try.

    Only time forgives: a right password may be that of another caller at the same address.
    """

    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, float]] = {}

    def seconds_to_wait(self, address: str) -> int:
        failures, last = self._failures.get(address, (0, 0.0))
        if failures < _FREE_GUESSES:
            return 0
        wait = min(2 ** min(failures - _FREE_GUESSES + 1, 10), _LONGEST_WAIT_SECONDS)
        return max(math.ceil(last + wait - time.monotonic()), 0)

    def note_failure(self, address: str) -> None:
        failures, last = self._failures.pop(address, (0, 0.0))
        is_recent = time.monotonic() - last < _FORGOTTEN_SECONDS
        self._failures[address] = (failures + 1 if is_recent else 1), time.monotonic()
        if len(self._failures) > _REMEMBERED:
            del self._failures[next(iter(self._failures))]


class BackendPassword:
    """The check on the ML backend's routes, for both servers that have them."""

    def __init__(self) -> None:
        self._throttle = Throttle()
        # Guesses sent at once are still counted one by one.
        self._guard = threading.Lock()

    def accepts(self, deployment: Deployment, address: str, given: str | None) -> bool:
        """No password is no guess: Label Studio's events never carry one."""
        if given is None:
            return accepts_password(deployment, None)
        with self._guard:
            if wait := self._throttle.seconds_to_wait(address):
                message = f"Too many wrong passwords. Try again in {wait} s."
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            if not (accepted := accepts_password(deployment, given)):
                self._throttle.note_failure(address)
        return accepted


def password_wanted() -> HTTPException:
    message = "Give ACAL_PASSWORD by basic authentication, with any user name."
    return HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="acal"'})
