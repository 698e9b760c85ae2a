"""The error that users see."""


class AcalError(Exception):
    """A problem that the user can mend. The message names the cause and the fix."""
